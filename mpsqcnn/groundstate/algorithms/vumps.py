"""VUMPS: the variational uniform MPS algorithm."""

from dataclasses import dataclass, replace
from math import inf, sqrt

from mpsqcnn._support.errors import whole_number
from mpsqcnn.groundstate.algorithms.base import ALIKE, GROWTH, Algorithm, Goal, Run, logger
from mpsqcnn.groundstate.algorithms.descent import relax
from mpsqcnn.groundstate.algorithms.dmrg import DMRG, FIRST_CHI
from mpsqcnn.groundstate.algorithms.expansion import Expansion, expanded
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.blocks.correlations import correlation_length
from mpsqcnn.groundstate.blocks.states import OpenMPS, UniformMPS
from mpsqcnn.groundstate.checks.variance import may_lack_states, variance
from mpsqcnn.groundstate.settings import MAX_SOLVER_CHI

_STAGE = 12  # iterations at a χ that is going to be raised
_FREE_CHI = 24  # below it, a state may seem critical only because it is on its way
_FAR = 10  # times its tolerance: a state this far from its minimum says little about it
_FAST = 1.5  # a bond that widens by more is not held back by what two sites cannot see
_RISEN = 2  # times the smallest Schmidt value
_WANDERING = 2  # stages in a row that end far from a minimum, and so show that the cell is wrong
_LOST = 0.2  # a gradient that shows the same at once
_SATURATED = 0.1  # the same as `_TRUNCATED`, for the last stage of a run that χ has cut short
_SPURIOUS = 10  # times the smallest Schmidt value: a modulation that truncation can cause
_TRUNCATED = 0.3  # of the amplitude that is cut off: a state need not settle more than it is good
_MOST_STAGES = 30  # a χ that has not come to rest by then is going up and down


@dataclass(frozen=True)
class VUMPS(Algorithm):
    """The variational uniform MPS algorithm (Zauner-Stauber et al., arXiv:1701.07035).

    It minimises the energy of an infinite MPS directly, and stops when the gradient is small.
    Between stages, a two-site update raises the bond dimension.

    - `chi`: as for `DMRG`.
    """

    chi: int | None = None
    needs_infinite_chain = True

    def __post_init__(self) -> None:
        if self.chi is not None:
            whole_number("chi", self.chi, 1, MAX_SOLVER_CHI)

    def improve[State: (UniformMPS, OpenMPS)](self, run: Run[State], goal: Goal) -> Outcome:
        assert isinstance(run.state, UniformMPS)
        return _grown(run, goal.up_to(self.chi))


def _grown(run: Run[UniformMPS], goal: Goal) -> Outcome:
    """Raise χ in stages, with the state loosely relaxed at each, and settle it at the last."""
    settled, wandering = relax(run, goal, _loose(run, goal), _STAGE), 0
    for _ in range(_MOST_STAGES):
        if run.sweeps >= goal.max_sweeps:
            break
        if widened := _widened(run, goal):
            # A longer cell that only shares out the truncation gives itself away by fading with it.
            run.shorten(goal.cell, min(ALIKE, _SPURIOUS * run.state.smallest_schmidt_value()))
            settled = relax(run, goal, _loose(run, goal), _STAGE)
            if _is_far(run, goal) and run.state.chi >= _FREE_CHI:
                settled = relax(run, goal, _FAR * _loose(run, goal), 2 * _STAGE) and settled
        if goal.rough and (not widened or run.chi >= goal.chi):
            break
        if widened and run.state.chi < _FREE_CHI and _is_far(run, goal):
            continue
        length = correlation_length(run.state)
        logger.info("χ %d: correlation length %.3g", run.state.chi, length)
        if length > goal.max_correlation_length:
            return Outcome.CRITICAL
        wandering = (wandering + 1) * (widened and _is_far(run, goal))
        # ξ would pass the limit at twice the χ, and to watch it do so can take many minutes.
        is_bound_to = 2 * length > goal.max_correlation_length and run.work(2 * run.state.chi) > 1
        if wandering and is_bound_to:
            return Outcome.CRITICAL
        if (wandering == _WANDERING or run.gradient > _LOST) and goal.max_sweeps == inf:
            return Outcome.CELL
        if not widened:
            # Near a transition the gap falls as 1/ξ, whatever the couplings are.
            fine = replace(goal, unit=goal.unit / max(length, 1))
            earlier = run.state.smallest_schmidt_value()
            cut_off = _SATURATED * sqrt(run.discarded) * (run.saturated and goal.max_sweeps == inf)
            settled = relax(run, fine, max(goal.svd_min, cut_off))
            # Settling can raise the Schmidt values, so that there is again room for more.
            risen = run.state.smallest_schmidt_value() > _RISEN * max(earlier, goal.svd_min)
            if run.saturated or not (settled and risen):
                break
    else:
        settled = False
    if not settled:
        return Outcome.OUT_OF_SWEEPS if run.sweeps >= goal.max_sweeps else Outcome.CELL
    return Outcome.CHI if run.saturated else Outcome.SETTLED


def _loose(run: Run[UniformMPS], goal: Goal) -> float:
    cut_off = max(sqrt(run.discarded), run.state.smallest_schmidt_value())
    return max(goal.svd_min, _TRUNCATED * cut_off)


def _is_far(run: Run[UniformMPS], goal: Goal) -> bool:
    return run.residual > _FAR * _loose(run, goal)


def _widened(run: Run[UniformMPS], goal: Goal) -> bool:
    """Give each bond the states that it should have, and say whether that was many more.

    Two sites at a time are enough for that, unless the state is still far from its minimum, or
    longer terms want states that no two sites see alone. Then iDMRG does it, with the mixer.
    """
    earlier, far = run.state.chi, _is_far(run, goal)
    chi, hidden = min(max(2 * earlier, FIRST_CHI), goal.chi), run.mpo.plain.reach > 2
    assert run.guess
    wider = expanded(run.state, run.mpo, run.guess, goal, chi)
    grows = wider.state.chi > GROWTH * earlier
    slow = not (wider.saturated or wider.state.chi >= _FAST * earlier or earlier == goal.chi)
    lacking = (
        hidden and slow and (run.stalled or grows or may_lack_states(run, variance(run), goal))
    )
    stalled, run.chi, run.stalled = run.stalled, max(run.chi, chi), False
    if far or lacking:
        found = searched(run, goal, chi)
        grows = found.state.chi > GROWTH * earlier
        if grows or far or (stalled and found.state.chi > earlier):
            wider = found
    run.state, run.discarded, run.saturated = wider
    return grows


def searched(run: Run[UniformMPS], goal: Goal, chi: int) -> Expansion:
    """Bonds from a short run of iDMRG, whose mixer finds the states that longer terms want."""
    search = replace(run, stalled=run.mpo.plain.reach > 2)
    DMRG().improve(search, replace(goal, chi=chi, rough=True))
    search.shorten(len(run.state), min(ALIKE, _SPURIOUS * _loose(search, goal)))
    run.sweeps = search.sweeps
    return Expansion(search.state, search.discarded, search.saturated)
