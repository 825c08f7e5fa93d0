"""Where the search for a level of an open chain begins."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.blocks.conversion import dense_state, embedded, product_state
from mpsqcnn.groundstate.blocks.layout import packed
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.blocks.states import OpenMPS
from mpsqcnn.groundstate.checks.images import distinct_images
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.groundstate.sectors import Sector
from mpsqcnn.groundstate.starts.block_renormalisation import RenormalisedBlock
from mpsqcnn.groundstate.starts.infinite import mixtures
from mpsqcnn.groundstate.starts.mean_field import local_minima, may_be_lowest, shaken
from mpsqcnn.groundstate.starts.wells import deepest_wells
from mpsqcnn.states.finite import FiniteMPS

_PATTERNS = 6
_IMAGES = 3
_ARRANGEMENTS = 3
_EVENNESS = 0.3  # a wholly even start could have a symmetry, and would keep it
_STIR = 0.1  # the share of each tensor that is made random, over the root of the length


class OpenStarts:
    """For each level in turn. With a `total`, the MPO has charges, and each start has that sum."""

    def __init__(
        self, problem: Problem, mpo: BlockMPO, length: int, total: Array | None = None
    ) -> None:
        self._problem, self._mpo, self._length, self._total = problem, mpo, length, total
        self._spaces: dict[bool, RenormalisedBlock] = {}

    def above(self, lower: Sequence[OpenMPS]) -> Iterator[OpenMPS]:
        problem, mpo = self._problem, self._mpo
        if self._total is not None:
            yield from arranged(problem, mpo, self._length, self._total)
        else:
            yield from self._patterns[: 2 if lower else None]
        known = [dense_state(level, mpo) for level in lower]
        if self._total is None:
            yield from self._fitting([self._space(len(lower)).lowest(known)])
        if lower:
            # No local update leads to the other broken branches.
            images = islice(distinct_images(known[0], problem.symmetries.near), _IMAGES)
            others = self._fitting([known[0].transformed(image.element) for image in images])
            yield from (_stirred(state, problem.rng) for state in (lower[0], *others))
            yield from deepest_wells(mpo, lower, problem.goal(mpo, problem.weakest), problem.rng)

    def _fitting(self, states: Sequence[FiniteMPS]) -> list[OpenMPS]:
        found = (embedded(state, self._mpo) for state in states)
        return [
            state
            for state in found
            if isinstance(state, OpenMPS)
            and (self._total is None or state.charge == packed(self._total))
        ]

    def _space(self, level: int) -> RenormalisedBlock:
        """Levels beyond those asked for get a new one, which may hold what the first has lost."""
        problem, last = self._problem, self._problem.settings.excitations
        if (level > last) not in self._spaces:
            block = RenormalisedBlock(problem.mpo, self._length, 2 + last, problem.rng)
            self._spaces[level > last] = block
        return self._spaces[level > last]

    @cached_property
    def _patterns(self) -> list[OpenMPS]:
        """Mean-field minima. The ends may prefer one translate, so each is tried."""
        problem, mpo = self._problem, self._problem.mpo
        minima = local_minima(mpo, problem.settings.cell, problem.weakest, problem.rng)
        minima.sort(key=lambda state: state.energy)
        patterns = [
            np.resize(np.roll(state.vectors, shift, 0), (self._length, mpo.dim))
            for state in minima
            if mpo.cell == self._length or may_be_lowest(state, minima[0].energy, self._mpo)
            for shift in range(0, len(state.vectors), mpo.cell)
        ]
        return [
            shaken(v, self._mpo, problem.weakest, False, problem.rng).state
            for v in patterns[:_PATTERNS]
        ]


def arranged(
    problem: Problem, mpo: BlockMPO, length: int, total: Array, count: int = _ARRANGEMENTS
) -> Iterator[OpenMPS]:
    """Product states with these total charges: nearly evenly spread, and at random."""
    sector = Sector(problem.mpo.pattern, tuple(mpo.levels), total / length)
    for number in range(count):
        if charges := sector.arrangement(length, problem.rng, 0.0 if number else _EVENNESS):
            yield product_state(mixtures(charges, mpo, problem.rng), mpo, is_ring=False)


def _stirred(state: OpenMPS, rng: np.random.Generator) -> OpenMPS:
    """A start for any excitation, anywhere."""
    tensors = []
    for tensor in state.truncated(8, 0).right:
        noise = rng.normal(size=len(tensor.data.view(float))).view(tensor.data.dtype)
        tensors.append(tensor.with_data(tensor.data + _STIR * noise / np.sqrt(len(state))))
    return OpenMPS(tensors)
