"""A gate as CNOTs and one-qubit gates, equal to it to rounding.

Qiskit rounds a two-qubit gate to a simpler one whenever their infidelity is below 1e-9, which
drops rotations of up to 3e-5. Its result is therefore checked, and the rounding got around.
"""

from math import pi
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import Operator, random_unitary
from qiskit.synthesis import TwoQubitWeylDecomposition

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError

BASIS = ["u3", "cx"]
_EXACT = 1e-10  # the largest error in an entry that rounding explains


def decomposed(unitary: Array) -> Any:
    """A Qiskit circuit for a unitary on one to three qubits."""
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


def _by_qiskit(unitary: Array) -> Any:
    circuit = QuantumCircuit(len(unitary).bit_length() - 1)
    circuit.unitary(unitary, circuit.qubits)
    return transpile(circuit, basis_gates=BASIS, optimization_level=1, seed_transpiler=0)


def _three_cnots(unitary: Array) -> Any:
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


def _equals(circuit: Any, unitary: Array) -> bool:
    matrix = Operator(circuit).data
    return bool(
        abs(matrix * np.exp(1j * np.angle(np.vdot(matrix, unitary))) - unitary).max() < _EXACT
    )
