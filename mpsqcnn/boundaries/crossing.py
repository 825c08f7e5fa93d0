"""The transition between two gapped phases, from the crossings of their energies as χ grows.

At a first-order transition the jump in the energy's slope stays as χ grows. At a continuous one it
falls as ξ^(−x), with x the dimension of the operator that opens the gap, and S = (c/6) ln ξ.
"""

from collections.abc import Sequence
from itertools import takewhile
from math import hypot, inf, nan, sqrt
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.boundaries.branches import Branches, Crossing, Stray, protected
from mpsqcnn.boundaries.path import Path
from mpsqcnn.boundaries.result import CONTINUOUS, FIRST_ORDER, Doubt, Finding, Located
from mpsqcnn.boundaries.sides import Sides
from mpsqcnn.groundstate.algorithms.base import logger
from mpsqcnn.groundstate.algorithms.dmrg import FIRST_CHI
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.checks.evidence import Evidence
from mpsqcnn.groundstate.continuation import Followed
from mpsqcnn.groundstate.rivals import SAME_ENERGY, screened
from mpsqcnn.groundstate.series import affordable_bonds
from mpsqcnn.groundstate.starts.infinite import STARTS
from mpsqcnn.phases.scaling import CAT_LENGTH
from mpsqcnn.phases.theories import SATURATED, distance_to_a_free_theory, nearest_theory
from mpsqcnn.states.infinite import InfiniteMPS

_LEAST_CHI, _FIRST_RESOLUTION = 4, 0.02
_FITTED = 4  # stages, which span a factor of 3 in χ
_MOST_STRAYS = 4  # stages in a row: a state that only a small χ favours is gone by then
_MOST_MISSES = 2  # the same, once there is a result to fall back on
_STEADY = 0.04  # of the jump, as χ doubles; at a continuous transition it loses a third or more
_LONG = 45  # sites: a first-order transition with a longer ξ passes for a continuous one
_LONG_ENOUGH = 15  # the same, where χ is ample or the position far better than was asked for
_AMPLE_CHI, _WELL_WITHIN = 45, 0.05
_MARGINAL = 1.85  # an x that may be 2 or more, as it is throughout a gapless phase
_CHARGE_ERROR = 0.05  # of c: what corrections to scaling leave at these lengths
_COVERAGE = 3  # standard deviations, since the scatter is known only from a few stages
_SHARED = 0.15  # of a window: a shift that all stages have, and so no scatter shows
_FINEST = 1e-9  # of the path: the energies are no better
_SHRINKING = 0.6  # of a window, from one stage to the next


class _Stage(NamedTuple):
    """`window` is how far truncation could move the crossing, if it hurt one branch alone."""

    crossing: Crossing
    window: float


def transition(path: Path, first: InfiniteMPS, last: InfiniteMPS, tolerance: float) -> Finding:
    """Between the ground states at the two ends, to `tolerance` if a χ within reach gives that."""
    sides = Sides(path, first, last)
    starts = protected(path, sides, 0), protected(path, sides, 1)
    found = crossed(Branches(path, sides, starts), tolerance)
    return Doubt() if found is None and path.has_moving_symmetries else found


def crossed(branches: Branches, tolerance: float) -> Finding:
    stages, strays = list[_Stage](), 0
    found: Located | None = None
    guess, window, bonds = 0.5, 0.5, _bonds(branches)
    for chi in takewhile(lambda _: not branches.is_spent, bonds):
        resolution = min(max(window, _FINEST) / 2, _FIRST_RESOLUTION)
        crossing = branches.crossing(chi, guess, window, resolution)
        if crossing is None:
            return None
        if found and (isinstance(crossing, Stray) or crossing.jump == 0 < stages[-1].crossing.jump):
            # One χ may cut a multiplet badly. Twice in a row, the iteration has met its limit.
            if (strays := strays + 1) == _MOST_MISSES or branches.are_lost:
                break
            continue
        guess = crossing.position
        if isinstance(crossing, Stray):
            if branches.are_lost:  # they cross near one edge of a phase that neither describes
                return Doubt((guess + 0.5) / 2, is_adrift=True)
            is_phase = chi >= FIRST_CHI and crossing.state.is_resolved
            if (strays := strays + 1) == _MOST_STRAYS or is_phase:
                return Doubt(guess)
            continue
        stages.append(_stage(crossing, stages))
        window, strays = stages[-1].window, 0
        logger.info(
            "at χ = %d they cross at %.7f; the slope jumps by %.2e", chi, guess, crossing.jump
        )
        verdict = _first_order(stages) or _continuous(stages, tolerance)
        if isinstance(verdict, Doubt):
            return verdict
        found = verdict
        left = sum(bond > chi for bond in bonds)
        is_hopeless = (
            found and chi > _AMPLE_CHI and found.uncertainty * _SHRINKING**left > tolerance
        )
        if found and (found.uncertainty <= max(tolerance, _FINEST) or is_hopeless):
            break
    if found and (found.kind == CONTINUOUS or _is_lowest(stages[-1].crossing, branches.sides)):
        return found
    return Doubt(guess)


