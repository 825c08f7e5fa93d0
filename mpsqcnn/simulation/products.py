"""One step of a contraction, with as little copying as the operands' layout allows."""

from math import prod

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.simulation.pauli_sites import PauliSite

Operand = Array | PauliSite
Axes = tuple[int, ...]

_LONG_RUN = 64  # elements that lie together, from which on a batched product beats a copy


def tensordot(a: Operand, b: Operand, axes: tuple[Axes, Axes]) -> Array:
    """NumPy's, but sites are applied, and the larger array is read as it lies in memory."""
    if isinstance(b, PauliSite) and b.can_apply(axes[1]):
        return b.after(_dense(a), *axes)
    if isinstance(a, PauliSite) and a.can_apply(axes[0]):
        swapped = a.after(_dense(b), *axes[::-1])
    elif prod(a.shape) < prod(b.shape):
        swapped = _product(_dense(b), _dense(a), *axes[::-1])
    else:
        return _product(_dense(a), _dense(b), *axes)
    kept = b.ndim - len(axes[1])
    return swapped.transpose(*range(kept, swapped.ndim), *range(kept))


def _dense(operand: Operand) -> Array:
    return operand.dense() if isinstance(operand, PauliSite) else operand


def _product(large: Array, small: Array, own: Axes, others: Axes) -> Array:
    stored = sorted(range(large.ndim), key=lambda axis: -large.strides[axis])
    summed, free = [k for k in stored if k in own], [k for k in stored if k not in own]
    added = [k for k in range(small.ndim) if k not in others]
    inner, new = prod(large.shape[k] for k in summed), [small.shape[k] for k in added]
    matrix = small.transpose(*(others[own.index(k)] for k in summed), *added).reshape(inner, -1)
    # The new axes take the place of the last summed one, unless only a short run lies behind it.
    behind = stored[stored.index(summed[-1]) + 1 :] if summed else []
    if (run := prod(large.shape[k] for k in behind)) < _LONG_RUN:
        behind = []
    ahead = free[: len(free) - len(behind)]
    arranged = large.transpose(*ahead, *summed, *behind)
    if behind:
        result = matrix.T @ arranged.reshape(-1, inner, run)
    else:
        result = arranged.reshape(-1, inner) @ matrix
    shape = *(large.shape[k] for k in ahead), *new, *(large.shape[k] for k in behind)
    places = [*ahead, *range(large.ndim, large.ndim + len(new)), *behind]
    return result.reshape(shape).transpose(np.argsort(places))
