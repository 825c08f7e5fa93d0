"""On-site operators, and strings of them as users write them."""

import re
from collections.abc import Sequence
from functools import cache, reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import expm

from mpsqcnn._support.arrays import Array, dagger, frozen
from mpsqcnn._support.errors import InputError, finite_array

Operators = str | ArrayLike | Sequence[str | ArrayLike]

PAULI_NAMES = "IXYZ"
PAULIS = frozen(
    np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
)
PAULI_PAIRS = frozen(np.array([np.kron(a, b) for a in PAULIS for b in PAULIS]))

_TOKEN = re.compile(r"(?:[SR][XYZ]|[IXYZ])(?:\^[1-9])?|\S", re.IGNORECASE)
_NAME = re.compile(r"([SR][xyz]|[IXYZ])(?:\^([1-9]))?")


def split_string(text: str) -> tuple[str, ...]:
    """One name per site: "zxZ" gives Z, X, Z and "Sz^2 I Sx" gives Sz^2, I, Sx."""
    names = tuple(token.capitalize() for token in _TOKEN.findall(text))
    for name in names:
        if not _NAME.fullmatch(name):
            raise InputError(
                f"unknown operator {name!r} in {text!r}: choose from I, X, Y, Z, Sx, Sy, Sz, "
                "Rx, Ry, Rz, with an optional power as in Sz^2"
            )
    return names


@cache
def site_operator(name: str, dim: int) -> Array:
    """The matrix of one name. Index 0 has the largest Sz, and Ra = exp(iπ Sa)."""
    base, _, power = name.partition("^")
    if base == "I":
        matrix = np.eye(dim, dtype=complex)
    elif base in PAULI_NAMES:
        if dim != 2:
            raise InputError(f"{base} is a Pauli matrix, but the sites have dimension {dim}: "
                             f"use S{base.lower()} or R{base.lower()}")  # fmt: skip
        matrix = PAULIS[PAULI_NAMES.index(base)]
    else:
        spin = (dim - 1) / 2
        m = spin - np.arange(dim)
        raising = np.diag(np.sqrt(spin * (spin + 1) - m[1:] * (m[1:] + 1)), 1).astype(complex)
        components = {"x": (raising + raising.T) / 2, "y": (raising - raising.T) / 2j}
        matrix = components.get(base[1], np.diag(m).astype(complex))
        if base[0] == "R":
            matrix = expm(1j * np.pi * matrix).round(12)  # every entry is 0, ±1 or ±i
    return frozen(np.linalg.matrix_power(matrix, int(power or 1)))


def operator_string(operators: Operators, dim: int) -> Array:
    """A (sites, dim, dim) stack from a string of names, one matrix, or a list of either."""
    if isinstance(operators, str):
        matrices = [site_operator(name, dim) for name in split_string(operators)]
        return np.array(matrices, complex).reshape(-1, dim, dim)
    if isinstance(operators, list | tuple) and any(isinstance(o, str) for o in operators):
        return np.concatenate([operator_string(operator, dim) for operator in operators])
    stack = finite_array("an operator", operators)
    if stack.size and (stack.ndim not in (2, 3) or stack.shape[-2:] != (dim, dim)):
        raise InputError(f"an on-site operator must have shape ({dim}, {dim}), got {stack.shape}")
    return stack.reshape(-1, dim, dim)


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
    return frozen(np.array([b * np.sqrt(dim) / np.linalg.norm(b) for b in basis]).round(15))


def adjoint_action(unitaries: Array, basis: Array) -> Array:
    """The real matrix R[…, a, b] = tr(P_a U P_b U†)/dim, in an orthogonal Hermitian `basis`."""
    images = unitaries[..., None, :, :] @ basis @ dagger(unitaries)[..., None, :, :]
    rows = basis.conj().reshape(len(basis), -1)
    return (rows @ images.reshape(*images.shape[:-2], -1).swapaxes(-1, -2)).real / basis.shape[-1]
