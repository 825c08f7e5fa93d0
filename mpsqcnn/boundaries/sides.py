"""Which of two phases a state of small χ belongs to, however close to their transition it is."""

from collections.abc import Sequence
from functools import cached_property
from math import lcm

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.boundaries.path import Path
from mpsqcnn.phases.breaking import Stabiliser
from mpsqcnn.phases.gapped import narrowed
from mpsqcnn.phases.operations import Operations
from mpsqcnn.phases.projective import bond_invariants
from mpsqcnn.states.infinite import InfiniteMPS

_ORDER = 4e-3  # in a density matrix: more than a cut multiplet or an unfinished run leaves
_SAME_ROOT = 0.35  # two invariants further apart than this are different roots of unity
_CHI = 10, 20  # the Schmidt values beyond these take no part in an invariant


class Signature:
    """The operations that a state keeps, and their projective class."""

    def __init__(self, state: InfiniteMPS, group: Operations) -> None:
        self.state, self._group = state, group
        self._shifts = [not motion.reflected for motion in group.motions]
        self.views = group.views(state, 2)
        stabiliser = Stabiliser(state, group, _ORDER)
        self.kept = stabiliser.local_symmetries
        self.is_continuous_broken = stabiliser.is_continuous_broken

    @cached_property
    def _invariants(self) -> Array:
        """None where a translation is broken, since they then differ from bond to bond."""
        if self.is_continuous_broken or not self.kept[self._shifts].any(axis=1).all():
            return np.zeros(0)
        stabiliser = Stabiliser(narrowed(self.state, _CHI).with_accuracy(1), self._group, _ORDER)
        stabiliser.local_symmetries = self.kept
        return np.array([invariant.measured for invariant in bond_invariants(stabiliser)])

    def matches(self, other: Signature) -> bool:
        if self.is_continuous_broken or other.is_continuous_broken:
            return self.is_continuous_broken == other.is_continuous_broken
        if not np.array_equal(self.kept, other.kept):
            return False
        own, theirs = self._invariants, other._invariants
        return own.shape == theirs.shape and bool((abs(own - theirs) < _SAME_ROOT).all())

    def is_conjugate(self, other: Signature) -> bool:
        """Whether it keeps as many operations of each kind but other ones, as an image would."""
        own, theirs = (
            [*each.kept[self._shifts].sum(axis=1), each.kept.sum()] for each in (self, other)
        )
        return own == theirs and not np.array_equal(self.kept, other.kept)

    def distance(self, other: Signature) -> float:
        return self._group.distance(self.views, other.views)


class Sides:
    """Side 0 is the phase at the start of a path, and side 1 that at its end.

    A gapless state of small χ may break anything, so there side 1 is all that side 0 is not.
    """

    def __init__(
        self, path: Path, first: InfiniteMPS, last: InfiniteMPS, is_last_gapless: bool = False
    ) -> None:
        cell = lcm(first.cell, last.cell, 2)
        self._group = Operations(path.generic.exact, cell, path.group)
        self.ends = self.signature(first), self.signature(last)
        self.are_alike = self.ends[0].matches(self.ends[1])
        self.is_last_gapless = is_last_gapless

    def signature(self, state: InfiniteMPS) -> Signature:
        return Signature(state, self._group)

    def side(self, found: Signature, nearest: Sequence[Signature]) -> int | None:
        """None for a third phase. Where symmetry cannot tell, the `nearest` known states do."""
        for test in Signature.matches, Signature.is_conjugate:
            first, last = (test(found, end) for end in self.ends)
            if first and self.are_alike:
                return int(found.distance(nearest[1]) < found.distance(nearest[0]))
            if first != last:
                return int(last)
        return 1 if self.is_last_gapless else None
