"""Tensor contractions on many samples at once, one sample to each SIMD lane.

Every tensor element is a vector of `LANES` numbers in one arena. A contraction is then
C[i, j] = Σ_k A[i, k] B[k, j] with each address looked up in a table, so that no tensor is ever
transposed, and the backward pass is the same operation with the roles exchanged.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

from mpsqcnn._support.jit import kernel

_WIDE = binding.get_host_cpu_features().get("avx512f")  # 32 registers of 512 bits, not 16 of 256
LANES = 16 if _WIDE else 8
ROWS, COLUMNS = 4, 4 if _WIDE else 2  # a tile of C, which must fit in the registers
# Numba's cache knows a kernel by its argument types, so the tile's shape is passed as a type.
_TILE = tuple((0,) * size for size in (LANES, ROWS, COLUMNS))
_INNER_BLOCK = 64  # so many values of k at a time keep the operands in cache


def new_arena(elements: int, dtype: DTypeLike) -> NDArray[Any]:
    """A zeroed (elements, LANES) array that starts on a cache line."""
    memory = np.zeros((elements + 2) * LANES, dtype)
    start = -memory.ctypes.data % 64 // memory.itemsize
    return memory[start : start + elements * LANES].reshape(elements, LANES)


def _define_tile(
    _: Any,
    arena: Any,
    table: Any,
    row: Any,
    column: Any,
    inner: Any,
    count: Any,
    add: Any,
    tile: Any,
) -> Any:
    """One block of C. LLVM does not vectorise this loop nest by itself, so it is spelled out.

    `row`, `column` and `inner` are positions in `table`, whose entries are address pairs:
    (in A, in C) for a row, (in B, in C) for a column, and (in A, in B) for an inner index.
    """
    lanes, height, width = (size.count for size in tile)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arena_value, table_value, first_row, first_column, first_inner, length, adding, _ = (
            arguments
        )
        vector = ir.VectorType(context.get_value_type(arena.dtype), lanes)
        elements = builder.bitcast(
            context.make_array(arena)(context, builder, arena_value).data, vector.as_pointer()
        )
        entries = context.make_array(table)(context, builder, table_value).data
        align = arena.dtype.bitwidth // 8

        def pair(position: Any, shift: Any) -> list[Any]:
            start = builder.shl(builder.add(position, shift), position.type(1))
            places = (builder.gep(entries, [builder.add(start, start.type(k))]) for k in (0, 1))
            return [builder.sext(builder.load(place), start.type) for place in places]

        def element(first: Any, second: Any) -> Any:
            return builder.gep(builder.gep(elements, [first]), [second])

        rows = [pair(first_row, first_row.type(i)) for i in range(height)]
        columns = [pair(first_column, first_column.type(j)) for j in range(width)]
        block = [(i, j) for i in range(height) for j in range(width)]
        sums = {ij: cgutils.alloca_once_value(builder, vector(None)) for ij in block}
        with builder.if_then(adding):
            for i, j in block:
                target = element(rows[i][1], columns[j][1])
                builder.store(builder.load(target, align=align), sums[i, j])
        with cgutils.for_range(builder, length) as loop:
            in_a, in_b = pair(first_inner, loop.index)
            a = [builder.load(element(address, in_a), align=align) for address, _ in rows]
            b = [builder.load(element(address, in_b), align=align) for address, _ in columns]
            for i, j in block:
                product = builder.fmul(a[i], b[j], flags=["contract"])
                total = builder.fadd(builder.load(sums[i, j]), product, flags=["contract"])
                builder.store(total, sums[i, j])
        for i, j in block:
            builder.store(builder.load(sums[i, j]), element(rows[i][1], columns[j][1]), align)

    return types.void(arena, table, row, column, inner, count, add, tile), generate


_tile: Any = intrinsic(_define_tile)


def run(arena: NDArray[Any], table: NDArray[np.int32], steps: NDArray[np.int64]) -> None:
    """Do each contraction in turn. A step holds where its rows, columns and inner indices lie.

    Rows and columns come in whole tiles; repeating one to fill a tile is harmless.
    """
    _run(arena, table, steps, _TILE)


@kernel
def _run(
    arena: NDArray[Any],
    table: NDArray[np.int32],
    steps: NDArray[np.int64],
    tile: tuple[tuple[int, ...], ...],
) -> None:
    for step in range(len(steps)):
        rows, columns, inner, end = steps[step, 0], steps[step, 1], steps[step, 2], steps[step, 3]
        for start in range(inner, end, _INNER_BLOCK):
            count = min(_INNER_BLOCK, end - start)
            for row in range(rows, columns, len(tile[1])):
                for column in range(columns, inner, len(tile[2])):
                    _tile(arena, table, row, column, start, count, start > inner, tile)
