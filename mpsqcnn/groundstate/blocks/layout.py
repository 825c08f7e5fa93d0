"""Where the blocks of a (left, middle, right) tensor lie, given that left + middle = right.

Several conserved charges are packed into one whole number. Blocks are stored by right sector and
then by middle index, so the fastest part of the middle leg joins the left one without a copy.
"""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.blocks.kernels import block_table

Charges = tuple[int, ...]


NEUTRAL: Charges = (0,)
MAX_CHARGES = 3
_DIGIT = 2**20  # far above any one charge of the longest open chain
remembered = lru_cache(maxsize=1024)


def packed(charges: Array) -> Array:
    """One number for each row of up to `MAX_CHARGES` charges. Sums stay sums."""
    return charges.astype(np.int64) @ _DIGIT ** np.arange(charges.shape[-1], dtype=np.int64)


def reduced[Whole: (int, Array)](charges: Whole, modulus: int) -> Whole:
    return charges % modulus if modulus else charges


class Bond(NamedTuple):
    """The charge of each sector, in rising order, and its number of states.

    Charges add up to a multiple of `modulus`, which is 0 for those of U(1).
    """

    charges: Charges
    sizes: tuple[int, ...]
    modulus: int

    @classmethod
    def of(cls, sizes: Mapping[int, int], modulus: int) -> Bond:
        charges = tuple(sorted(charge for charge, size in sizes.items() if size))
        return cls(charges, tuple(sizes[charge] for charge in charges), modulus)

    @property
    def dim(self) -> int:
        return sum(self.sizes)

    @property
    def sectors(self) -> dict[int, int]:
        return dict(zip(self.charges, self.sizes, strict=True))


@remembered
def fused(bond: Bond, levels: Charges) -> Bond:
    """The bond together with a site."""
    sizes: Counter[int] = Counter()
    for charge, size in bond.sectors.items():
        for level in levels:
            sizes[reduced(charge + level, bond.modulus)] += size
    return Bond.of(sizes, bond.modulus)


@remembered
def paired(slow: Charges, fast: Charges) -> Charges:
    """Two middle legs as one."""
    return tuple(first + second for first in slow for second in fast)


def negated(charges: Charges) -> Charges:
    return tuple(-charge for charge in charges)


@remembered
def _array(numbers: Charges | tuple[Charges, ...]) -> Array:
    return np.array(numbers, np.int64)


class Layout:
    def __init__(self, left: Bond, middle: Charges, right: Bond) -> None:
        self.left, self.middle, self.right = left, middle, right
        legs = _array(left[:2]), _array(middle), _array(right[:2])
        self.table, self.size = block_table(*legs, left.modulus)

    @cached_property
    def blocks(self) -> list[tuple[int, int, int, slice, tuple[int, int]]]:
        """Each block's left sector, middle index, right sector, entries and shape."""
        return [
            (left, index, right, slice(offset, offset + rows * columns), (rows, columns))
            for right, sector in enumerate(self.table.swapaxes(0, 1).tolist())
            for index, (left, offset, rows, columns) in enumerate(sector)
            if left >= 0
        ]

    @cached_property
    def indices(self) -> Array:
        """The middle index of each entry."""
        sizes = [rows * columns for *_, (rows, columns) in self.blocks]
        return np.repeat(np.array([block[1] for block in self.blocks], np.int16), sizes)

    @cached_property
    def diagonals(self) -> Array:
        """Between equal bonds: the entries on the diagonal, a row for each neutral index."""
        sizes = self.right.sizes
        steps = np.concatenate([(size + 1) * np.arange(size) for size in sizes])
        return np.repeat(self.table[np.equal(self.middle, 0), :, 1], sizes, axis=1) + steps

    @cached_property
    def mirrored(self) -> Layout:
        return layout_of(self.right, negated(self.middle), self.left)

    @cached_property
    def matrix(self) -> Layout:
        """With the whole middle leg joined to the left one."""
        return layout_of(fused(self.left, self.middle), NEUTRAL, self.right)


layout_of = remembered(Layout)
