"""Pauli and spin matrices, and orthogonal bases of on-site operators."""

from collections.abc import Sequence
from functools import cache, reduce
from math import isqrt

import numpy as np
from scipy.linalg import expm

from mpsqcnn._support.arrays import Array, dagger, frozen

PAULI_NAMES = "IXYZ"
PAULIS = frozen(
    np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
)
PAULI_PAIRS = frozen(np.array([np.kron(a, b) for a in PAULIS for b in PAULIS]))


@cache
def spin_operators(dim: int) -> dict[str, Array]:
    """The operators of a spin, by name. Index 0 has the largest Sz, and Ra = exp(iπ Sa)."""
    spin = (dim - 1) / 2
    m = spin - np.arange(dim)
    raising = np.diag(np.sqrt(spin * (spin + 1) - m[1:] * (m[1:] + 1)), 1)
    vector = {"x": (raising + raising.T) / 2, "y": (raising - raising.T) / 2j, "z": np.diag(m)}
    named: dict[str, Array] = {}
    if dim == 2:
        named = dict(zip("XYZ", PAULIS[1:], strict=True)) | {"N": np.diag([0, 1])}
        named |= {f"Sigma{axis}": 2 * matrix for axis, matrix in vector.items()}
    named |= {f"S{axis}": matrix for axis, matrix in vector.items()}
    named |= {"S+": raising, "S-": raising.T, "Sp": raising, "Sm": raising.T}
    # Every entry of a rotation by π is 0, ±1 or ±i.
    named |= {f"R{axis}": expm(1j * np.pi * matrix).round(12) for axis, matrix in vector.items()}
    return {name: frozen(matrix.astype(complex)) for name, matrix in named.items()}


def kron(matrices: Array | Sequence[Array]) -> Array:
    """The tensor product, with the first factor as the most significant digit."""
    return reduce(np.kron, matrices, np.ones((1, 1), complex))


@cache
def hermitian_basis(dim: int) -> Array:
    """dim² Hermitian matrices with tr(AB) = dim·δ, the identity first. For dim 2: I, X, Y, Z."""
    basis = [np.eye(dim, dtype=complex)]
    for k in range(1, dim):
        for j in range(k):
            hop = np.zeros((dim, dim), complex)
            hop[j, k] = 1
            basis += [hop + hop.T, -1j * (hop - hop.T)]
        basis.append(np.diag([1.0] * k + [-k] + [0.0] * (dim - k - 1)).astype(complex))
    return frozen(np.array([b * np.sqrt(dim) / np.linalg.norm(b) for b in basis]))


def adjoint_action(unitaries: Array, basis: Array) -> Array:
    """The real matrix R[…, a, b] = tr(P_a U P_b U†)/dim, in an orthogonal Hermitian `basis`."""
    images = unitaries[..., None, :, :] @ basis @ dagger(unitaries)[..., None, :, :]
    rows = basis.conj().reshape(len(basis), -1)
    return (rows @ images.reshape(*images.shape[:-2], -1).swapaxes(-1, -2)).real / basis.shape[-1]


@cache
def conjugation_signs(dim: int) -> Array:
    """What complex conjugation multiplies each matrix of `hermitian_basis` by."""
    return frozen(np.where(hermitian_basis(dim).imag.any(axis=(1, 2)), -1.0, 1.0))


def basis_weights(operators: Array) -> Array:
    """The weights of a stack of operators in `hermitian_basis`, along a new last axis."""
    dim = operators.shape[-1]
    flat = operators.reshape(*operators.shape[:-2], dim**2)
    return flat @ hermitian_basis(dim).reshape(dim**2, -1).conj().T / dim


def from_weights(weights: Array) -> Array:
    """The inverse of `basis_weights`."""
    return np.tensordot(weights, hermitian_basis(isqrt(weights.shape[-1])), 1)
