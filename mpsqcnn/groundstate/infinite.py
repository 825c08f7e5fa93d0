"""The ground state of an infinite chain: which starts to finish, and what a failed check means."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from mpsqcnn.groundstate.algorithms.base import ALIKE, WEAK, Run, logger
from mpsqcnn.groundstate.algorithms.dmrg import FIRST_CHI
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.checks.criteria import CHECKS, Objection, is_no_cat
from mpsqcnn.groundstate.checks.evidence import Evidence
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.groundstate.rivals import (
    SAME_ENERGY,
    UniformRun,
    draws_level,
    is_near,
    overtakes,
    ranked,
    screened,
    tied,
)
from mpsqcnn.groundstate.starts.infinite import STARTS, disturbed, run_from
from mpsqcnn.groundstate.symmetrising import symmetrised
from mpsqcnn.states.infinite import InfiniteMPS

_FINISHED = 3  # starts, at most
_ROUNDS = 12  # of objections, and of what they suggest
_RESTARTS = 2  # for one kind of objection: a cat of four branches is halved twice
# What a symmetry can cause, if it is imposed on a state that lacks it
_FOREIGN = Outcome.UNSTABLE, Outcome.CELL, Outcome.CAT, Outcome.STUCK


class Attempt(NamedTuple):
    evidence: Evidence
    outcome: Outcome
    ties: tuple[UniformRun, ...] = ()  # as low, and no images of it

    @property
    def settled(self) -> bool:
        return self.outcome is Outcome.SETTLED


def lowest_attempt(
    problem: Problem,
    initial: InfiniteMPS | None = None,
    neighbour: InfiniteMPS | None = None,
) -> Attempt:
    """Screen each start at small χ, finish the most promising, and let the others challenge it.

    An `initial` state is finished first, so it keeps its branch unless another is lower. That of a
    `neighbour` must not decide the branch, so it replaces only a start that is going the same way.
    """
    runs = ranked(screened(run, problem) for start in STARTS for run in start(problem))
    unit = _unit(runs[0], problem)
    if warm := initial and _warm(initial, problem):
        runs.insert(0, warm)
    elif neighbour and (rough := _warm(neighbour.truncated(FIRST_CHI), problem)):
        near = is_near(rough, runs[0]) and _warm(neighbour, problem)
        runs.insert(0 if near else 1, near or rough)
    attempts, finished = _completed(runs[0], problem, unit), 1
    for run in runs[1:]:
        best, goal = _best(attempts), problem.goal(run.mpo, unit)
        wrong_cell = best.outcome is Outcome.CELL and finished == 1
        if finished < _FINISHED and (
            wrong_cell
            or overtakes(run, best.evidence.run, goal, best.settled)
            or (best.settled and draws_level(run, best.evidence.run))
        ):
            attempts, finished = attempts + _completed(run, problem, unit), finished + 1
    best = _best(attempts)
    others = [attempt.evidence.run for attempt in attempts if attempt.settled] + runs[1:]
    return best._replace(ties=tuple(tied(others, best.evidence.run)) if best.settled else ())


def _best(attempts: Sequence[Attempt]) -> Attempt:
    return min(
        attempts, key=lambda attempt: attempt.evidence.energy - SAME_ENERGY * attempt.settled
    )


def _unit(run: UniformRun, problem: Problem) -> float:
    """The weakest coupling, unless a gap shows that it does not matter."""
    if problem.weakest > WEAK:
        return 1.0
    if problem.sector:
        return problem.weakest
    gap = Evidence(problem, run, problem.goal(run.mpo, problem.weakest), Outcome.CHI).local_gap
    return min(max(gap.value - gap.error, problem.weakest), 1.0)


def _warm(state: InfiniteMPS, problem: Problem) -> UniformRun | None:
    """A run from a given state, with as many of H's symmetries as it has."""
    state = state.branches[0].with_cell(problem.settings.cell or 1)
    limit = problem.goal(problem.plain).chi
    run = run_from(state, problem.symmetries.options_for(state))
    if run and run.state.chi > limit:
        run.state = run.state.truncated(limit, 0)
    return run and replace(run, chi=max(run.state.chi, FIRST_CHI))


def _completed(run: UniformRun, problem: Problem, unit: float) -> list[Attempt]:
    """With the symmetries that the state seems to have, and without if they turn out wrong."""
    run.shorten(problem.settings.cell, ALIKE if run.chi <= FIRST_CHI else problem.settings.svd_min)
    if symmetric := not run.mpo.is_real and symmetrised(run, problem, unit):
        attempts = list(_attempts(symmetric, problem, unit))
        best = _best(attempts)
        if best.outcome not in _FOREIGN and best.evidence.energy < run.energy + SAME_ENERGY:
            return attempts
        if symmetric.mpo.charge_count == run.mpo.charge_count and best.outcome is Outcome.CELL:
            return attempts
        return attempts + list(_attempts(run, problem, unit))
    return list(_attempts(run, problem, unit))


def _attempts(run: UniformRun, problem: Problem, unit: float) -> Iterable[Attempt]:
    """Run to the end, and go on with whatever a failed check suggests."""
    goal, checks = problem.goal(run.mpo, unit), list(CHECKS)
    restarts, stalled_at = Counter[Outcome](), 0
    for remaining in reversed(range(_ROUNDS)):
        evidence = Evidence(problem, run, goal, problem.algorithm.improve(run, goal))
        objections = filter(None, (check(evidence) for check in checks))
        objection = next(objections, Objection(evidence.outcome))
        logger.info("checks: %s", objection.outcome.value or "all passed")
        in_vain = objection.goal is goal and run.state.chi <= stalled_at
        if objection.goal and remaining and run.sweeps < goal.max_sweeps and not in_vain:
            run.stalled, goal = objection.goal is goal, objection.goal
            stalled_at = run.state.chi * run.stalled
            continue
        restarts[objection.outcome] += 1 + objection.shaken
        following = restarts[objection.outcome] <= _RESTARTS and _restarted(run, objection, problem)
        if not (following and remaining and objection.outcome is Outcome.CAT):
            yield Attempt(evidence, objection.outcome)
        elif not objection.certain:
            checks.remove(is_no_cat)
        if not following:
            break
        run = following


def _restarted(run: UniformRun, objection: Objection, problem: Problem) -> UniformRun | None:
    if (start := objection.start) is None:
        return None
    if not objection.shaken:
        return run_from(start, chain([run.mpo], problem.symmetries.variants(run.mpo)))
    if run.mpo.charge_count:
        if objection.outcome is not Outcome.CELL:  # the caller tries again without charges
            return None
        longer = run.state.truncated(FIRST_CHI, 0).repeated(start.cell // len(run.state))
        return screened(Run(run.mpo, longer), problem)
    shaken = run_from(disturbed(start, problem.rng), [problem.plain])
    return shaken and screened(shaken, problem)
