"""States of an infinite chain."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import inf, lcm
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from mpsqcnn._support.arrays import frozen
from mpsqcnn._support.errors import real_number, whole_number
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.sites import GivenSites, Sites, along, cyclic_pattern, kind_period
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.canonical import Branch, canonical_branches, subleading
from mpsqcnn.states.mps import MAX_LENGTH, MPS, checked_chain, checked_sites, shift_mismatch
from mpsqcnn.states.rounding import rounding_error
from mpsqcnn.states.transfer import mirrored

CRITICAL = 0.02  # a `criticality` at which even a symmetric state may be on either side
ROUGHLY = 1e-2  # a tolerance for eigenvalues whose size is all that matters
_ROUNDING = 1e-13
_TAIL = 1e-3  # a Schmidt weight below this is taken as the sign of a truncated state
_USUAL_ERROR = 1e-8  # of tensors that some program has computed
_SHORT = 6  # sites: no state with a shorter ξ is taken for a critical one


class InfiniteMPS(MPS):
    """A matrix product state … A B A B … of the infinite chain. It is put into canonical form.

    - `tensors`: one (left, physical, right) array for each site of the unit cell, in any gauge and
      norm. Non-injective ones, such as GHZ's, give a cat state with equal weight on each of its
      `branches`.
    - `accuracy`: the infidelity per site between these tensors and the state that they stand for: 0
      for exact tensors, and 1 if nothing can be concluded from them. By default it is estimated
      from the smallest Schmidt value and the digits of the entries.
    - `sites`: their kinds, as for `Hamiltonian`; by default, spins.

    The attribute `tensors` is right-canonical. Bond i is on the left of site i. Where a method's
    `start` or `bond` is left out, it is 0.

    >>> ghz = InfiniteMPS([[[[1, 0], [0, 0]], [[0, 0], [0, 1]]]])
    >>> len(ghz.branches), round(ghz.entropy(), 6)
    (2, 0.693147)
    """

    def __init__(
        self,
        tensors: Iterable[ArrayLike],
        accuracy: float | None = None,
        sites: GivenSites | None = None,
    ) -> None:
        if accuracy is not None:
            accuracy = real_number("accuracy", accuracy, 0, 1)
        chain = checked_chain(tensors, ring=True)
        named = checked_sites(sites, chain, ring=True)
        self._assemble(canonical_branches(chain), accuracy, named)
        if accuracy is None and (error := rounding_error(chain, self.canonical)):
            self.stated_accuracy: float | None = min(max(error, self._estimated_accuracy()), 1.0)

    @classmethod
    def from_branches(
        cls,
        branches: Sequence[Branch],
        accuracy: float | None = None,
        sites: GivenSites = "spin",
        parent: MPO | None = None,
    ) -> Self:
        # Skips the canonicalisation, for tensors that have been through it.
        state = cls.__new__(cls)
        state._assemble(branches, accuracy, checked_sites(sites, branches[0].tensors, ring=True))
        state.parent = parent
        return state

    def _assemble(self, branches: Sequence[Branch], accuracy: float | None, named: Sites) -> None:
        self.canonical = tuple(branches)
        self.stated_accuracy = accuracy
        self.sites = along(named, 0, len(branches[0].tensors))
        self._lengths: dict[float, float] = {}
        sites = range(len(branches[0].tensors))
        values = [np.concatenate([branch.schmidt[site] for branch in branches]) for site in sites]
        orders = [np.argsort(-bond, kind="stable") for bond in values]
        tensors = []
        for site in sites:
            blocks = zip(*(branch.tensors[site].swapaxes(0, 1) for branch in branches), strict=True)
            tensor = np.stack([block_diag(*matrices) for matrices in blocks], axis=1)
            tensors.append(frozen(tensor[orders[site]][:, :, orders[(site + 1) % len(sites)]]))
        self.tensors = tuple(tensors)
        self._schmidt = tuple(
            frozen(bond[order] / np.sqrt(len(branches)))
            for bond, order in zip(values, orders, strict=True)
        )

    @property
    def cell(self) -> int:
        """The number of sites in the unit cell."""
        return len(self.tensors)

    @cached_property
    def pattern(self) -> Sites:
        return cyclic_pattern(self.sites)

    @cached_property
    def branches(self) -> tuple[InfiniteMPS, ...]:
        """The injective states in a cat state, or else this state alone."""
        if len(self.canonical) == 1:
            return (self,)
        return tuple(
            self.from_branches([b], self.stated_accuracy, self.sites, self.parent)
            for b in self.canonical
        )

    @cached_property
    def accuracy(self) -> float:
        """The infidelity per site: as it was given, or else an estimate."""
        if self.stated_accuracy is not None:
            return max(self.stated_accuracy, _ROUNDING)
        return self._estimated_accuracy()

    def _estimated_accuracy(self) -> float:
        smallest = min(float(values[-1]) ** 2 for values in self._schmidt)
        if smallest > _TAIL:
            return _ROUNDING if self.canonical[0].tensors[0].size == self.dim else _USUAL_ERROR
        if smallest * self.chi > _TAIL / 10:
            return _TAIL / 10
        length = max(1.0, *(branch.correlation_length(ROUGHLY) for branch in self.branches))
        return min(max(smallest * self.chi, _USUAL_ERROR * length**2), _TAIL / 10)

    @cached_property
    def criticality(self) -> float:
        # ξ times the smallest Schmidt value, for truncated tensors that no solver vouches for. It
        # falls quickly with χ in a gapped chain, and stays at 0.005 to 0.1 in a critical one.
        smallest = max(float(values[-1]) for values in self._schmidt)
        if self.stated_accuracy is not None or smallest**2 > _TAIL or len(self.canonical) > 1:
            return 0.0
        length = self.correlation_length(ROUGHLY)
        return smallest * length * (length > _SHORT)

    def locate(self, sites: int, start: int | None = None) -> int:
        return 0 if start is None else whole_number("a site", start, -MAX_LENGTH, MAX_LENGTH)

    def correlation_length(self, tolerance: float = 1e-8) -> float:
        """The correlation length ξ of these tensors, in sites. It is infinite for a cat state.

        It comes from the transfer matrix's second eigenvalue, which is found to a relative
        `tolerance`. A loose one can be far quicker.
        """
        if len(self.canonical) > 1:
            return inf
        if tolerance not in self._lengths:
            second = abs(subleading(self.canonical[0], tolerance=tolerance)[0][0])
            self._lengths[tolerance] = self._length_from(second)
        return self._lengths[tolerance]

    def _length_from(self, eigenvalue: float) -> float:
        return float(self.cell / max(-np.log(eigenvalue), 1e-12)) if eigenvalue > 1e-14 else 0.0

    def period(self) -> int:
        """The shortest translation that leaves the state as it is, within its accuracy."""
        return self._period

    @cached_property
    def _period(self) -> int:
        views = self.local_views(4 if self.dim == 2 else 2, range(self.cell))
        views, step = np.concatenate([views, views]), kind_period(self.pattern)
        tolerance = min(30 * np.sqrt(self.accuracy), 0.01)
        return next(
            shift
            for shift in range(step, self.cell + 1, step)
            if self.cell % shift == 0 and shift_mismatch(views, shift).max() <= tolerance
        )

    def translated(self, sites: int) -> InfiniteMPS:
        """The same state, with site `sites` as its site 0."""
        return self._rebuilt(range(sites, sites + self.cell)) if sites % self.cell else self

    def reflected(self) -> InfiniteMPS:
        """The same state, read from right to left about bond 0."""
        branches = [
            Branch(mirrored(b.left_tensors), [b.schmidt_values(-k) for k in range(self.cell)])
            for b in self.branches
        ]
        return self.from_branches(branches, self.stated_accuracy, self.sites[::-1])

    def cut(self, chi: int) -> InfiniteMPS:
        # As `truncated`, but canonical only up to the weight that is lost, which makes it free.
        if self.chi <= chi or len(self.canonical) > 1:
            return self
        branch = Branch([t[:chi, :, :chi] for t in self.tensors], [s[:chi] for s in self._schmidt])
        return self.from_branches([branch], self.accuracy, self.sites)

    def truncated(self, chi: int) -> InfiniteMPS:
        """One branch of the state, with only the `chi` largest Schmidt values of each bond."""
        if self.chi <= whole_number("chi", chi, 1, MAX_LENGTH):
            return self.branches[0]
        return InfiniteMPS(self.branches[0].cut(chi).tensors, None, self.sites).branches[0]

    def with_accuracy(self, accuracy: float) -> InfiniteMPS:
        """The same state, with `accuracy` as its stated infidelity per site."""
        return self.from_branches(self.canonical, min(accuracy, 1.0), self.sites, self.parent)

    def with_cell(self, multiple_of: int) -> InfiniteMPS:
        """The same state, on the shortest cell that holds whole periods of `multiple_of` sites."""
        cell = lcm(self.cell, multiple_of)
        return self if cell == self.cell else self._rebuilt(range(cell))

    def transformed(self, element: Element) -> InfiniteMPS:
        images = [
            Branch([element.on_tensor(t, site) for site, t in enumerate(tensors)], schmidt)
            for tensors, schmidt in self.with_cell(len(element.matrices)).canonical
        ]
        return self.from_branches(images, self.stated_accuracy, self.sites)

    def _rebuilt(self, sites: range) -> InfiniteMPS:
        branches = [
            Branch(*([part[site % self.cell] for site in sites] for part in branch))
            for branch in self.canonical
        ]
        named, parent = (
            along(self.sites, sites.start, self.cell),
            self.parent and self.parent.shifted(sites.start),
        )
        return self.from_branches(branches, self.stated_accuracy, named, parent)

    def __repr__(self) -> str:
        return f"<InfiniteMPS: cell {self.cell}, {self.described_sites()}, χ {self.chi}>"
