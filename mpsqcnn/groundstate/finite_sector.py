"""Which charges the ground state of an open chain has."""

from collections.abc import Iterator
from itertools import product
from math import sqrt

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.algorithms.base import Run, logger
from mpsqcnn.groundstate.algorithms.dmrg import DMRG
from mpsqcnn.groundstate.blocks.conversion import dense_state, embedded
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.blocks.states import OpenMPS
from mpsqcnn.groundstate.checks.variance import promise
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.groundstate.starts.finite import arranged
from mpsqcnn.groundstate.symmetries import PLAIN_CHI
from mpsqcnn.states.finite import FiniteMPS

_WIDE = 100  # times svd_min²: a discarded weight that foretells a χ well beyond the present one
_MOST_SECTORS = 40  # a search that has not ended by then is no cheaper than none
_LEVEL = 1e-2  # of what truncation costs: two sectors that a symmetry maps onto each other

OpenRun = Run[OpenMPS]


def symmetric_rivals(run: OpenRun, problem: Problem, initial: FiniteMPS | None) -> list[OpenRun]:
    """Runs with all of H's charges, or else in real arithmetic, of which one will be the lowest.

    The sector of a rough state is tried, then the neighbours of the lowest until it has none lower.
    χ doubles for all that may still catch up, until one is left or they need no more.
    """
    goal = problem.goal(run.mpo, problem.weakest)
    is_wide = goal.chi > PLAIN_CHI and run.discarded > _WIDE * goal.svd_min**2
    if not is_wide or run.sweeps >= goal.max_sweeps:
        return []
    count, state = problem.symmetries.charge_count, dense_state(run.state, run.mpo)
    if count == run.mpo.charge_count or not problem.symmetries.with_charges(count):
        for mpo in problem.symmetries.variants(run.mpo):
            if mpo.is_real and (real := embedded(state, mpo)):
                return [Run(mpo, real, chi=run.chi)]
        return []
    mpo, fixed = problem.symmetries.with_charges(count)[0], run.mpo.charge_count
    steps = _steps(mpo, fixed)
    centre = mpo.charges_of(state).round().astype(int)
    runs, chi = dict[tuple[int, ...], OpenRun | None](), PLAIN_CHI
    if initial and (warm := charged_start(initial, problem)):
        runs[tuple(warm.mpo.charges_of(initial).round().astype(int))] = warm
    wanted = [centre, *(centre + steps)]
    while len(runs) < _MOST_SECTORS:
        for total in (t for t in wanted if tuple(t) not in runs):
            runs[tuple(total)] = _started(problem, mpo, len(run.state), total)
        live = {total: rival for total, rival in runs.items() if rival}
        if not live:
            break
        for rival in live.values():
            DMRG(chi).improve(rival, goal)
        total, lowest = min(live.items(), key=lambda item: item[1].energy)
        if any(tuple(t) not in runs for t in total + steps):
            wanted = list(total + steps)
            continue
        kept = list(_contenders(sorted(live.values(), key=lambda rival: rival.energy)))
        logger.info("%d charges: %d sectors are left at χ %d", count, len(kept), chi)
        if len(kept) == 1 or chi >= goal.chi or not lowest.saturated:
            return kept
        runs = {t: rival if any(rival is k for k in kept) else None for t, rival in runs.items()}
        chi *= 2
    return []


def charged_start(state: FiniteMPS, problem: Problem) -> OpenRun | None:
    """A run from a given state, if H has charges and the state has them all."""
    count, limit = problem.symmetries.charge_count, problem.goal(problem.plain).chi
    for mpo in problem.symmetries.with_charges(count) if count else ():
        if found := embedded(state, mpo):
            return Run(mpo, found.truncated(limit, 0), chi=min(state.chi, limit))
    return None


def _steps(mpo: BlockMPO, fixed: int) -> Array:
    """The changes of the charges that one site can make, or two if some charges are `fixed`."""
    count = mpo.charge_count
    single = np.unique(np.vstack([(q[:, None] - q).reshape(-1, count) for q in mpo.levels]), axis=0)
    steps = (single[:, None] + single).reshape(-1, count) if fixed else single
    steps = np.unique(steps[steps.any(axis=1) & ~steps[:, :fixed].any(axis=1)], axis=0)
    multiples = {tuple(k * step) for k, step in product(range(2, 2 * mpo.plain.dim), steps)}
    return steps[[tuple(step) not in multiples for step in steps]]


def _started(problem: Problem, mpo: BlockMPO, length: int, total: Array) -> OpenRun | None:
    """None if the sector is empty, or all its multiplets reach into one nearer the middle."""
    middle = sum(levels.mean(axis=0) for levels in mpo.charges(length))
    spread = np.linalg.pinv(
        np.atleast_2d(np.cov(np.vstack([q - q.mean(axis=0) for q in mpo.levels]).T))
    )

    def height(charges: Array) -> float:
        return round(float((charges - middle) @ spread @ (charges - middle)), 6)

    if any(height(total + root) < height(total) for root in problem.symmetries.frame.roots):
        return None
    return next((Run(mpo, state) for state in arranged(problem, mpo, length, total, 1)), None)


def _contenders(runs: list[OpenRun]) -> Iterator[OpenRun]:
    """Of runs in order of energy, those that may end lowest. Of two that are level, one will do."""
    leader, previous = runs[0], runs[0]
    yield leader
    for run in runs[1:]:
        # Truncation costs neighbouring sectors nearly the same, so it hardly changes their order.
        cost = promise(run)
        doubt = abs(cost - promise(leader)) + cost / sqrt(len(run.state)) + run.gain
        apart = run.energy > previous.energy + _LEVEL * cost / len(run.state)
        if apart and run.energy - doubt < leader.energy:
            yield (previous := run)
