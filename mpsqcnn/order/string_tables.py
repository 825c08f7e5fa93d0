"""The operators of a string, laid out as the kernel takes them."""

from itertools import product
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.products import MissingOperatorError
from mpsqcnn.operators.sites import Sites, along
from mpsqcnn.operators.strings import Operators, placed
from mpsqcnn.order.kernels import Factors, factorised

_MAX_PRODUCTS = 10_000


class Product(NamedTuple):
    """`weight` times one operator for each slot: of the left end, the bulk pattern, the right end.

    `operators` has a row for each slot and each place in the pattern of sites, and then an
    identity. All are padded to the largest site. `missing` says why some rows do not exist.
    """

    weight: complex
    left: int
    pattern: int
    right: int
    period: int
    operators: Array
    factors: Factors
    missing: dict[int, str]

    def rows(self, slots: Array, first: int) -> Array:
        """The rows of `operators` for these slots, on adjacent sites from `first`."""
        if self.period == 1:
            return slots
        rows = slots * self.period + (first + np.arange(len(slots))) % self.period
        for row in np.intersect1d(rows, list(self.missing)):
            raise InputError(self.missing[row])
        return rows

    def order(self, first: int, length: int) -> Array:
        """Which row acts on each site."""
        slots = np.arange(length)
        if self.pattern:
            slots[self.left :] = self.left + slots[: length - self.left] % self.pattern
        slots[length - self.right :] = np.arange(self.right) + self.left + self.pattern
        return self.rows(slots, first)


class String(NamedTuple):
    """The sum of its `terms`. The numbers are the sites of its three parts."""

    left: int
    pattern: int
    right: int
    hermitian: bool
    terms: list[Product]


class _Part(NamedTuple):
    """`matrices` is (product, slot, place in the pattern of sites, out, in)."""

    weights: Array
    matrices: Array
    fermionic: Array
    hermitian: bool
    missing: dict[tuple[int, int], str]


def string_of(left: Operators, bulk: Operators, right: Operators, sites: Sites) -> String:
    """A product with an odd number of fermion operators gets no weight, as parity demands."""
    parts = first, middle, last = [_part(operators, sites) for operators in (left, bulk, right)]
    if len(middle.weights) > 1 or middle.fermionic.any():
        raise InputError(f"the bulk of a string is a product of bosonic operators, unlike {bulk!r}")
    if len(first.weights) * len(last.weights) > _MAX_PRODUCTS:
        raise InputError(f"the two ends multiply out to over {_MAX_PRODUCTS} products")
    widths, dim = [part.matrices.shape[1] for part in parts], first.matrices.shape[-1]
    missing = {
        (slot + offset) * len(sites) + place: cause
        for part, offset in zip(parts, np.cumsum([0, *widths]).tolist(), strict=False)
        for (slot, place), cause in part.missing.items()
    }
    parities = np.array(
        [_padded(np.eye(s.dim) if s.parity is None else s.parity, dim) for s in sites]
    )
    inner, terms = middle.matrices[0].copy(), []
    inner[:1] *= middle.weights[0]
    for a, b in product(range(len(first.weights)), range(len(last.weights))):
        before = np.concatenate([first.matrices[a], inner])
        slots = np.concatenate(
            [before @ parities if last.fermionic[b] else before, last.matrices[b]]
        )
        operators = np.concatenate([slots.reshape(-1, dim, dim), np.eye(dim)[None]])
        weight = first.weights[a] * last.weights[b] * (first.fermionic[a] == last.fermionic[b])
        terms.append(
            Product(
                complex(weight),
                widths[0],
                widths[1],
                widths[2],
                len(sites),
                operators,
                factorised(operators),
                missing,
            )
        )
    hermitian = all(part.hermitian for part in parts) and not last.fermionic.any()
    return String(widths[0], widths[1], widths[2], hermitian, terms)


def _part(operators: Operators, sites: Sites) -> _Part:
    """The operators, read from each place in the pattern of sites where they exist."""
    found, failures = {}, {}
    for start in range(len(sites)):
        try:
            found[start] = placed(operators, sites, start)
        except MissingOperatorError as error:
            failures[start] = str(error)
    if not found:
        raise InputError(failures[0])
    (example, width), dim = next(iter(found.values())), max(site.dim for site in sites)
    matrices = np.zeros((len(example.weights), width, len(sites), dim, dim), complex)
    for start, (products, _) in found.items():
        for slot, site in enumerate(along(sites, start, width)):
            matrices[:, slot, (start + slot) % len(sites)] = _padded(
                products.on(slot, site.dim), dim
            )
    missing = {
        (slot, (start + slot) % len(sites)): cause
        for start, cause in failures.items()
        for slot in range(width)
    }
    hermitian = all(products.is_hermitian() for products, _ in found.values())
    return _Part(example.weights, matrices, example.fermionic, hermitian, missing)


def _padded(matrices: Array, dim: int) -> Array:
    padded = np.zeros((*matrices.shape[:-2], dim, dim), complex)
    padded[..., : matrices.shape[-1], : matrices.shape[-1]] = matrices
    return padded
