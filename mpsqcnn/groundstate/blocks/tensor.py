"""A stack of block-sparse matrices: an MPS tensor, an environment or a bond matrix."""

from collections.abc import Mapping
from math import sqrt
from typing import Any

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.blocks import kernels
from mpsqcnn.groundstate.blocks.layout import (
    NEUTRAL,
    Bond,
    Charges,
    Layout,
    layout_of,
    paired,
    remembered,
)


class Tensor:
    """One matrix Aⁱ from the left bond to the right one for each middle index i."""

    __slots__ = "data", "layout"

    def __init__(self, layout: Layout, data: Array) -> None:
        self.layout, self.data = layout, data

    @classmethod
    def from_dense(cls, array: Array, left: Bond, middle: Charges, right: Bond) -> Tensor:
        """Entries that the charges forbid are dropped."""
        layout = layout_of(left, middle, right)
        data = np.empty(layout.size, array.dtype)
        for place, entries, _ in _places(layout):
            data[entries] = array[place].ravel()
        return cls(layout, data)

    @classmethod
    def from_matrices(cls, matrices: Mapping[int, Array], left: Bond) -> Tensor:
        """A block-diagonal matrix, from the block of each charge."""
        right = Bond.of(
            {charge: matrix.shape[1] for charge, matrix in matrices.items()}, left.modulus
        )
        data = np.concatenate([matrices[charge].ravel() for charge in right.charges])
        return cls(layout_of(left, NEUTRAL, right), data)

    @property
    def left(self) -> Bond:
        return self.layout.left

    @property
    def right(self) -> Bond:
        return self.layout.right

    @property
    def T(self) -> Tensor:
        """Read from right to left."""
        layout, data = self.layout.mirrored, np.empty_like(self.data)
        kernels.transpose(self.data, self.layout.table, data, layout.table)
        return Tensor(layout, data)

    @property
    def matrix(self) -> Tensor:
        """The same entries, as one matrix from the left bond and middle leg to the right bond."""
        return Tensor(self.layout.matrix, self.data)

    def reshaped(self, left: Bond, middle: Charges) -> Tensor:
        """The same entries, with the middle leg's fastest part moved to or from the left bond."""
        return Tensor(layout_of(left, middle, self.layout.right), self.data)

    def with_data(self, data: Array) -> Tensor:
        return Tensor(self.layout, data)

    def norm(self) -> float:
        return sqrt(np.vdot(self.data, self.data).real)

    def normalised(self) -> Tensor:
        return self.with_data(self.data / self.norm())

    def matrices(self) -> dict[int, Array]:
        """Views of the blocks of `matrix`, by the charge on their right."""
        charges = self.right.charges
        return {
            charges[right]: self.data[entries].reshape(shape)
            for _, _, right, entries, shape in self.layout.matrix.blocks
        }

    def middle_gram(self) -> Array:
        """tr(Aⁱ Aʲ†) for all pairs of middle indices."""
        count = len(self.layout.middle)
        gram, together = (
            np.zeros((count, count), self.data.dtype),
            dict[tuple[int, int], list[Any]](),
        )
        for left, index, right, entries, _ in self.layout.blocks:
            together.setdefault((left, right), []).append((index, self.data[entries]))
        for blocks in together.values():
            indices, rows = map(np.array, zip(*blocks, strict=True))
            gram[indices[:, None], indices] += rows @ rows.conj().T
        return gram

    def dense(self) -> Array:
        array = np.zeros((self.left.dim, len(self.layout.middle), self.right.dim), self.data.dtype)
        for place, entries, shape in _places(self.layout):
            array[place] = self.data[entries].reshape(shape)
        return array

    def resized(self, left: Bond, right: Bond) -> Tensor:
        """Each sector cut to its first states, or padded with zeros."""
        old, new = self.layout, layout_of(left, self.layout.middle, right)
        data = np.zeros(new.size, self.data.dtype)
        known = {
            (index, old.right.charges[sector]): self.data[entries].reshape(shape)
            for _, index, sector, entries, shape in old.blocks
        }
        for _, index, sector, entries, (rows, columns) in new.blocks:
            if (block := known.get((index, right.charges[sector]))) is not None:
                kept = block[:rows, :columns]
                data[entries].reshape(rows, columns)[: len(kept), : kept.shape[1]] = kept
        return Tensor(new, data)

    def __matmul__(self, other: Tensor) -> Tensor:
        """AⁱBʲ for all pairs, with j as the slower index."""
        return self._times(other, kernels.PRODUCT)

    def __sub__(self, other: Tensor) -> Tensor:
        return self.with_data(self.data - other.data)

    def project(self, other: Tensor) -> Tensor:
        """A†Bʲ, where A is this tensor's `matrix`."""
        return self.matrix._times(other, kernels.PROJECTION)

    def closed(self, other: Tensor) -> Tensor:
        """Σ_j AʲBʲᵀ, which meets a right environment."""
        return self._times(other, kernels.WITH_TRANSPOSE)

    def gram(self, other: Tensor) -> Tensor:
        """Σ_j AʲBʲ†."""
        return self._times(other, kernels.WITH_ADJOINT)

    def _times(self, other: Tensor, form: int) -> Tensor:
        first, second = self.layout, other.layout
        layout = _result(first, second, form)
        data = np.zeros(layout.size, self.data.dtype)
        kernels.multiply(self.data, first.table, other.data, second.table, data, layout.table, form)
        return Tensor(layout, data)


@remembered
def _result(first: Layout, second: Layout, form: int) -> Layout:
    # BLAS would read past the end of a block that does not fit.
    if form == kernels.PRODUCT:
        assert first.right == second.left
        return layout_of(first.left, paired(second.middle, first.middle), second.right)
    if form == kernels.PROJECTION:
        assert first.left == second.left
        return layout_of(first.right, second.middle, second.right)
    assert (first.middle, first.right) == (second.middle, second.right)
    return layout_of(first.left, NEUTRAL, second.left)


def _places(layout: Layout) -> list[tuple[tuple[slice, int, slice], slice, tuple[int, int]]]:
    """Each block's place in the dense array, its entries and its shape."""
    rows, columns = (np.cumsum([0, *bond.sizes]).tolist() for bond in (layout.left, layout.right))
    return [
        ((slice(*rows[left : left + 2]), index, slice(*columns[right : right + 2])), entries, shape)
        for left, index, right, entries, shape in layout.blocks
    ]
