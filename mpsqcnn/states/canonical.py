"""The canonical form of an infinite MPS, injective or not.

Tensors in any gauge are split along their invariant subspaces until each block is injective
(Pérez-García, Verstraete, Wolf and Cirac, arXiv:quant-ph/0608197). Blocks of smaller norm do not
survive on an infinite chain. The distinct ones that remain are the branches of a cat state.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from scipy.linalg import matrix_balance

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError
from mpsqcnn.states.transfer import (
    leading_eigenpairs,
    leftward_map,
    mirrored,
    positive_fixed_point,
)

_NO_WEIGHT = 1e-14  # an eigenvalue of a fixed point that rounding cannot tell from zero
_DEGENERATE = 1e-9  # transfer eigenvalues this close are equal: ξ would pass 10⁹ cells
_PASSES = 6
_MAX_PERIOD = 24


class Branch(NamedTuple):
    """Right-canonical tensors, and the Schmidt values on the left of each."""

    tensors: list[Array]
    schmidt: list[Array]


class _Block(NamedTuple):
    log_norm: float
    branch: Branch


class _PeriodicError(Exception):
    """The state is a cat of translated copies, which part only in a longer cell."""

    def __init__(self, period: int) -> None:
        self.period = period


def canonical_branches(tensors: Sequence[Array]) -> list[Branch]:
    """The distinct injective states that these tensors describe."""
    try:
        blocks = _injective_blocks(_balanced(tensors), 0.0)
    except _PeriodicError as periodic:
        return canonical_branches(list(tensors) * periodic.period)
    if not blocks:
        raise InputError("the tensors describe a state of norm zero")
    largest = max(block.log_norm for block in blocks)
    branches: list[Branch] = []
    for log_norm, branch in blocks:
        if log_norm > largest - 10 * _DEGENERATE and not any(
            fidelity(branch.tensors, known.tensors) > 1 - _DEGENERATE for known in branches
        ):
            branches.append(branch)
    return branches


def fidelity(first: Sequence[Array], second: Sequence[Array]) -> float:
    """The overlap per cell of two normalised states."""
    shape = len(first[0]), len(second[0])
    return float(abs(leading_eigenpairs(leftward_map(first, second), shape)[0][0]))


def subleading(branch: Branch, count: int = 1, tolerance: float = 1e-10) -> tuple[Array, Array]:
    """The transfer matrix's eigenvalues after the leading 1, and its right eigenvectors."""
    transfer, weights = leftward_map(branch.tensors, branch.tensors), branch.schmidt[0] ** 2
    identity = np.eye(len(weights))

    def deflated(matrix: Array) -> Array:
        return transfer(matrix) - (weights @ matrix.diagonal()) * identity

    return leading_eigenpairs(deflated, identity.shape, count, tolerance)


def restricted(tensors: Sequence[Array], subspace: Array) -> list[Array]:
    """The cell with its outer bond cut down to the span of these orthonormal columns."""
    return _regauged(tensors, dagger(subspace), subspace)


def right_orthonormal(tensors: Sequence[Array]) -> tuple[list[Array], Array, float]:
    """A₁…Aₙ = e^log_norm · M · B₁…Bₙ with right-canonical B. Returns B, M and log_norm."""
    result, carried, log_norm = [], np.eye(tensors[-1].shape[2]), 0.0
    for tensor in reversed(tensors):
        q, r = np.linalg.qr((tensor @ carried).reshape(len(tensor), -1).T)
        result.append(q.T.reshape(q.shape[1], tensor.shape[1], -1))
        norm = np.linalg.norm(r)
        carried, log_norm = r.T / (norm or 1), log_norm + (np.log(norm) if norm else -np.inf)
    return result[::-1], carried, float(log_norm)


def schmidt_gauge(tensors: Sequence[Array], first: Array) -> Branch:
    """Rotate each inner bond of right-canonical tensors into its Schmidt basis."""
    tensors, schmidt = list(tensors), [first / np.linalg.norm(first)]
    for site, following in enumerate(tensors[1:]):
        centre = (schmidt[-1][:, None, None] * tensors[site]).reshape(-1, len(following))
        _, values, rotation = np.linalg.svd(centre, full_matrices=False)
        rotation = rotation[values > _NO_WEIGHT * values[0]]
        tensors[site] = tensors[site] @ dagger(rotation)
        tensors[site + 1] = np.tensordot(rotation, following, 1)
        schmidt.append(values[: len(rotation)] / np.linalg.norm(values))
    return Branch(tensors, schmidt)


