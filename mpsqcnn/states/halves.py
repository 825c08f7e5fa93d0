"""The density matrix of a window from its two halves, and what that costs."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import prod

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.states.arithmetic import are_real

# Blocks of the middle bond: small enough to stay in the cache, and large enough for BLAS's speed.
_BLOCK_ROWS, _LEAST_BLOCK = 256, 16


def from_halves(left: Array, right: Array) -> Array:
    """Trace out the outer bonds of two (left, physical, right) tensors that follow each other.

    The sum runs over the ket's and the bra's middle bond. Exchanging them gives the adjoint, so
    one triangle is enough.
    """
    left = np.ascontiguousarray(left.transpose(2, 1, 0))
    dims = left.shape[1], right.shape[1]
    size = max(_LEAST_BLOCK, _BLOCK_ROWS // max(dims))
    blocks = [slice(first, first + size) for first in range(0, len(left), size)]
    total = np.zeros((dims[0] ** 2, dims[1] ** 2), np.result_type(left, right))
    for ket, bra in combinations_with_replacement(blocks, 2):
        term = _traced(left[ket], left[bra]).T @ _traced(right[ket], right[bra])
        total += term / 2 if ket == bra else term
    triangle = total.reshape(np.repeat(dims, 2)).swapaxes(1, 2).reshape(prod(dims), -1)
    return triangle + dagger(triangle)


def halves_work(window: Sequence[Array]) -> float:
    """About the real multiply-adds of `from_halves`, of which a complex one takes four."""
    left, right, chi = _sizes(window)
    products = ((left**2 + right**2) * chi + (left * right) ** 2) * chi**2 / 2
    return products * (1 if are_real(window) else 4)


def halves_bytes(window: Sequence[Array]) -> int:
    """Both halves as complex numbers, and a copy."""
    left, right, chi = _sizes(window)
    return 2 * 16 * (left + right) * chi**2


def _sizes(window: Sequence[Array]) -> tuple[int, int, int]:
    dims, middle = [tensor.shape[1] for tensor in window], len(window) // 2
    return prod(dims[:middle]), prod(dims[middle:]), max(map(len, window))


def _traced(ket: Array, bra: Array) -> Array:
    """(both middle bonds, both physical legs), after the sum over the outer bond."""
    _, dim, outer = ket.shape
    overlaps = ket.reshape(-1, outer) @ dagger(bra.reshape(-1, outer))
    return overlaps.reshape(len(ket), dim, len(bra), dim).swapaxes(1, 2).reshape(-1, dim**2)
