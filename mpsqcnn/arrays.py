"""The array type, and small helpers on arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def frozen(array: Array) -> Array:
    """A contiguous array that cannot be changed by accident."""
    array = np.ascontiguousarray(array)
    array.flags.writeable = False
    return array


def dagger(matrices: Array) -> Array:
    """The adjoint of a matrix, or of each in a stack."""
    return matrices.conj().swapaxes(-1, -2)


def is_unitary(matrix: Array) -> bool:
    square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] > 0
    return square and np.allclose(matrix @ dagger(matrix), np.eye(len(matrix)), rtol=0, atol=1e-9)


def nearest_unitary(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices)
    return left @ right