def _regauged(tensors: Sequence[Array], left: Array, right: Array) -> list[Array]:
    tensors = list(tensors)
    tensors[0] = np.tensordot(left, tensors[0], 1)
    tensors[-1] = tensors[-1] @ right
    return tensors


def _balanced(tensors: Sequence[Array]) -> list[Array]:
    """Undo a badly scaled diagonal gauge, which squaring would push below rounding."""
    tensors = [tensor / (abs(tensor).max() or 1) for tensor in tensors]
    sizes = np.eye(len(tensors[0]))
    for tensor in tensors:
        sizes = sizes @ abs(tensor).sum(axis=1)
        sizes /= sizes.max() or 1
    np.fill_diagonal(sizes, 0)
    scale = matrix_balance(sizes, permute=False, separate=True)[1][0]
    if scale.max() < 1e3 * scale.min():
        return tensors
    return _regauged(tensors, np.diag(1 / scale), np.diag(scale))


def _split(tensors: Sequence[Array], log_norm: float, basis: Array, inside: Array) -> list[_Block]:
    parts = restricted(tensors, basis[:, inside]), restricted(tensors, basis[:, ~inside])
    return [block for part in parts for block in _injective_blocks(part, log_norm)]


def _injective_blocks(tensors: list[Array], log_norm: float) -> list[_Block]:
    identity = np.eye(len(tensors[0]))
    # Each pass repairs the rounding that the one before left in directions of little weight.
    for _ in range(_PASSES):
        tensors, carried, log_factor = right_orthonormal(tensors)
        tensors[0] = np.tensordot(carried, tensors[0], 1)
        transfer = leftward_map(tensors, tensors)
        radius, right = positive_fixed_point(transfer, identity)
        if radius < 1e-26:
            return []
        tensors[0] = tensors[0] / np.sqrt(radius)
        log_norm += log_factor + np.log(radius) / 2
        weights, basis = np.linalg.eigh(right)
        if weights[0] < _NO_WEIGHT * weights[-1]:
            return _split(tensors, log_norm, basis, weights >= _NO_WEIGHT * weights[-1])
        root = np.sqrt(weights)
        tensors = _regauged(tensors, dagger(basis / root), basis * root)
        if weights[0] > 1e-2 * weights[-1]:
            break
    tensors, carried, _ = right_orthonormal(tensors)
    if carried.shape != identity.shape:
        raise InputError("the tensors are too ill-conditioned to be brought to canonical form")
    tensors[0] = np.tensordot(carried * np.sqrt(len(identity)), tensors[0], 1)

    backwards = mirrored(tensors)
    _, left = positive_fixed_point(leftward_map(backwards, backwards), identity)
    weights, basis = np.linalg.eigh(left.conj())
    weights, basis = weights[::-1], basis[:, ::-1]
    if weights[-1] < _NO_WEIGHT * weights[0]:
        return _split(tensors, log_norm, basis, weights >= _NO_WEIGHT * weights[0])
    branch = schmidt_gauge(restricted(tensors, basis), np.sqrt(weights))

    # A loose solve shows that most states are far from degenerate.
    if any(abs(subleading(branch, tolerance=t)[0][0]) < 1 - 10 * t for t in (1e-2, 1e-3)):
        return [_Block(log_norm, branch)]
    (value,), (vector,) = subleading(branch, tolerance=1e-12)
    if abs(value) < 1 - _DEGENERATE:
        return [_Block(log_norm, branch)]
    period = Fraction(np.angle(value) / (2 * np.pi)).limit_denominator(_MAX_PERIOD).denominator
    if period > 1:
        raise _PeriodicError(period)
    return _split(branch.tensors, log_norm, *widest_division(vector))


def widest_division(eigenvector: Array) -> tuple[Array, Array]:
    """A basis of the bond, and the part of it on one side of a slow mode's widest gap."""
    parts = eigenvector + dagger(eigenvector), 1j * (eigenvector - dagger(eigenvector))
    levels, basis = np.linalg.eigh(max(parts, key=lambda part: float(np.linalg.norm(part))))
    return basis, np.arange(len(levels)) > np.argmax(np.diff(levels))
