"""Which of an infinite chain's starts deserve more work."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import lcm, sqrt

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.algorithms.base import ALIKE, WEAK, Goal, Run
from mpsqcnn.groundstate.algorithms.dmrg import DMRG, FIRST_CHI
from mpsqcnn.groundstate.algorithms.vumps import VUMPS
from mpsqcnn.groundstate.blocks.conversion import approximate_state
from mpsqcnn.groundstate.blocks.states import UniformMPS
from mpsqcnn.groundstate.checks.images import same_look
from mpsqcnn.groundstate.checks.variance import promise, variance
from mpsqcnn.groundstate.problem import Problem

SAME_ENERGY = 1e-9  # per site, in units of the scale: a little above what truncation costs
_ROUGH_ERROR = 1e-6  # the same: what a rough run may be above its minimum
_WRONG_CELL = 0.3  # a gradient that iDMRG leaves only if the chain does not repeat in its cell
_MORE_SCREENINGS, _SHORT_CELL = 2, 6  # a longer cell has had as many updates in its first
_NEIGHBOURLY = 0.1  # in the norm of a density matrix: a step of a grid, and not another phase
_LAST_CHI = 64  # a rival that has not got lower by then is not waited for

UniformRun = Run[UniformMPS]


def screened(run: UniformRun, problem: Problem) -> UniformRun:
    """A short iDMRG, which leaves saddles and poor cells behind.

    Beside a far stronger term, bonds that do not yet repeat cost more than tells two starts apart.
    """
    goal = replace(problem.goal(run.mpo, problem.weakest), rough=True)
    DMRG(FIRST_CHI).improve(run, goal)
    for _ in range(_MORE_SCREENINGS * (problem.weakest < WEAK and len(run.state) <= _SHORT_CELL)):
        if run.state.gauge_error() ** 2 > problem.weakest:
            DMRG().improve(run, goal.up_to(FIRST_CHI))
    return run


def ranked(runs: Iterable[UniformRun]) -> list[UniformRun]:
    """The most promising first, and no two that are alike.

    At small χ a longer cell is often a little lower, only because it can share out the truncation.
    So it comes after any shorter one that is expected to catch up.
    """
    if len(ordered := sorted(runs, key=lambda run: run.energy)) == 1:
        return ordered
    periods = {run: run.state.period(run.mpo.cell, ALIKE) for run in ordered}
    shorter = [run for run in ordered if periods[run] < periods[ordered[0]]]
    hopeful = (
        run for run in shorter if run.energy - promise(run) < ordered[0].energy + SAME_ENERGY
    )
    first = min(hopeful, key=periods.__getitem__, default=ordered[0])
    kept: list[tuple[UniformRun, Array]] = []
    for run in [first, *(run for run in ordered if run is not first)]:
        spectra = local_spectra(run)
        if all(abs(spectra - known).max() > ALIKE for _, known in kept):
            kept.append((run, spectra))
    return [run for run, _ in kept]


def overtakes(run: UniformRun, best: UniformRun, goal: Goal, settled: bool) -> bool:
    """Raise a rival's χ until it is lower than the finished run, or plainly will not be."""
    chi, spectra = FIRST_CHI, local_spectra(best)
    while run.energy > best.energy - SAME_ENERGY:
        if (slope := sqrt(variance(run).one)) > _WRONG_CELL:
            return False
        hope = promise(run) + (chi == FIRST_CHI) * slope * min(1, slope / goal.unit)
        if run.energy - hope > best.energy or chi > (_LAST_CHI if settled else 2 * FIRST_CHI):
            return False
        if abs(local_spectra(run) - spectra).max() < ALIKE:
            return False
        run.shorten(goal.cell)
        VUMPS(chi).improve(run, replace(goal, rough=True))
        chi *= 2
    return True


def draws_level(run: UniformRun, best: UniformRun) -> bool:
    """Whether another branch is so close that only finishing it can tell which is lower."""
    is_close = SAME_ENERGY < run.energy - best.energy < _ROUGH_ERROR
    return is_close and bool(abs(local_spectra(run) - local_spectra(best)).max() > ALIKE)


def tied(runs: Iterable[UniformRun], best: UniformRun) -> Iterator[UniformRun]:
    """Those that have come as low as the best by another way, as at a first-order transition."""
    seen = list[Array]()
    for run in runs:
        if abs(run.energy - best.energy) < SAME_ENERGY and run.state is not best.state:
            seen, spectra = seen or [local_spectra(best)], local_spectra(run)
            if all(abs(spectra - known).max() > ALIKE for known in seen):
                seen.append(spectra)
                yield run


def is_near(first: UniformRun, second: UniformRun) -> bool:
    """Whether two states are on one branch, as those of neighbouring points may be."""
    own, other = (approximate_state(run.state, run.mpo) for run in (first, second))
    return same_look(own, other, _NEIGHBOURLY)


def local_spectra(run: UniformRun) -> Array:
    """The same for states that a symmetry maps onto each other, and rarely for others."""
    state = approximate_state(run.state, run.mpo)
    views = state.local_views(2, range(state.cell))
    spectra = np.sort(np.linalg.eigvalsh(views), axis=0)[[0, -1]]
    alignments = [np.vdot(views, np.roll(views, r, 0)).real / len(views) for r in (1, 2, 3)]
    field = run.mpo.plain.field_energy(
        state.local_views(1, range(lcm(state.cell, run.mpo.plain.cell)))
    )
    return np.append(spectra, [*alignments, field])
