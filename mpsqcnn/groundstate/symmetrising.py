"""Giving a rough state of an infinite chain the symmetries that make a large χ cheap."""

from collections.abc import Iterator
from dataclasses import replace
from math import lcm

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.groundstate.algorithms.base import logger
from mpsqcnn.groundstate.algorithms.vumps import VUMPS
from mpsqcnn.groundstate.blocks.conversion import approximate_state, in_charge_basis
from mpsqcnn.groundstate.blocks.correlations import correlation_length
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.checks.images import same_look
from mpsqcnn.groundstate.checks.variance import promise
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.groundstate.rivals import SAME_ENERGY, UniformRun, ranked, screened
from mpsqcnn.groundstate.starts.infinite import arrangements, run_from
from mpsqcnn.groundstate.symmetries import PLAIN_CHI
from mpsqcnn.operators.detection.frames import Frame, cyclic_frame
from mpsqcnn.operators.detection.group import group_of
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.infinite import InfiniteMPS

_WIDE = 40  # times svd_min: a smallest Schmidt value that foretells a χ well beyond the present one
_SLOW_DECAY = 4e-3  # a smallest Schmidt value that does so whatever svd_min is
_LONG = 0.5  # times χ: a correlation length that foretells the same, or else many iterations
_SECOND_CHI, _VERY_WIDE = 48, 300  # the same, for a second look at a state that needs far more
_MOST_ELEMENTS = 16  # of a finite group, among which a cyclic charge is sought
_LONGEST_CELL = 12  # that a density may ask for
_COMMENSURATE = 0.02  # how far from a whole number a cell's charge may be at small χ


def symmetrised(run: UniformRun, problem: Problem, unit: float) -> UniformRun | None:
    """The run with all of H's charges and in real arithmetic, if its χ makes that worth while.

    A continuous symmetry does not break in one dimension, so a state that breaks one does so only
    because its χ is small. Its density is kept, and the checks later try the neighbouring ones.
    """
    goal = problem.goal(run.mpo, unit)

    def is_wide() -> bool:
        if run.state.chi > PLAIN_CHI:
            return True
        return 2 * run.state.chi > run.chi and (
            run.state.smallest_schmidt_value() > min(_WIDE * goal.svd_min, _SLOW_DECAY)
            or correlation_length(run.state) > _LONG * run.state.chi
        )

    if goal.chi <= PLAIN_CHI or not is_wide():
        return None
    if run.chi < PLAIN_CHI:
        VUMPS(PLAIN_CHI).improve(run, goal)
    if run.sweeps >= goal.max_sweeps or not is_wide():
        return None
    run.shorten(problem.settings.cell)
    count = problem.symmetries.charge_count
    found = None
    if count > run.mpo.charge_count:
        found = with_charges(approximate_state(run.state, run.mpo), problem, count, unit)
    if not (found or count):
        found = _with_cyclic_charge(run, problem)
        # At small χ a state near a transition breaks a symmetry that a larger χ restores.
        if (
            not found
            and goal.chi > 2 * _SECOND_CHI
            and run.state.smallest_schmidt_value() > _VERY_WIDE * goal.svd_min
        ):
            VUMPS(_SECOND_CHI).improve(run, goal)
            found = _with_cyclic_charge(run, problem)
    if found := found or _made_real(run, problem):
        arithmetic = "real" if found.mpo.is_real else "complex"
        logger.info("%d charges, %s, cell %d", found.mpo.charge_count, arithmetic, len(found.state))
    return found


def with_charges(
    state: InfiniteMPS, problem: Problem, count: int, unit: float
) -> UniformRun | None:
    """A new run with so many U(1) charges at the state's density, if a short cell holds that."""
    mpo = next(iter(problem.symmetries.with_charges(count)), None)
    if not mpo or not (density := _density(state, mpo, problem.settings.cell)):
        return None
    total, sites = density
    cells = sorted({max(sites, 2), max(lcm(sites, state.cell), 2)})
    starts = arrangements(problem, mpo, total / sites, cells)
    rivals = [screened(start, problem) for start in starts]
    rivals = rivals and ranked(rivals)
    # How the charges lie on the bonds is slow to change, and shows only beyond the smallest χ.
    for rival in rivals:
        rival.shorten(problem.settings.cell)
        VUMPS(2 * PLAIN_CHI).improve(rival, replace(problem.goal(mpo, unit), rough=True))
        rival.shorten(problem.settings.cell)
    if not rivals:
        return None
    # With the wrong charges on its bonds a state also catches up, but needs twice the χ for it.
    lowest = min(rivals, key=lambda rival: rival.energy)
    ceiling = lowest.energy + promise(lowest) + SAME_ENERGY
    return ranked(rival for rival in rivals if rival.energy < ceiling)[0]


def cyclic_frames(problem: Problem) -> list[Frame]:
    """That of each of H's discrete unitary symmetries, those with the most charges first."""
    elements = group_of(problem.exact, modulated=False).elements[1:_MOST_ELEMENTS]
    frames = [cyclic_frame(element) for element in elements if not element.antiunitary]
    return sorted(
        frames, key=lambda frame: (-frame.order, -np.count_nonzero(np.vstack(frame.levels)))
    )


def cyclic_options(state: InfiniteMPS, problem: Problem) -> Iterator[list[BlockMPO]]:
    """For each Z_n that the state leaves unbroken, the MPOs with that charge at its density."""
    for frame in cyclic_frames(problem):
        phases = (np.exp(2j * np.pi / frame.order * levels.T) for levels in frame.levels)
        element = Element(
            [u * turn @ dagger(u) for u, turn in zip(frame.bases, phases, strict=True)]
        )
        if same_look(state, state.transformed(element)) and (
            mpos := problem.symmetries.in_frame(frame)
        ):
            whole = state.with_cell(mpos[-1].cell)
            if charged := in_charge_basis(whole, mpos[-1]):
                total = np.sum(charged.totals, axis=0)
                yield [mpo.at_density(total, whole.cell) for mpo in mpos]


def _with_cyclic_charge(run: UniformRun, problem: Problem) -> UniformRun | None:
    """With that of the largest Z_n which the state leaves unbroken."""
    state = approximate_state(run.state, run.mpo)
    found = (
        _continued(run, state.with_cell(mpos[-1].cell), mpos)
        for mpos in cyclic_options(state, problem)
    )
    return next(filter(None, found), None)


def _made_real(run: UniformRun, problem: Problem) -> UniformRun | None:
    mpos = [mpo for mpo in problem.symmetries.variants(run.mpo) if mpo.is_real]
    return _continued(run, approximate_state(run.state, run.mpo), mpos)


def _continued(run: UniformRun, state: InfiniteMPS, mpos: list[BlockMPO]) -> UniformRun | None:
    found = run_from(state, mpos)
    return found and replace(run, mpo=found.mpo, state=found.state, guess=None)


def _density(state: InfiniteMPS, mpo: BlockMPO, given: int | None) -> tuple[Array, int] | None:
    """The charges of the shortest cell that holds a whole number of each, and that cell."""
    state = state.with_cell(mpo.cell)
    mean = mpo.charges_of(state) / state.cell
    for cell in [given] if given else range(1, max(_LONGEST_CELL, state.cell) + 1):
        total = cell * mean
        if cell % mpo.cell == 0 and abs(total - total.round()).max() < _COMMENSURATE:
            return total.round().astype(int), cell
    return None
