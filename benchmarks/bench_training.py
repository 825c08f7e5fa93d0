"""One training step, batch 50 and two layers of noise, against the paper's state vectors."""

import jax
import jax.numpy as jnp
import numpy as np
import pennylane as qml

import mpsqcnn as mq
from measure import in_new_process, report, seconds
from mpsqcnn.circuits.gates import gates_from_parameters
from mpsqcnn.operators.spins import PAULI_PAIRS
from mpsqcnn.operators.symmetry import as_symmetry
from mpsqcnn.training.classes import checked_fixed_points, ensemble_of
from mpsqcnn.training.losses import cross_entropy
from mpsqcnn.training.optimisers import REFRESH, Whitened
from mpsqcnn.training.sample_network import Ansatz
from mpsqcnn.training.simulator import NoiseSimulator

jax.config.update("jax_enable_x64", True)
BATCH, PADDED = 50, 14
PAIRS = [(a + 3, b + 3) for _, _, (a, b), _ in mq.Layout(8).slots]
rng = np.random.default_rng(0)
THETA, LABELS = rng.normal(size=(17, 15)), rng.integers(3, size=BATCH)
VECTORS = rng.normal(size=(BATCH, 2**PADDED, 2)) @ [
    1,
    1j,
]  # ready-made; the time is the same for any
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)


def our_step(qubits):
    """Seconds for drawing samples, the gradient and the update, and the contraction's work."""
    layout, symmetry = mq.Layout(qubits), as_symmetry("time-reversal")
    ensemble = ensemble_of(symmetry, checked_fixed_points(symmetry))
    simulator = NoiseSimulator(Ansatz(layout, layout.readout), ensemble, mq.Noise(2))
    optimiser = Whitened({"gates": gates_from_parameters(rng.normal(size=(layout.rows, 15)))})
    counts = iter(range(10**9))

    def steps():  # a whole period of the optimiser, so that its matrix inversion is counted
        for _ in range(REFRESH):
            samples = simulator.draw(rng, BATCH)
            gates = optimiser.memory["gates"]
            found = simulator.gradients(gates, np.eye(4), samples, cross_entropy, 50)
            optimiser.step(found.by_gates, found.by_scores, 0.1, next(counts))

    steps()
    work = 2 * BATCH * np.mean([program.multiply_adds for program in simulator.programs.values()])
    return seconds(steps, 2) / REFRESH, work


def jax_step(dtype):
    paulis = jnp.asarray(PAULI_PAIRS[1:], dtype)

    def probabilities(gates, vector):
        vector = vector.reshape([2] * PADDED)
        for gate, pair in zip(gates, PAIRS, strict=True):
            vector = jnp.moveaxis(
                jnp.tensordot(gate.reshape(2, 2, 2, 2), vector, ((2, 3), pair)), (0, 1), pair
            )
        return (abs(jnp.moveaxis(vector, PAIRS[-1], (0, 1))) ** 2).reshape(4, -1).sum(axis=1)

    def loss(theta, vectors):
        gates = jax.vmap(jax.scipy.linalg.expm)(-0.5j * jnp.tensordot(theta, paulis, 1))
        logits = jax.nn.log_softmax(50 * jax.vmap(probabilities, (None, 0))(gates, vectors))
        return -logits[jnp.arange(BATCH), LABELS].mean()

    gradient, vectors = jax.jit(jax.grad(loss)), jnp.asarray(VECTORS, dtype)
    theta = jnp.asarray(THETA, vectors.real.dtype)
    gradient(theta, vectors).block_until_ready()
    return seconds(lambda: gradient(theta, vectors).block_until_ready(), 3)


def lightning_step():
    """Its adjoint method takes no matrix gates, so each gate is its 15 Pauli rotations."""
    words = [a + b for a in "IXYZ" for b in "IXYZ"][1:]

    @qml.qnode(qml.device("lightning.qubit", wires=PADDED), diff_method="adjoint")
    def parities(theta, vector):
        qml.StatePrep(vector, range(PADDED))
        for row, pair in zip(theta, PAIRS, strict=True):
            for angle, word in zip(row, words, strict=True):
                qml.PauliRot(angle, word, pair)
        a, b = map(qml.Z, PAIRS[-1])
        return qml.expval(b), qml.expval(a), qml.expval(a @ b)

    def loss(theta):
        signs, total = np.kron([[1, 1], [1, -1]], [[1, 1], [1, -1]])[:, 1:], 0
        for vector, label in zip(VECTORS, LABELS, strict=True):
            logits = 50 / 4 * qml.numpy.dot(signs, qml.math.stack(parities(theta, vector)))
            total += qml.numpy.log(qml.numpy.exp(logits).sum()) - logits[label]
        return total / BATCH

    return seconds(lambda: qml.grad(loss)(qml.numpy.array(THETA)))


if __name__ == "__main__":
    reference = jax_step(jnp.complex128)
    rows = [
        {"method": "JAX, complex128", "qubits": 8, "ms": 1e3 * reference},
        {"method": "JAX, complex64", "qubits": 8, "ms": 1e3 * jax_step(jnp.complex64)},
        {"method": "PennyLane lightning, adjoint", "qubits": 8, "ms": 1e3 * lightning_step()},
    ]
    for qubits in (8, 16, 32):
        (time, work), memory = in_new_process(our_step, qubits)
        rows.append(
            {
                "method": "mpsqcnn",
                "qubits": qubits,
                "ms": 1e3 * time,
                "GFLOP/s": work / time / 1e9,
                "GB": memory,
            }
        )
    square = rng.normal(size=(2048, 2048)).astype(np.float32)
    rows.append(
        {
            "method": "sgemm, 2048 × 2048",
            "GFLOP/s": 2 * 2048**3 / seconds(lambda: square @ square) / 1e9,
        }
    )
    report(
        "training", [row | {"speed-up": 1e3 * reference / row.get("ms", np.nan)} for row in rows]
    )
    curve = mq.train(
        qubits=32, noise=2, steps=100, batch=50, sharpness=100, workers=1
    ).provenance.curve
    report(
        "training-32",
        [{"step": step, "loss": loss, "accuracy": right} for _, step, _, loss, right in curve],
    )
