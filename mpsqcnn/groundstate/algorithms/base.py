"""What every algorithm is given, what it changes, and how algorithms chain."""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from math import inf
from typing import Self

from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.blocks.environments import Environments, environments
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.blocks.states import OpenMPS, UniformMPS

WEAK = 0.03  # of the strongest coupling: a weaker one may set the gap, and so the tolerances
GROWTH = 1.15  # a bond that widens by less than this has reached its size
ALIKE = 0.02  # in a local density matrix: two rough states that are on their way to the same one
_DENSE_WORK = 128**3  # χ³ for each real number in a cell, where no U(1) makes a large χ cheap
_TAIL_WORK = 16  # the same, for the linear solves of a long-range coupling
logger = logging.getLogger("mpsqcnn.solver")


@dataclass(frozen=True)
class Goal:
    """When an algorithm may stop.

    - `chi`, `svd_min`: it raises χ up to the first, until what it discards is below the second.
    - `unit`: the weakest coupling or gap that matters, in units of H's scale. A gradient of
      `svd_min` times this moves the state by no more than truncation does.
    - `cell`: that of an infinite chain, if it must not be shortened.
    - `rough`: it need only show where the state is going, since more is to follow.
    """

    chi: int
    svd_min: float
    unit: float = 1.0
    max_sweeps: float = inf
    max_correlation_length: float = inf
    cell: int | None = None
    rough: bool = False

    def up_to(self, chi: int | None) -> Self:
        return self if chi is None or chi >= self.chi else replace(self, chi=chi, rough=True)


@dataclass(eq=False)
class Run[State: (UniformMPS, OpenMPS)]:
    """One start, as far as it has come. Energies are per site, in units of H's scale.

    - `avoided`: lower levels of an open chain.
    - `chi`: the highest limit on χ that it has been run under.
    - `discarded`, `saturated`: the weight that truncation loses, and whether χ is the cause.
    - `gradient`, `residual`: the norm of the last one, and how far the state was still to move.
    - `gain`: in energy, by the last sweep of an open chain.
    - `penalty`: what its overlap with the avoided levels costs.
    - `stalled`: a check has found that longer terms want states which no bond holds.
    - `is_stiff`: a term is so strong that any misfit of A_C and C costs more than a step gains.
    """

    mpo: BlockMPO
    state: State
    avoided: tuple[OpenMPS, ...] = ()
    chi: int = 0
    sweeps: int = 0
    discarded: float = 0.0
    saturated: bool = False
    gradient: float = 1.0
    residual: float = 1.0
    gain: float = 0.0
    penalty: float = 0.0
    stalled: bool = False
    is_stiff: bool = False
    guess: Environments | None = None
    _measured: State | None = field(default=None, repr=False)

    @property
    def environments(self) -> Environments:
        """The exact ones of the current state."""
        if self.guess is None or self._measured is not self.state:
            self.guess = environments(self.state, self.mpo, guess=self.guess)
            self._measured = self.state
        return self.guess

    @property
    def energy(self) -> float:
        return self.environments.energy

    def work(self, chi: int) -> float:
        """That of one iteration of an infinite chain at this χ. From 1 on it takes seconds."""
        work = len(self.state) * (1 if self.mpo.is_real else 3) / (self.mpo.order or 1) ** 2
        work = work * (not self.mpo.has_u1) + _TAIL_WORK * self.mpo.plain.has_tails
        return work * chi**3 / _DENSE_WORK

    def shorten(self, cell: int | None, tolerance: float = ALIKE) -> None:
        """Move to the shortest multiple of `cell`, or of H's, that the state repeats in."""
        state, step = self.state, cell or self.mpo.cell
        if not isinstance(state, UniformMPS) or len(state) <= step:
            return
        period = state.period(step, tolerance)
        if shorter := period < len(state) and state.shortened(period):
            # Its last Schmidt states may not have repeated, which only the energy shows.
            found = environments(shorter, self.mpo)
            if found.energy + abs(found.mismatch) < self.energy + tolerance**2:
                self.state = self._measured = shorter
                self.guess = found

    def count_sweep(self, algorithm: str, chi: int, energy: float, **figures: float) -> None:
        self.sweeps += 1
        if logger.isEnabledFor(logging.INFO):
            plain = self.mpo.plain
            energy = energy * plain.scale + plain.mean_offset(len(self.state))
            details = "".join(f", {name} {value:.1e}" for name, value in figures.items())
            logger.info("%s %d: χ %d, energy %.12g%s", algorithm, self.sweeps, chi, energy, details)


class Algorithm(ABC):
    """The base class of `DMRG`, `VUMPS` and `TeNPyDMRG`: a way to lower a state's energy.

    Pass one to `ground_state` as its `algorithm`. `first & second` runs one and then the other.
    """

    needs_infinite_chain = False

    @abstractmethod
    def improve[State: (UniformMPS, OpenMPS)](self, run: Run[State], goal: Goal) -> Outcome:
        # Carries the run towards the goal, in place.
        ...

    def __and__(self, other: Algorithm) -> Algorithm:
        return Chain((*_stages(self), *_stages(other)))


@dataclass(frozen=True)
class Chain(Algorithm):
    stages: tuple[Algorithm, ...]

    @property
    def needs_infinite_chain(self) -> bool:  # type: ignore[override]
        return any(stage.needs_infinite_chain for stage in self.stages)

    def improve[State: (UniformMPS, OpenMPS)](self, run: Run[State], goal: Goal) -> Outcome:
        for stage in self.stages:
            outcome = stage.improve(run, goal)
        return outcome

    def __repr__(self) -> str:
        return " & ".join(map(repr, self.stages))


def _stages(algorithm: Algorithm) -> tuple[Algorithm, ...]:
    return algorithm.stages if isinstance(algorithm, Chain) else (algorithm,)
