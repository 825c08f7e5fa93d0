"""One state followed through a family of Hamiltonians at fixed χ, whether or not it is lowest."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from math import sqrt

from mpsqcnn.groundstate.algorithms.base import Run
from mpsqcnn.groundstate.algorithms.expansion import expanded
from mpsqcnn.groundstate.blocks.conversion import approximate_state, dense_state
from mpsqcnn.groundstate.blocks.correlations import correlation_length
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.checks.variance import variance
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.groundstate.rivals import UniformRun
from mpsqcnn.groundstate.series import settle, widen
from mpsqcnn.groundstate.starts.infinite import run_from
from mpsqcnn.groundstate.symmetrising import cyclic_options
from mpsqcnn.states.infinite import InfiniteMPS

_MOST_WIDENINGS = 4  # each at least doubles a bond that has use for it
_FAR_LEVEL = 4  # in units of the scale: a state that only longer terms reach
_RESOLVED = 3e-3  # truncation's energy times ξ²; a critical state's is ten times that or more
_CLOSE = 1e-8  # a weight that makes the first environments good enough to compare energies in
_STILL = 1e-3  # of the weakest coupling: a gradient that only the last Schmidt states leave
_FULL = 0.85  # of χ: a bond stops short of it by the size of a multiplet


class Followed:
    """A local minimum of the energy at one χ. Energies are per site, in H's own units.

    `is_settled` is false if the iteration found no minimum.
    """

    def __init__(self, run: UniformRun, problem: Problem, is_settled: bool = True) -> None:
        self.run, self.problem, self.is_settled = run, problem, is_settled

    @cached_property
    def energy(self) -> float:
        plain = self.run.mpo.plain
        return self.run.energy * plain.scale + plain.mean_offset(len(self.run.state))

    @cached_property
    def energy_error(self) -> float:
        """What a larger χ would gain: the coupling to the missing states, times their amplitude."""
        run, goal = self.run, self.problem.goal(self.run.mpo, self.problem.weakest)
        discarded = expanded(run.state, run.mpo, run.environments, goal, self.chi).discarded
        one, two, more = variance(run)
        return (sqrt((two + more) * discarded) + one + more / _FAR_LEVEL) * run.mpo.plain.scale

    @property
    def is_resolved(self) -> bool:
        """Whether its correlation length is set by a gap, and not by χ."""
        unit = self.problem.mpo.scale * self.problem.weakest
        return self.energy_error * max(self.correlation_length, 1) ** 2 < _RESOLVED * unit

    @cached_property
    def entropy(self) -> float:
        return self.run.state.mean_entropy()

    @property
    def correlation_length(self) -> float:
        return correlation_length(self.run.state)

    @property
    def chi(self) -> int:
        return self.run.state.chi

    @cached_property
    def state(self) -> InfiniteMPS:
        return approximate_state(self.run.state, self.run.mpo)

    def under(self, problem: Problem) -> Followed:
        """The same tensors, with another Hamiltonian."""
        mpo = problem.symmetries.like(self.run.mpo)
        if mpo and len(self.run.state) % mpo.cell == 0:
            return Followed(
                Run(mpo, self.run.state, discarded=_CLOSE, is_stiff=self.run.is_stiff), problem
            )
        plain = run_from(dense_state(self.run.state, self.run.mpo).branches[0], [problem.plain])
        assert plain
        return Followed(replace(plain, discarded=_CLOSE), problem)

    def moved(self, problem: Problem, chi: int) -> Followed:
        """The minimum that it slides into under another Hamiltonian, and at another χ."""
        run, length = self.under(problem).run, self.correlation_length
        if run.state.chi > chi:
            run.state = run.state.truncated(chi, 0)
        is_settled = settle(run, problem, length)
        for _ in range(_MOST_WIDENINGS):
            if (earlier := run.state.chi) > _FULL * chi or run.guess is None:
                break
            widen(run, problem, length, chi)
            is_settled = settle(run, problem, length)
            if run.state.chi <= earlier:
                break
        return Followed(run, problem, is_settled or run.gradient < _STILL * problem.weakest)


def embeddings(state: InfiniteMPS, problem: Problem) -> Iterator[Followed]:
    """The state under each set of symmetries that can be imposed on it, the cheapest first."""
    symmetries = problem.symmetries

    def charged() -> Iterator[list[BlockMPO]]:
        if count := symmetries.charge_count:
            yield [
                mpo.at_density(mpo.charges_of(whole).round().astype(int), whole.cell)
                for mpo in symmetries.with_charges(count)
                for whole in [state.with_cell(mpo.cell)]
            ]
        if not problem.sector:
            yield from cyclic_options(state, problem)
            yield from ([mpo] for mpo in symmetries.with_charges(0))

    for mpos in chain(charged(), [[problem.plain]]):
        if run := run_from(state, mpos):
            run.shorten(problem.settings.cell, problem.settings.svd_min**0.5)
            yield Followed(run, problem)
