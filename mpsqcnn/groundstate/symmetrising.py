"""Giving a rough state of an infinite chain the symmetries that make a large χ cheap."""

from dataclasses import replace
from math import lcm

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.algorithms.base import logger
from mpsqcnn.groundstate.algorithms.vumps import VUMPS
from mpsqcnn.groundstate.blocks.conversion import approximate_state
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.problem import PLAIN_CHI, Problem
from mpsqcnn.groundstate.rivals import UniformRun, ranked, screened
from mpsqcnn.groundstate.starts.infinite import arrangements, run_from
from mpsqcnn.states.infinite import InfiniteMPS

_WIDE = 40  # times svd_min: a smallest Schmidt value that foretells a χ well beyond the present one
_LONGEST_CELL = 12  # that a density may ask for
_COMMENSURATE = 0.02  # how far from a whole number a cell's charge may be at small χ


def symmetrised(run: UniformRun, problem: Problem, unit: float) -> UniformRun | None:
    """The run with all of H's charges and in real arithmetic, if its χ makes that worth while.

    A continuous symmetry does not break in one dimension, so a state that breaks one does so only
    because its χ is small. Its density is kept, and the checks later try the neighbouring ones.
    """
    goal = problem.goal(run.mpo, unit)

    def is_wide() -> bool:
        return run.state.chi > PLAIN_CHI or (
            2 * run.state.chi > run.chi and run.state.smallest_schmidt_value() > _WIDE * goal.svd_min
        )

    if goal.chi <= PLAIN_CHI or not is_wide():
        return None
    if run.chi < PLAIN_CHI:
        VUMPS(PLAIN_CHI).improve(run, goal)
    if run.sweeps >= goal.max_sweeps or not is_wide():
        return None
    run.shorten(problem.settings.cell or run.mpo.cell)
    count = problem.frame.levels[0].shape[1]
    found = _with_charges(run, problem, count, unit) if count > run.mpo.charge_count else None
    if found := found or _made_real(run, problem):
        arithmetic = "real" if found.mpo.is_real else "complex"
        logger.info("%d charges, %s, cell %d", found.mpo.charge_count, arithmetic, len(found.state))
    return found


def _with_charges(run: UniformRun, problem: Problem, count: int, unit: float) -> UniformRun | None:
    mpo, state = next(iter(problem.with_charges(count)), None), approximate_state(run.state, run.mpo)
    if not mpo or not (density := _density(state, mpo, problem.settings.cell)):
        return None
    total, sites = density
    cells = sorted({max(sites, 2), max(lcm(sites, state.cell), 2)})
    rivals = [screened(start, problem) for start in arrangements(problem, mpo, total / sites, cells)]
    # How the charges lie on the bonds is slow to change, and shows only beyond the smallest χ.
    for rival in rivals:
        VUMPS(2 * PLAIN_CHI).improve(rival, replace(problem.goal(mpo, unit), rough=True))
        rival.shorten(problem.settings.cell or mpo.cell)
    return ranked(rivals)[0] if rivals else None


def _made_real(run: UniformRun, problem: Problem) -> UniformRun | None:
    mpos = [mpo for mpo in problem.variants(run.mpo) if mpo.is_real]
    real = run_from(approximate_state(run.state, run.mpo), mpos)
    return real and replace(run, mpo=real.mpo, state=real.state, guess=None)


def _density(state: InfiniteMPS, mpo: BlockMPO, given: int | None) -> tuple[Array, int] | None:
    """The charges of the shortest cell that holds a whole number of each, and that cell."""
    state = state.with_cell(mpo.cell)
    mean = mpo.charges_of(state) / state.cell
    for cell in [given] if given else range(1, max(_LONGEST_CELL, state.cell) + 1):
        total = cell * mean
        if cell % mpo.cell == 0 and abs(total - total.round()).max() < _COMMENSURATE:
            return total.round().astype(int), cell
    return None