def _bonds(branches: Branches) -> list[int]:
    limit = branches.path.generic.settings.chi_max or inf
    pairs = zip(branches.states, branches.shares, strict=True)
    most = min(min(affordable_bonds(state.run)[-1], limit) / share for state, share in pairs)
    return [chi for chi in affordable_bonds(branches.states[0].run) if _LEAST_CHI <= chi <= most]


def _stage(crossing: Crossing, earlier: Sequence[_Stage]) -> _Stage:
    branches = crossing.branches
    if crossing.jump:
        window = sum(branch.energy_error for branch in branches) / crossing.jump
    else:
        moved = abs(crossing.position - earlier[-1].crossing.position) if earlier else 1
        window = max(moved, crossing.step, _SHRINKING * earlier[-1].window if earlier else 0)
    return _Stage(crossing, min(window, 1))


def _first_order(stages: Sequence[_Stage]) -> Located | None:
    if len(stages) < _FITTED - 1:
        return None
    *_, before, last = crossings = [stage.crossing for stage in stages[1 - _FITTED :]]
    if any(abs(each.jump - last.jump) >= _STEADY * last.jump for each in crossings):
        return None
    error = max(2 * abs(last.position - before.position) + stages[-1].window, last.step, _FINEST)
    return Located(last.position, error, FIRST_ORDER, f"energies cross at χ = {last.chi}")


def _continuous(stages: Sequence[_Stage], tolerance: float) -> Located | Doubt | None:
    last, fitted = stages[-1].crossing, stages[-_FITTED:]
    is_ample = last.chi >= _AMPLE_CHI or stages[-1].window < _WELL_WITHIN * tolerance
    # (stage, branch). The two err oppositely, so their mean is taken, unless one became a cat.
    lengths, entropies = np.transpose(
        [[(b.correlation_length, b.entropy) for b in s.crossing.branches] for s in fitted],
        (2, 0, 1),
    )
    sound = ((lengths > 0) & (lengths < CAT_LENGTH)).all(axis=0)
    if len(fitted) < _FITTED or not sound.any():
        return None
    if lengths[-1].min() < (_LONG_ENOUGH if is_ample else _LONG):
        return None
    logs = np.log(lengths[:, sound]).mean(axis=1)
    bonds, jumps = np.transpose([(stage.crossing.chi, stage.crossing.jump) for stage in fitted])
    slope, error = _fit(logs, entropies[:, sound].mean(axis=1), bonds)
    if 6 * slope < SATURATED:
        return None
    if jumps.all() and -_fit(logs, np.log(jumps), bonds)[0] > _MARGINAL:
        return Doubt(last.position) if last.chi >= _AMPLE_CHI else None
    position, uncertainty = _extrapolated(fitted)
    method = f"crossings at χ = {fitted[0].crossing.chi} to {last.chi}"
    charge, error = 6 * slope, 6 * hypot(2 * error, _CHARGE_ERROR * slope)
    if not nearest_theory(charge, error):  # it is more likely on its way to one
        error = max(error, distance_to_a_free_theory(charge))
    return Located(position, uncertainty, CONTINUOUS, method, charge, error)


def _fit(x: Array, y: Sequence[float] | Array, weights: Array) -> tuple[float, float]:
    """A line's slope and its standard error."""
    if not np.ptp(x):
        return 0.0, nan
    (slope, _), covariance = np.polyfit(x, y, 1, w=weights, cov=True)
    return float(slope), sqrt(covariance[0, 0])


def _extrapolated(stages: Sequence[_Stage]) -> tuple[float, float]:
    """Crossings scatter about the transition, in proportion to their windows.

    Where one branch merges into the other, they instead approach it from one side.
    """
    positions, windows = np.transpose([(s.crossing.position, s.window) for s in stages])
    windows = np.maximum(windows, _FINEST)
    if not stages[-1].crossing.jump:
        return positions[-1], 2 * windows[-1]
    mean = np.average(positions, weights=windows**-2)
    scatter = np.linalg.norm((positions - mean) / windows) / sqrt(len(stages) - 1)
    window = 1 / np.linalg.norm(1 / windows)
    return float(mean), float(window * hypot(_COVERAGE * scatter, _SHARED))


def _is_lowest(crossing: Crossing, sides: Sides) -> bool:
    """Two phases also cross where a third lies below both, or is about to grow out of one."""
    problem = crossing.branches[0].problem
    lowest = min(branch.energy - branch.energy_error for branch in crossing.branches)
    for run in (screened(run, problem) for start in STARTS for run in start(problem)):
        if Followed(run, problem).energy < lowest - SAME_ENERGY * problem.mpo.scale:
            return False
    for branch in () if problem.sector else crossing.branches[: 2 - sides.is_last_gapless]:
        gap = Evidence(problem, branch.run, problem.goal(branch.run.mpo), Outcome.CHI).gap
        if not (gap.is_open or gap.is_closed):
            return False
    return True
