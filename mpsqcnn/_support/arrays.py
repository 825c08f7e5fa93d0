"""The array type, and small helpers on arrays."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import svd

Array = NDArray[Any]

_ROUNDING = 1e-14  # the relative imaginary part that a formula such as exp(i*pi) leaves


def frozen(array: Array) -> Array:
    """A contiguous array that cannot be changed by accident."""
    array = np.ascontiguousarray(array)
    array.flags.writeable = False
    return array


def real_if_all_are(numbers: Array) -> Array:
    """Unlike NumPy's `real_if_close`, it judges each number by its own size."""
    return numbers if (abs(numbers.imag) > _ROUNDING * abs(numbers.real)).any() else numbers.real


def dagger(matrices: Array) -> Array:
    """The adjoint of a matrix, or of each in a stack."""
    return matrices.conj().swapaxes(-1, -2)


def is_unitary(matrix: Array) -> bool:
    square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] > 0
    return square and np.allclose(matrix @ dagger(matrix), np.eye(len(matrix)), rtol=0, atol=1e-9)


def nearest_unitary(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices, full_matrices=False)
    return left @ right


def takagi_basis(symmetric: Array, sectors: Array) -> Array:
    """The unitary V with M = V D Vᵀ and D ≥ 0, which mixes only rows of equal `sectors`."""
    basis = np.zeros(symmetric.shape, complex)
    for sector in np.unique(sectors):
        block = np.ix_(sectors == sector, sectors == sector)
        real, imaginary, size = symmetric[block].real, symmetric[block].imag, len(block[0])
        doubled = np.block([[real, imaginary], [imaginary, -real]])
        vectors = np.linalg.eigh(doubled)[1][:, : size - 1 : -1]
        q, r = np.linalg.qr(vectors[:size] + 1j * vectors[size:])  # in case some of D are zero
        basis[block] = q * np.copysign(1, r.diagonal().real)
    return basis


def triangular_factor(matrices: Array) -> Array:
    """The R of a QR decomposition."""
    return np.asarray(np.linalg.qr(matrices, mode="r"))


def thin_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """By LAPACK's fast driver, or by its slow one on the rare matrix where that fails."""
    try:
        return np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:
        return svd(matrix, full_matrices=False, lapack_driver="gesvd")


def leg_sizes(legs: Iterable[Sequence[str]], shapes: Iterable[Sequence[int]]) -> dict[Any, int]:
    """The dimension of each leg of a tensor network."""
    pairs = zip(legs, shapes, strict=True)
    return {leg: size for names, shape in pairs for leg, size in zip(names, shape, strict=True)}
