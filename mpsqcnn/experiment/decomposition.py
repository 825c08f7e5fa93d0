"""Gates as CNOTs and one-qubit gates, equal to them to rounding.

Qiskit rounds a two-qubit gate to a simpler one whenever their infidelity is below 1e-9, which
drops rotations of up to 3e-5. Its result is therefore checked, and the rounding got around.
"""

from collections.abc import Iterable, Sequence
from math import pi

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError
from mpsqcnn.circuits.circuit import Gate
from mpsqcnn.operators.spins import PAULIS

try:
    from qiskit import QuantumCircuit, transpile
    from qiskit.quantum_info import Operator, random_unitary
    from qiskit.synthesis import TwoQubitWeylDecomposition
except ImportError:
    raise InputError("this needs Qiskit: install mpsqcnn with its extra [export]") from None

_BASIS = ["u3", "cx"]
_EXACT = 1e-10  # the largest error in an entry that rounding explains


def compiled(gates: Iterable[Gate], qubits: int, from_zeros: bool = False) -> QuantumCircuit:
    """The gates as a Qiskit circuit. With `from_zeros` it need only be right on |0…0⟩."""
    program, known, used = QuantumCircuit(qubits), {}, set[int]()
    for acting, unitary in gates:
        if from_zeros and len(acting) == 2 and acting[1] not in used:
            unitary = (_with_two_cnots if acting[0] in used else _with_one_cnot)(unitary)
        used.update(acting)
        if (key := unitary.tobytes()) not in known:
            known[key] = _decomposed(unitary)
        # Qiskit's first qubit is the least significant.
        program.compose(known[key], acting[::-1], inplace=True)
    return program


def measured(program: QuantumCircuit, readout: Sequence[int], basis: str) -> QuantumCircuit:
    """The program, and then a measurement of each of these qubits into c[0], c[1], …"""
    whole = QuantumCircuit(program.num_qubits, len(readout)).compose(program)
    for qubit, letter in zip(readout, basis, strict=True):
        if letter == "Y":
            whole.sdg(qubit)
        if letter != "Z":
            whole.h(qubit)
    whole = simplified(whole)
    whole.measure(readout, range(len(readout)))
    return whole


def simplified(program: QuantumCircuit) -> QuantumCircuit:
    """In CNOTs and one-qubit gates, with those that follow each other joined."""
    return transpile(program, basis_gates=_BASIS, optimization_level=1, seed_transpiler=0)


def _with_one_cnot(unitary: Array) -> Array:
    """A gate that needs only one CNOT, and makes the same state from |00⟩."""
    left, (cosine, sine), right = np.linalg.svd(unitary[:, 0].reshape(2, 2))
    rotation = np.kron([[cosine, -sine], [sine, cosine]], np.eye(2))
    return np.kron(left, right.T) @ np.eye(4)[[0, 1, 3, 2]] @ rotation


def _with_two_cnots(unitary: Array) -> Array:
    """A gate that needs only two CNOTs, and acts like this one if its second qubit is |0⟩.

    That takes a real tr(U YY Uᵀ YY) for det U = 1 (Shende, Markov and Bullock, quant-ph/0308033),
    which a rotation about ZZ before it brings about.
    """
    special, yy = unitary / complex(np.linalg.det(unitary)) ** 0.25, np.kron(PAULIS[2], PAULIS[2])
    zz, zi = np.array([1, -1, -1, 1]), np.array([1, 1, -1, -1])
    plain, turned = (np.trace(special * signs @ yy @ special.T @ yy) for signs in (1, zz))
    return unitary * np.exp(0.5j * np.arctan2(-plain.imag, turned.real) * (zz - zi))


def _decomposed(unitary: Array) -> QuantumCircuit:
    try:
        found = _by_qiskit(unitary)
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException:  # near a simpler gate, its Rust code can also panic
        found = None
    for seed in range(8):
        if found is not None and _equals(found, unitary):
            return found
        if len(unitary) == 4 and not seed:
            found = _three_cnots(unitary)
        else:  # neither factor is anywhere near a simpler gate
            generic = random_unitary(len(unitary), seed).data
            found = _by_qiskit(generic).compose(_by_qiskit(unitary @ dagger(generic)))
    raise InputError("Qiskit cannot decompose one of the circuit's gates exactly")


def _by_qiskit(unitary: Array) -> QuantumCircuit:
    circuit = QuantumCircuit(len(unitary).bit_length() - 1)
    circuit.unitary(unitary, circuit.qubits)
    return simplified(circuit)


def _three_cnots(unitary: Array) -> QuantumCircuit:
    """The circuit of Vatan and Williams (quant-ph/0308006), on the unrounded Weyl coordinates."""
    weyl, circuit = TwoQubitWeylDecomposition(unitary, fidelity=None), QuantumCircuit(2)
    circuit.unitary(weyl.K2r, 0)
    circuit.unitary(weyl.K2l, 1)
    circuit.rz(-pi / 2, 1)
    circuit.cx(1, 0)
    circuit.rz(pi / 2 - 2 * weyl.c, 0)
    circuit.ry(2 * weyl.a - pi / 2, 1)
    circuit.cx(0, 1)
    circuit.ry(pi / 2 - 2 * weyl.b, 1)
    circuit.cx(1, 0)
    circuit.rz(pi / 2, 0)
    circuit.unitary(weyl.K1r, 0)
    circuit.unitary(weyl.K1l, 1)
    return circuit


def _equals(circuit: QuantumCircuit, unitary: Array) -> bool:
    matrix = Operator(circuit).data
    return bool(
        abs(matrix * np.exp(1j * np.angle(np.vdot(matrix, unitary))) - unitary).max() < _EXACT
    )
