"""VUMPS: the variational uniform MPS algorithm."""

from dataclasses import dataclass, replace
from math import inf, sqrt

from mpsqcnn._support.errors import whole_number
from mpsqcnn.groundstate.algorithms.base import ALIKE, Algorithm, Goal, Run, State
from mpsqcnn.groundstate.algorithms.descent import relax
from mpsqcnn.groundstate.algorithms.dmrg import DMRG, FIRST_CHI
from mpsqcnn.groundstate.algorithms.expansion import Expansion, expanded
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.blocks.correlations import correlation_length
from mpsqcnn.groundstate.blocks.states import UniformMPS
from mpsqcnn.groundstate.checks.variance import may_lack_states, variance
from mpsqcnn.groundstate.settings import MAX_SOLVER_CHI

_STAGE = 12  # iterations at a χ that is going to be raised
_FREE_CHI = 32  # below it, a state may seem critical only because it is on its way
_GROWTH = 1.15  # a bond that widens by less than this has reached its size
_SPURIOUS = 10  # times the smallest Schmidt value: a modulation that truncation can cause
_TRUNCATED = (
    0.3  # of the amplitude that is cut off: a state need not settle further than it is good
)


@dataclass(frozen=True)
class VUMPS(Algorithm):
    """Minimises the energy of an infinite MPS in exact environments (arXiv:1701.07035).

    It stops on the norm of the gradient. Between stages, a two-site update picks the new states of
    each bond. `chi` is as for `DMRG`.
    """

    chi: int | None = None
    needs_infinite_chain = True

    def __post_init__(self) -> None:
        if self.chi is not None:
            whole_number("chi", self.chi, 1, MAX_SOLVER_CHI)

    def improve(self, run: Run[State], goal: Goal) -> Outcome:
        assert isinstance(run.state, UniformMPS)
        return _grown(run, goal.up_to(self.chi))  # type: ignore[arg-type]


def _grown(run: Run[UniformMPS], goal: Goal) -> Outcome:
    """Raise χ in stages, with the state loosely relaxed at each, and settle it at the last."""
    settled = relax(run, goal, _loose(run, goal), _STAGE)
    while run.sweeps < goal.max_sweeps:
        widened = _widened(run, goal, settled)
        if widened:
            # A longer cell that only shares out the truncation gives itself away by fading with it.
            run.shorten(goal.cell, min(ALIKE, _SPURIOUS * run.state.smallest_schmidt_value()))
            settled = relax(run, goal, _loose(run, goal), _STAGE)
        if goal.rough and (not widened or run.chi >= goal.chi):
            break
        if widened and run.state.chi < _FREE_CHI:
            continue
        length = correlation_length(run.state)
        if length > goal.max_correlation_length:
            return Outcome.CRITICAL
        if not widened:
            # Near a transition the gap falls as 1/ξ, whatever the couplings are.
            fine = replace(goal, unit=goal.unit / max(length, 1))
            cut_off = sqrt(run.discarded) / 10 if run.saturated and goal.max_sweeps == inf else 0
            earlier, settled = run.state.smallest_schmidt_value(), False
            settled = relax(run, fine, max(goal.svd_min, cut_off))
            if (
                not settled
                or run.state.smallest_schmidt_value() < 2 * max(earlier, goal.svd_min)
                or run.saturated
            ):
                break
    if not settled:
        return Outcome.OUT_OF_SWEEPS if run.sweeps >= goal.max_sweeps else Outcome.CELL
    return Outcome.CHI if run.saturated else Outcome.SETTLED


def _loose(run: Run[UniformMPS], goal: Goal) -> float:
    return max(
        goal.svd_min, _TRUNCATED * max(sqrt(run.discarded), run.state.smallest_schmidt_value())
    )


def _widened(run: Run[UniformMPS], goal: Goal, settled: bool) -> bool:
    """Give each bond the states that it should have, and say whether that was many more.

    Two sites at a time are enough for that, unless the state is still far from its minimum, or
    longer terms want states that no two sites see alone. Then iDMRG does it, with the mixer.
    """
    earlier = run.state.chi
    chi = min(max(2 * earlier, FIRST_CHI), goal.chi)
    far = not settled and run.residual > 10 * _loose(run, goal)
    hidden = run.mpo.plain.reach > 2 and earlier < goal.chi
    assert run.guess
    wider = expanded(run.state, run.mpo, run.guess, goal, chi)
    grows = wider.state.chi > _GROWTH * earlier
    if hidden and not (wider.saturated or wider.state.chi >= 1.5 * earlier):
        far |= run.stalled or grows or may_lack_states(run, variance(run), goal)
    run.chi, run.stalled = max(run.chi, chi), False
    if far:
        search = replace(run, stalled=hidden)
        DMRG().improve(search, replace(goal, chi=chi, rough=True))
        search.shorten(len(run.state))
        run.sweeps, grows = search.sweeps, search.state.chi > _GROWTH * earlier
        if grows or not settled:
            wider = Expansion(search.state, search.discarded, search.saturated)
    run.state, run.discarded, run.saturated = wider
    return grows
