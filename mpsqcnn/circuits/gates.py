"""Two-qubit gates from their 15 parameters, and back."""

import numpy as np
from scipy.linalg import schur

from mpsqcnn._support.arrays import Array, dagger, frozen
from mpsqcnn.operators.spins import PAULI_PAIRS

SWAP = frozen(np.eye(4, dtype=complex)[[0, 2, 1, 3]])


def gates_from_parameters(parameters: Array) -> Array:
    """exp(−(i/2) Σ θ_ab P_a⊗P_b) for each row θ, in the order IX, IY, …, ZZ."""
    levels, basis = np.linalg.eigh(np.tensordot(parameters, PAULI_PAIRS[1:], 1))
    return (basis * np.exp(-0.5j * levels)[..., None, :]) @ dagger(basis)


def parameters_from_gates(gates: Array) -> Array:
    """Parameters that give these gates, each up to a phase."""
    rows = []
    for gate in gates:
        triangle, basis = schur(gate, output="complex")
        generator = (basis * -2 * np.angle(triangle.diagonal())) @ dagger(basis)
        rows.append(np.einsum("aij,ji->a", PAULI_PAIRS[1:], generator).real / 4)
    return np.array(rows)
