"""The ground state of an open chain, and its lowest excitations."""

from collections.abc import Iterable
from dataclasses import replace
from heapq import nsmallest

import numpy as np

from mpsqcnn.groundstate.algorithms.base import GROWTH, Run, logger
from mpsqcnn.groundstate.algorithms.dmrg import DMRG, FIRST_CHI
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.blocks.conversion import dense_state, embedded
from mpsqcnn.groundstate.blocks.states import OpenMPS
from mpsqcnn.groundstate.checks.variance import is_explained, may_lack_states, promise, variance
from mpsqcnn.groundstate.finite_sector import OpenRun, charged_start, symmetric_rivals
from mpsqcnn.groundstate.levels import Level, separated
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.groundstate.result import GroundState
from mpsqcnn.groundstate.starts.finite import OpenStarts
from mpsqcnn.groundstate.symmetries import PLAIN_CHI
from mpsqcnn.states.finite import FiniteMPS

_SEARCHES = 4  # for states that longer terms want; each may double χ
_GUARDS = 4  # levels beyond those that are asked for, to get clear of a close group
_SWEEPS_TO_COME = 3  # each of which may gain as much as the last
_TWIN = 1e-4  # of a sweep's gain: two starts that end this close are images of each other
_CLOSE = 3e-3  # in units of the weakest coupling: levels that sweeps alone leave mixed


def solve_finite(
    problem: Problem, length: int, initial: FiniteMPS | None
) -> GroundState[FiniteMPS]:
    """Each level is the lowest state orthogonal to those before it."""
    mpo, total, count = problem.plain, None, 1 + problem.settings.excitations
    if problem.sector:
        mpo = problem.symmetries.with_charges(len(problem.sector.mean))[0]
        total = (length * problem.sector.mean).round().astype(int)
    starts, runs, outcomes = (
        OpenStarts(problem, mpo, length, total),
        list[OpenRun](),
        list[Outcome](),
    )
    given = [state for state in [initial and embedded(initial, mpo)] if isinstance(state, OpenMPS)]
    if given and initial and count == 1 and charged_start(initial, problem):
        given = [given[0].truncated(PLAIN_CHI, 0)]  # it is finished with its charges
    while len(runs) < count + _GUARDS * (count > 1):
        lower = tuple(run.state for run in runs)
        candidates = (Run(mpo, state, lower) for state in starts.above(lower))
        run = _screened(problem, candidates, [] if runs else given)
        if len(runs) >= count:
            # A level just above the last one may be mixed into it, or may even lie below it.
            highest = sorted(each.energy for each in runs)[count - 1]
            if (bound := _lower_bound(run, problem)) > highest + _CLOSE * problem.weakest / length:
                return _result(problem, runs, outcomes[:count], bound)
        rivals = symmetric_rivals(run, problem, initial) if count == 1 else []
        finished = [(_finished(rival, problem), rival) for rival in rivals]
        if not finished or min(rival.energy for rival in rivals) > run.energy:
            finished = [(_finished(run, problem), run)]
        outcome, run = min(finished, key=lambda pair: pair[1].energy)
        runs.append(run)
        outcomes.append(outcome)
    return _result(problem, runs, outcomes[:count], -np.inf)


def _screened(problem: Problem, starts: Iterable[OpenRun], given: list[OpenMPS]) -> OpenRun:
    """A sweep or two at small χ from each start, and more from the two best."""

    def swept(run: OpenRun, chi: int) -> OpenRun:
        DMRG(chi).improve(run, replace(problem.goal(run.mpo, problem.weakest), rough=True))
        return run

    first = (swept(run, FIRST_CHI) for run in starts)
    leader, *others = nsmallest(2, first, _penalised)
    others = [run for run in others if _penalised(run) - _penalised(leader) > _TWIN * leader.gain]
    best = [swept(run, PLAIN_CHI) for run in (leader, *others)]
    for state in given:
        warm = Run(best[0].mpo, state.truncated(problem.goal(best[0].mpo).chi, 0))
        best.insert(0, swept(warm, max(state.chi, PLAIN_CHI)))
        if warm.energy < min(map(_penalised, best)) + problem.settings.svd_min**2:
            return warm
    return min(best, key=_penalised)


def _penalised(run: OpenRun) -> float:
    return run.energy + run.penalty


def _lower_bound(run: OpenRun, problem: Problem) -> float:
    """Of the energy per site that a screened run is going to reach."""
    goal = replace(problem.goal(run.mpo, problem.weakest), chi=max(run.chi, 1), rough=True)
    DMRG().improve(run, goal)
    return _penalised(run) - promise(run) - _SWEEPS_TO_COME * run.gain


def _finished(run: OpenRun, problem: Problem) -> Outcome:
    """Run to the end, and search again for as long as longer terms find new states."""
    goal, searched_at = problem.goal(run.mpo, problem.weakest), 0
    for _ in range(_SEARCHES):
        outcome = problem.algorithm.improve(run, goal)
        if outcome is not Outcome.SETTLED:
            return outcome
        found, chi = variance(run), run.state.chi
        in_vain = chi < GROWTH * searched_at or run.sweeps >= goal.max_sweeps
        if in_vain or not may_lack_states(run, found, goal):
            break
        run.stalled, searched_at = True, chi
    outcome = Outcome.SETTLED if is_explained(run, found, goal) else Outcome.STUCK
    logger.info("checks: %s", outcome.value or "all passed")
    return outcome


def _result(
    problem: Problem, runs: list[OpenRun], outcomes: list[Outcome], beyond: float
) -> GroundState[FiniteMPS]:
    """All levels but those of the `runs` lie above `beyond`. The first few were asked for."""
    length, scale = len(runs[0].state), problem.mpo.scale
    lowest = min(runs, key=lambda run: run.energy)
    levels = [
        Level(dense_state(run.state, run.mpo), length * run.energy, length * sum(variance(run)))
        for run in runs
    ]
    state, energies, errors = separated(
        levels, problem.mpo, length * beyond, problem.settings.svd_min
    )
    last = Outcome.SETTLED if np.isfinite(errors[0]) else Outcome.STUCK
    outcome = next((each for each in outcomes if each is not Outcome.SETTLED), last)
    wanted = range(1, len(outcomes))
    return GroundState(
        state=state,
        energy=energies[0] / length * scale + problem.mpo.mean_offset(length),
        converged=outcome is Outcome.SETTLED,
        reason=outcome.value,
        variance=sum(variance(lowest)) * scale**2,
        discarded_weight=lowest.discarded,
        residual=lowest.residual,
        sweeps=max(run.sweeps for run in runs),
        excitations=tuple((energies[k] - energies[0]) * scale for k in wanted),
        level_errors=(errors[0] * scale, *(max(errors[k], errors[0]) * scale for k in wanted)),
    )
