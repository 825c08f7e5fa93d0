import tracemalloc
from itertools import product

import numpy as np
import pytest
import quimb.tensor as qtn
from scipy.stats import binom

import mpsqcnn as mq
from brute_force import (
    apply,
    circuit_probabilities,
    finite_vector,
    product_value,
    random_tensors,
    random_unitary,
    reduced,
    window_vector,
)
from free_fermions import dense
from mpsqcnn.circuits.shots import shots_needed
from mpsqcnn.simulation.evaluation import METHODS

TO_Z = {
    "X": np.array([[1, 1], [1, -1]]) / 2**0.5,
    "Y": np.array([[1, -1j], [1, 1j]]) / 2**0.5,
    "Z": np.eye(2),
}


def random_circuit(rng, qubits):
    places = [
        rng.choice(qubits, rng.integers(1, 4), replace=False) for _ in range(rng.integers(0, 9))
    ]
    readout = rng.choice(qubits, rng.integers(1, 5), replace=False)
    gates = [(acting, random_unitary(rng, 2 ** len(acting))) for acting in places]
    return mq.Circuit(qubits, gates, readout, "".join(rng.choice(list("XYZ"), len(readout))))


def with_basis_change(circuit):
    return circuit.gates + [
        ((q,), TO_Z[letter]) for q, letter in zip(circuit.readout, circuit.basis, strict=True)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_every_route_equals_the_state_vector(seed):
    rng = np.random.default_rng(seed)
    circuit = random_circuit(rng, 7)
    ring, chain = random_tensors(rng, [3, 2]), random_tensors(rng, [1, 2, 3, 4, 3, 4, 3, 3, 4, 2])
    cases = [
        (mq.InfiniteMPS(ring), window_vector(ring, 7, 1), 0),
        (mq.FiniteMPS(chain), finite_vector(chain), 1),
    ]
    for (state, vector, shift), method in product(cases, METHODS):
        expected = circuit_probabilities(vector, with_basis_change(circuit), circuit.readout, shift)
        options = {"start": 1, "average_offsets": False, "method": method}
        assert circuit.probabilities(state, **options) == pytest.approx(expected, abs=1e-10)
        signs = np.diag(dense("Z" * len(circuit.readout))).real
        assert circuit.expectation(state, **options) == pytest.approx(signs @ expected, abs=1e-10)


@pytest.mark.parametrize("seed", range(8))
def test_wide_and_uneven_bonds_equal_the_state_vector(seed):
    rng = np.random.default_rng(seed)
    circuit, ring = random_circuit(rng, 9), random_tensors(rng, rng.integers(7, 14, 3))
    gates, state = with_basis_change(circuit), mq.InfiniteMPS(ring)
    expected = circuit_probabilities(window_vector(ring, 9), gates, circuit.readout)
    found = circuit.probabilities(state, method="exact", average_offsets=False)
    assert found == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(("spin", "cell"), [(0.5, 1), (0.5, 3), (0.5, 4), (1, 1), (1, 3)])
def test_images_of_the_density_matrix_equal_images_of_the_tensors(spin, cell):
    rng, dim = np.random.default_rng(cell), int(2 * spin + 1)
    bases = [random_unitary(rng, dim) for _ in range(2)]
    flip = [u @ np.diag([-1, 1, 1][:dim]) @ u.conj().T for u in bases]
    symmetry = mq.Symmetry([flip], [[u @ u.T for u in bases]], dim=dim)
    gates = [((k, k + 1), random_unitary(rng, 4)) for k in (2, 4, 6, 3, 5)]
    circuit = mq.Circuit(8, gates, [3, 6], symmetry=symmetry, spin=spin)
    state = mq.InfiniteMPS(random_tensors(rng, [3] * cell, dim))
    by_matrix, by_tensors = (
        circuit.probabilities(state, start=1, method=method) for method in ("dense", "exact")
    )
    assert by_matrix == pytest.approx(by_tensors, abs=1e-12)


def test_only_thin_observables_or_a_lack_of_memory_rule_out_the_density_matrix():
    rng = np.random.default_rng(0)
    state = mq.InfiniteMPS(random_tensors(rng, [48]))
    network = mq.QCNN.from_parameters(rng.normal(size=(17, 15)))
    assert network.evaluate(state).method == "dense"
    assert network.evaluate(state, memory=0.013).method == "exact"
    assert mq.Circuit(8, [], range(8)).evaluate(state, "expectation").method == "evolution"


@pytest.mark.slow
def test_a_contraction_keeps_within_its_memory():
    rng = np.random.default_rng(0)
    network = mq.QCNN.from_parameters(rng.normal(size=(40, 15)))
    state = mq.InfiniteMPS(random_tensors(rng, [24]))
    values, peaks = [], []
    network.probabilities(state, method="exact")  # imports and compiles
    for memory in (4, 0.01):
        tracemalloc.start()
        values.append(network.probabilities(state, method="exact", memory=memory))
        peaks.append(tracemalloc.get_traced_memory()[1] / 2**30)
        tracemalloc.stop()
    assert peaks[1] < 0.01 < peaks[0]
    assert values[1] == pytest.approx(values[0], abs=1e-12)


@pytest.mark.parametrize("memory", [4, 0.002])
def test_sixteen_qubits_equal_the_state_vector_even_in_slices(memory):
    rng = np.random.default_rng(0)
    network, tensors = mq.QCNN.from_parameters(rng.normal(size=(40, 15))), random_tensors(rng, [8])
    expected = circuit_probabilities(window_vector(tensors, 16), network.gates, network.readout)
    output = network.evaluate(mq.InfiniteMPS(tensors), memory=memory)
    assert (output.method, output.error) == ("exact", 0)
    assert output.value == pytest.approx(expected, abs=1e-10)


def perturbed(name, qubits, size, rng):
    network = mq.QCNN.pretrained(name)
    while network.qubits < qubits:
        network = network.grow()
    return mq.QCNN.from_parameters(
        network.parameters + size * rng.normal(size=network.parameters.shape)
    )


@pytest.mark.parametrize(
    ("name", "qubits", "size", "tolerance"),
    [
        ("time-reversal-16", 16, 0, 0.2),
        ("time-reversal-16", 16, 1, 0.5),
        ("time-reversal-8", 32, 0.01, 0.1),
    ],
)
def test_the_true_error_lies_within_the_estimate(name, qubits, size, tolerance):
    network = perturbed(name, qubits, size, np.random.default_rng(qubits))
    for lam in (0.2, 0.8):
        state = mq.ground_state(mq.model("h2", lam=lam), chi_max=4).state
        truncated = network.evaluate(state, method="evolution", tolerance=tolerance)
        assert (
            0
            < abs(truncated.value - network.probabilities(state, method="exact")).max()
            <= truncated.error
            <= tolerance
        )


def test_a_job_that_is_out_of_reach_is_refused_with_its_size():
    rng = np.random.default_rng(0)
    network, state = (
        mq.QCNN.from_parameters(rng.normal(size=(182, 15))),
        mq.InfiniteMPS(random_tensors(rng, [16])),
    )
    with pytest.raises(
        mq.InputError, match=r"out of reach within 0.5 GB.*needs at least [\d.]+ GB"
    ):
        network.probabilities(state, memory=0.5)


@pytest.mark.parametrize("depth", range(7))
def test_the_cluster_qcnn_is_a_majority_vote(depth):
    turn = np.cos(0.7) * np.eye(2) - 1j * np.sin(0.7) * dense("X")
    state, flipped = (
        mq.InfiniteMPS([turn @ mq.fixed_point("cluster-plus").tensors[0]]),
        np.sin(0.7) ** 2,
    )
    for _ in range(depth):
        flipped = 3 * flipped**2 - 2 * flipped**3
    assert mq.cluster_qcnn(depth).qubits == 4 * 3**depth - 1
    assert mq.cluster_qcnn(depth).expectation(state) == pytest.approx(
        (1 - 2 * flipped) ** 2, abs=1e-10
    )


def test_one_level_of_the_cluster_qcnn_pulls_back_to_the_published_operator():
    tensors = random_tensors(np.random.default_rng(0), [3])
    z_image = [(0.5, "IIZII"), (0.5, "ZXIII"), (0.5, "IIIXZ"), (-0.5, "ZXZXZ")]
    vector, total = window_vector(tensors, 11), 0
    for (a, left), (b, right) in product(z_image, repeat=2):
        acted = vector
        for start, string in ((0, left), (3, "XIXIX"), (6, right)):
            acted = apply(acted, dense(string), *range(start, start + 5))
        total += a * b * np.vdot(vector, acted)
    assert mq.cluster_qcnn(1).expectation(mq.InfiniteMPS(tensors)) == pytest.approx(
        total, abs=1e-12
    )


def test_the_cluster_qcnn_sharpens_into_a_step():
    inside, outside = (
        mq.ground_state(mq.model("cluster-xx", h2=h2), svd_min=1e-4).state for h2 in (0.36, 0.49)
    )
    steps = [
        mq.cluster_qcnn(d).expectation(inside) - mq.cluster_qcnn(d).expectation(outside)
        for d in range(1, 6)
    ]
    assert steps == sorted(steps)
    assert steps[-1] > 0.9


@pytest.mark.parametrize("method", [method for method in METHODS if method != "mps"])
def test_device_noise_equals_a_density_matrix_simulation(method):
    rng = np.random.default_rng(3)
    network, tensors = mq.QCNN.from_parameters(rng.normal(size=(6, 15))), random_tensors(rng, [2])
    rho = reduced(window_vector(tensors, 4), *range(4))

    def conjugated(matrix, qubits):
        whole = apply(np.eye(16).reshape(1, 2, 2, 2, 2, 16), matrix, *qubits).reshape(16, 16)
        return whole @ rho @ whole.conj().T

    for qubits, unitary in network.gates:
        rho = conjugated(unitary, qubits)
        rho = (
            0.9 * rho
            + 0.1 * sum(conjugated(dense(pair), qubits) for pair in product("IXYZ", repeat=2)) / 16
        )
    flips = np.array([[0.95, 0.05], [0.05, 0.95]])
    expected = (
        np.kron(flips, flips) @ rho.diagonal().real.reshape(2, 2, 2, 2).sum(axis=(0, 2)).ravel()
    )
    found = network.probabilities(
        mq.InfiniteMPS(tensors), noise=mq.DeviceNoise(0.1, 0.05), method=method
    )
    assert found == pytest.approx(expected, abs=1e-12)


def test_a_correction_follows_the_measurement():
    """Teleportation: whatever is measured, the last qubit ends in the first one's state."""
    tilted = np.array([0.8, 0.6j])[None, :, None]
    state = mq.FiniteMPS([tilted, *mq.fixed_point("up").segment(2)])
    builder = mq.CircuitBuilder(3).gate("H", 1).gate("CNOT", 1, 2).gate("CNOT", 0, 1)
    builder.correct("X", 2, when={1: "-Z"}).correct("Z", 2, when={0: "-X"})
    with pytest.raises(mq.InputError, match="was measured"):
        builder.gate("H", 0)
    assert builder.pool(3).measure("Y").expectation(state) == pytest.approx(0.96)


def test_the_confidence_of_a_vote_is_binomial():
    state = mq.InfiniteMPS([np.sqrt([0.6, 0.4])[None, :, None]])
    vote = mq.Circuit(1, [], [0]).vote(state, shots=25)
    assert vote.counts.sum() == 25
    assert vote.label == str(np.argmax(vote.counts))
    assert (
        vote.confidence == vote.shot_confidence == pytest.approx(binom.sf(12, 25, 0.6), abs=0.005)
    )
    shots = int(shots_needed(np.array([0.6, 0.4]), np.eye(2)))
    assert binom.sf(shots // 2, shots | 1, 0.6) == pytest.approx(0.99, abs=0.002)


def test_circuits_come_back_whole(tmp_path):
    rng = np.random.default_rng(5)
    circuit, state = random_circuit(rng, 6), mq.InfiniteMPS(random_tensors(rng, [3]))
    circuit.save(tmp_path / "circuit.npz")
    assert np.array_equal(
        mq.load_circuit(tmp_path / "circuit.npz").probabilities(state), circuit.probabilities(state)
    )


def test_states_pass_to_and_from_quimb():
    mps = qtn.MPS_rand_state(6, 4, dtype=complex, seed=0).gate_nonlocal(
        np.eye(4)[[0, 1, 3, 2]], (4, 1)
    )
    vector = np.asarray(mps.to_dense()).reshape(1, *[2] * 6, 1)
    state = mq.from_quimb(mps)
    assert state.density_matrix(6) == pytest.approx(reduced(vector, *range(6)), abs=1e-10)
    assert abs(mq.to_quimb(state).H @ mps) == pytest.approx(1)
    tensors = random_tensors(np.random.default_rng(0), [3, 4])
    window = mq.to_quimb(mq.InfiniteMPS(tensors), 3, start=1)
    expected = product_value(window_vector(tensors, 3, 1), [dense("Y")], 2)
    assert window.H @ window.gate(dense("Y"), 3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((2, [((0, 1), np.ones((4, 4)))], [0]), "gate 0 is not unitary"),
        ((2, [((0, 2), np.eye(4))], [0]), "from 0 to 1"),
        ((2, [((1, 1), np.eye(4))], [0]), "different qubits"),
        ((4, [((0, 1, 2, 3), np.eye(16))], [0]), "1 to 3 qubits"),
        ((2, [], [0, 1], "X"), "each of 2 measured"),
    ],
)
def test_bad_circuits_are_refused(arguments, cause):
    with pytest.raises(mq.InputError, match=cause):
        mq.Circuit(*arguments)


def test_a_lazily_gated_quimb_state_is_refused_with_its_cause():
    lazy = mq.to_quimb(mq.fixed_point("cluster"), 4).gate(np.eye(2), 1)
    with pytest.raises(mq.InputError, match="lazy or merged gates"):
        mq.from_quimb(lazy)
