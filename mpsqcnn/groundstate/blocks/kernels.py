"""Loops over the blocks of tensors, which call BLAS with no Python between two products.

A tensor is a flat array and a table. For each middle index and right sector, the table holds the
block's left sector (−1 if there is no block), its offset, its rows and its columns.
"""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.jit import kernel

PRODUCT, PROJECTION, WITH_TRANSPOSE, WITH_ADJOINT = range(4)
_PLAIN, _TRANSPOSED, _ADJOINT = b"NTC"


def _blas(name: str) -> Any:
    """Linked by name, since a kernel that holds an address cannot be cached."""
    add_symbol(f"mpsqcnn_{name}", get_cython_function_address("scipy.linalg.cython_blas", name))
    return types.ExternalFunction(f"mpsqcnn_{name}", types.void(*[types.intp] * 13))


_dgemm, _zgemm = _blas("dgemm"), _blas("zgemm")


@kernel
def block_table(left: Array, middle: Array, right: Array, modulus: int) -> tuple[Array, int]:
    """The table and the number of entries, from two bonds' charges and sizes."""
    table, size = np.empty((len(middle), right.shape[1], 4), np.int64), 0
    for sector in range(right.shape[1]):
        for index in range(len(middle)):
            table[index, sector, 0] = -1
            for other in range(left.shape[1]):
                excess = left[0, other] + middle[index] - right[0, sector]
                if excess == 0 or (modulus and excess % modulus == 0):
                    block = table[index, sector]
                    block[0], block[1] = other, size
                    block[2], block[3] = left[1, other], right[1, sector]
                    size += left[1, other] * right[1, sector]
    return table, size


@kernel
def multiply(
    a: Array, of_a: Array, b: Array, of_b: Array, c: Array, of_c: Array, form: int
) -> None:
    """Add to c: AⁱBʲ for all pairs, A†Bʲ for each j, or the sum of AʲBʲᵀ or of AʲBʲ†."""
    one, sizes, modes = np.ones(1, c.dtype), np.empty(5, np.int32), np.empty(2, np.uint8)
    modes[0] = _TRANSPOSED if form == WITH_TRANSPOSE else _ADJOINT if form > PROJECTION else _PLAIN
    modes[1] = _ADJOINT if form == PROJECTION else _PLAIN
    for j in range(len(of_b)):
        for right in range(of_b.shape[1]):
            left, rows, columns = of_b[j, right, 0], of_b[j, right, 2], of_b[j, right, 3]
            for i in range(len(of_a) if form == PRODUCT and left >= 0 else left >= 0):
                if form == PRODUCT:
                    first, result = of_a[i, left], of_c[j * len(of_a) + i, right]
                elif form == PROJECTION:
                    first, result = of_a[0, max(of_c[j, right, 0], 0)], of_c[j, right]
                else:
                    first, result = of_a[j, right], of_c[0, left]
                if first[0] < 0 or result[0] < 0:
                    continue
                # BLAS reads columns first, so it is given the transposed product.
                sizes[0], sizes[1] = result[3], result[2]
                sizes[2] = columns if form > PROJECTION else rows
                sizes[3], sizes[4] = columns, first[3]
                mode, size, unit = modes.ctypes.data, sizes.ctypes.data, one.ctypes.data
                arguments = (
                    mode, mode + 1, size, size + 4, size + 8, unit,
                    b[of_b[j, right, 1] :].ctypes.data, size + 12,
                    a[first[1] :].ctypes.data, size + 16,
                    unit, c[result[1] :].ctypes.data, size,
                )  # fmt: skip
                if c.itemsize == 8:
                    _dgemm(*arguments)
                else:
                    _zgemm(*arguments)
    one[0] = sizes[0] + modes[0]  # BLAS has only their addresses, so this keeps them alive


@kernel
def combine(
    a: Array, of_a: Array, c: Array, of_c: Array, pairs: Array, weights: Array, repeats: int
) -> None:
    """Add weight·Aⁱ to Cʲ for each pair (i, j), in each of `repeats` equal runs of indices."""
    for right in range(of_a.shape[1]):
        for run in range(repeats):
            for k in range(len(pairs)):
                block = of_a[run * (len(of_a) // repeats) + pairs[k, 0], right]
                if block[0] >= 0:
                    source = a[block[1] : block[1] + block[2] * block[3]]
                    target = c[of_c[run * (len(of_c) // repeats) + pairs[k, 1], right, 1] :]
                    weight = weights[k]
                    for n in range(len(source)):
                        target[n] += weight * source[n]


@kernel
def transpose(a: Array, of_a: Array, c: Array, of_c: Array) -> None:
    for index in range(len(of_a)):
        for right in range(of_a.shape[1]):
            block = of_a[index, right]
            if block[0] >= 0:
                source, target = a[block[1] :], c[of_c[index, block[0], 1] :]
                for row in range(block[2]):
                    for column in range(block[3]):
                        target[column * block[2] + row] = source[row * block[3] + column]
