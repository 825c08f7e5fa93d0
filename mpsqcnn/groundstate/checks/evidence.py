"""What the checks know of a run on an infinite chain. Each part is computed on demand."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from mpsqcnn.groundstate.algorithms.base import Goal, Run
from mpsqcnn.groundstate.algorithms.descent import relax
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.blocks.conversion import approximate_state, dense_state
from mpsqcnn.groundstate.blocks.correlations import correlation_length
from mpsqcnn.groundstate.blocks.states import UniformMPS
from mpsqcnn.groundstate.checks.images import Image, distinct_images
from mpsqcnn.groundstate.checks.variance import Variance, variance
from mpsqcnn.groundstate.excitations.background import Background, energy_of, sides
from mpsqcnn.groundstate.excitations.bands import band_minimum, largest_chi
from mpsqcnn.groundstate.excitations.quasiparticles import lowest_level
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.states.infinite import InfiniteMPS

DEGENERATE = 1e-11  # per site, in units of the scale: two images that only rounding tells apart
_MOST_IMAGES = 24  # more come only from a continuous group
_MOST_PARTNERS = 3
_GLANCE, _LOOK, _STARE = 4, 8, 24  # the χ of ever better copies of the state
_COPY_TOLERANCE, _COPY_ITERATIONS = 1e-3, 15  # a copy is a minimum to well within its truncation
_LEVEL_TOLERANCE = 0.1  # of the error of the look before
_NO_GAP = 1e-4  # an error this small leaves no doubt that a level at zero is one
_LEAST_ERROR = 1e-8  # where the gap closes, a state is held only by higher orders, and stops short


class Gap(NamedTuple):
    """The lowest excitation, roughly, and the momentum across the cell at which it has that."""

    value: float
    error: float
    momentum: float

    @property
    def is_open(self) -> bool:
        return self.value > self.error

    @property
    def is_closed(self) -> bool:
        return abs(self.value) <= self.error < _NO_GAP


class Evidence:
    def __init__(
        self, problem: Problem, run: Run[UniformMPS], goal: Goal, outcome: Outcome
    ) -> None:
        self.energy = run.energy
        self.problem, self.run, self.goal, self.outcome = problem, replace(run), goal, outcome

    @cached_property
    def state(self) -> InfiniteMPS:
        """Canonical only as far as the run has converged."""
        return approximate_state(self.run.state, self.run.mpo)

    @cached_property
    def variance(self) -> Variance:
        return variance(self.run)

    @cached_property
    def correlation_length(self) -> float:
        return correlation_length(self.run.state)

    @cached_property
    def images(self) -> list[tuple[float, Image]]:
        """Each different image, after the energy by which it is higher."""
        found = islice(distinct_images(self.state, self.problem.symmetries.near), _MOST_IMAGES)
        sector, plain, own = self.problem.sector, self.problem.plain, self.glance
        return [
            (energy_of(image.of(own.state), plain) - own.energy, image)
            for image in found
            if sector is None or sector.holds(image.of(self.state))
        ]

    def is_above(self, image: Image) -> bool:
        """Whether an image is lower even than a copy of the state that is hardly truncated."""
        own = self._copy(_STARE, relaxed=True)
        return energy_of(image.of(own.state), self.problem.plain) < own.energy - DEGENERATE

    @cached_property
    def local_gap(self) -> Gap:
        """A glance at the quasiparticles alone."""
        error = self._error(self.glance)
        energy, momentum = band_minimum(self.glance, self.glance, error)
        return Gap(energy, error, momentum)

    @cached_property
    def rough_gap(self) -> Gap:
        return self._lowest_band(self.glance)[0]

    @cached_property
    def gap(self) -> Gap:
        """The lowest quasiparticle or pair of domain walls, as closely as its sign requires."""
        for gap in self.gaps():
            if gap.is_open:
                break
        return gap

    def gaps(self, precision: float = 0.0) -> Iterator[Gap]:
        """The same from ever better copies of the state, of which the last stops at `precision`."""
        chi = self.state.chi
        yield self.rough_gap
        if chi <= self.glance.state.chi:
            return
        copy = self._copy(min(_LOOK, largest_chi(self.state)), relaxed=True)
        gap, image, momenta = self._lowest_band(copy)
        yield gap
        if chi <= copy.state.chi:
            return
        copy, tolerance = (
            self._copy(_STARE, relaxed=True),
            max(_LEVEL_TOLERANCE * gap.error, precision),
        )
        levels = map(
            lowest_level,
            *zip(*sides(copy, image, self.problem.plain), strict=True),
            momenta,
            [tolerance] * 2,
            strict=False,
        )
        yield Gap(sum(levels), self._error(copy) + tolerance, gap.momentum)

    @cached_property
    def glance(self) -> Background:
        return self._copy(min(_GLANCE, largest_chi(self.state)), relaxed=False)

    def _copy(self, chi: int, relaxed: bool) -> Background:
        """The state with fewer Schmidt values, and back at a minimum if `relaxed`."""
        run = Run(self.run.mpo, self.run.state.truncated(chi, 0), discarded=1.0)
        if relaxed and run.state.chi < self.state.chi:
            relax(run, replace(self.goal, max_sweeps=inf), _COPY_TOLERANCE, _COPY_ITERATIONS)
        state = dense_state(run.state, run.mpo)
        return Background(state.branches[0], self.problem.plain)

    def _lowest_band(self, copy: Background) -> tuple[Gap, Image | None, list[float]]:
        partners = [image for excess, image in self.images if abs(excess) < DEGENERATE]
        bands, error = [], self._error(copy)
        for image in None, *partners[:_MOST_PARTNERS]:
            minima = [
                band_minimum(left, right, error)
                for left, right in sides(copy, image, self.problem.plain)
            ]
            energies, momenta = zip(*minima, strict=True)
            bands.append((Gap(sum(energies), error, sum(momenta)), image, list(momenta)))
        return min(bands, key=lambda band: band[0].value)

    def _error(self, copy: Background) -> float:
        """States of amplitude a and energy Ω that are missing cost a²Ω, and move a level by aΩ."""
        kept = [len(tensor) for tensor in copy.state.tensors]
        tails = (self.state.schmidt_values(bond)[size:] for bond, size in enumerate(kept))
        amplitude = max(float(np.linalg.norm(tail)) for tail in tails)
        cut = abs(copy.energy - self.run.energy) / amplitude if amplitude else 0.0
        one, *beyond = self.variance
        return (
            _LEAST_ERROR
            + cut
            + sqrt(one)
            + min(sqrt(sum(beyond)), sum(beyond) / self.goal.unit**1.5)
        )
