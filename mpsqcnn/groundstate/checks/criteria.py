"""The checks of a run on an infinite chain. Each passes, or objects and may say what to try.

A vanishing gradient cannot show a cat, a wrong cell or a lower state elsewhere, so these do.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import inf, pi, sqrt
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.algorithms.base import WEAK, Goal
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.blocks.conversion import dense_state
from mpsqcnn.groundstate.blocks.correlations import slowest_mode
from mpsqcnn.groundstate.checks.evidence import DEGENERATE, Evidence
from mpsqcnn.groundstate.checks.variance import is_explained, promise
from mpsqcnn.groundstate.excitations.background import energy_of
from mpsqcnn.groundstate.problem import WEAKEST
from mpsqcnn.groundstate.settings import SMALLEST_SVD_MIN
from mpsqcnn.operators.sites import MAX_CELL
from mpsqcnn.states.canonical import restricted, subleading, widest_division
from mpsqcnn.states.infinite import ROUGHLY, InfiniteMPS

_LONGEST_MULTIPLE = 6  # of a cell, that a slow or soft mode is taken to ask for
_CAT_CHI = 48  # enough to show a cat's branches
_CAT_LENGTH = 30  # sites; branches that are nearly apart converge too slowly to wait for more
_AS_LOW = 1e-3  # over ξ²: far less than a branch of a critical state costs
_SHORTER = 5  # a branch's correlation length is below the cat's by this factor, at least
_MARGIN = 3  # times svd_min, which g/Δ may reach: it is a bound that is rarely met
# Critical chains of c = ½ to 1 stay above twice each of these, at any svd_min.
_FAR_FROM_CRITICAL = 1.5e-3  # ξ·svd_min
_SCALING = 2e-4  # ξ² times the energy that truncation costs
_FINER = 5  # the factor by which svd_min is then lowered
_LONG = 0.3  # error·ξ², above which long correlations alone explain why no gap is seen


class Objection(NamedTuple):
    """The outcome if nothing helps, and a new goal to go on to, or a new state to start from.

    A state that is to be `shaken` is stationary, and would not move by itself. An objection
    that is not `certain` is withdrawn if its start leads back to the same place.
    """

    outcome: Outcome
    goal: Goal | None = None
    start: InfiniteMPS | None = None
    shaken: bool = False
    certain: bool = False


Check = Callable[[Evidence], Objection | None]


def is_no_cat(evidence: Evidence) -> Objection | None:
    """A nearly degenerate transfer matrix may hold several branches, or entangled edges."""
    run, goal, longest = evidence.run, evidence.goal, evidence.correlation_length
    if longest < _CAT_LENGTH:
        return None
    whole = dense_state(run.state.truncated(_CAT_CHI, goal.svd_min), run.mpo)
    if len(whole.branches) > 1:
        return Objection(Outcome.CAT, start=whole.branches[0], certain=True)
    for half in _halves(_on_cell_of(whole, np.angle(slowest_mode(run.state)), evidence) or whole):
        length = max(half.correlation_length(ROUGHLY / 10), 1)
        ceiling = run.energy + promise(run) + _AS_LOW * goal.unit / length**2
        if _SHORTER * length < longest and energy_of(half, evidence.problem.plain) < ceiling:
            return Objection(Outcome.CAT, start=half)
    return None


def has_settled(evidence: Evidence) -> Objection | None:
    """The algorithm's own verdict. Tails have long correlations even where there is a gap."""
    outcome = evidence.outcome
    if outcome in (Outcome.SETTLED, Outcome.CHI):
        return None
    if outcome is Outcome.CELL and not evidence.problem.settings.max_sweeps:
        unit = max(abs(evidence.rough_gap.value), evidence.rough_gap.error, WEAKEST)
        if unit < WEAK * evidence.goal.unit:  # the local problems were not solved finely enough
            return Objection(outcome, replace(evidence.goal, unit=unit))
        return Objection(outcome, start=_on_cell_of(evidence.state, pi, evidence), shaken=True)
    if outcome is Outcome.CRITICAL and evidence.problem.mpo.has_tails:
        gapped = evidence.rough_gap.is_open
        return Objection(
            outcome, replace(evidence.goal, max_correlation_length=inf) if gapped else None
        )
    return Objection(outcome)


def is_not_critical(evidence: Evidence) -> Objection | None:
    too_long = evidence.correlation_length > evidence.goal.max_correlation_length
    return Objection(Outcome.CRITICAL) if too_long else None


def resolves_correlations(evidence: Evidence) -> Objection | None:
    """At a critical point truncation alone sets ξ, by costing as much as a gap of 1/ξ does."""
    run, goal, length = evidence.run, evidence.goal, evidence.correlation_length
    if run.saturated or length * goal.svd_min < _FAR_FROM_CRITICAL:
        return None
    if promise(run) * length**2 < _SCALING * goal.unit:
        return None
    if evidence.problem.mpo.has_tails and evidence.rough_gap.is_open:
        return None
    return Objection(Outcome.CRITICAL, _finer(goal))


def has_no_lower_image(evidence: Evidence) -> Objection | None:
    """The wrong side of a weak bias is a local minimum."""
    excess, image = min(evidence.images, key=lambda pair: pair[0], default=(0, None))
    if image and excess < -DEGENERATE and evidence.is_above(image):
        return Objection(Outcome.RIVAL, start=image.of(evidence.state))
    return None


def resolves_the_gap(evidence: Evidence) -> Objection | None:
    """A gradient g leaves the state about g/Δ from its minimum, however strong other terms are."""
    if evidence.run.saturated or evidence.problem.sector:
        return None
    unit = max(abs(evidence.gap.value), evidence.gap.error, WEAKEST)
    assumed = evidence.goal.unit / max(1, evidence.correlation_length)
    distance = sqrt(evidence.variance.one) / unit
    if distance > _MARGIN * evidence.goal.svd_min and _MARGIN * unit < assumed:
        return Objection(Outcome.OUT_OF_SWEEPS, replace(evidence.goal, unit=unit))
    return None


def resolves_soft_bands(evidence: Evidence) -> Objection | None:
    """The energy that truncation costs can fill a nearly flat band, by its ratio to the gap."""
    run, goal, problem = evidence.run, evidence.goal, evidence.problem
    if run.saturated or problem.sector or goal.svd_min <= SMALLEST_SVD_MIN:
        return None
    softest = max(abs(evidence.gap.value), problem.weakest / max(1, evidence.correlation_length))
    if promise(run) < softest * problem.settings.svd_min:
        return None
    return Objection(Outcome.STUCK, _finer(goal))


def has_explained_variance(evidence: Evidence) -> Objection | None:
    """Terms of longer range may want states that no update of two sites finds."""
    run, goal = evidence.run, evidence.goal
    if run.saturated or is_explained(run, evidence.variance, goal):
        return None
    return Objection(Outcome.STUCK, goal) if run.state.chi < goal.chi else Objection(Outcome.CHI)


def is_stable(evidence: Evidence) -> Objection | None:
    """An exact eigenstate is stationary, though a band may dip below it at some momenta.

    In a fixed sector this depends on the chemical potential, and is left to `confirmed`.
    """
    if evidence.problem.sector or evidence.run.saturated:
        return None
    value, error, momentum = evidence.gap
    long = error * evidence.correlation_length**2 > _LONG * evidence.problem.weakest
    if value > error or (value > -error and (long or evidence.gap.is_closed)):
        return None
    start = _on_cell_of(evidence.state, momentum, evidence) or evidence.state
    return Objection(Outcome.UNSTABLE, start=start, shaken=True)


CHECKS: tuple[Check, ...] = (
    is_no_cat,
    has_settled,
    is_not_critical,
    has_no_lower_image,
    resolves_correlations,
    resolves_the_gap,
    has_explained_variance,
    resolves_soft_bands,
    is_stable,
)


def _finer(goal: Goal) -> Goal:
    return replace(goal, svd_min=max(goal.svd_min / _FINER, SMALLEST_SVD_MIN))


def _on_cell_of(state: InfiniteMPS, momentum: float, evidence: Evidence) -> InfiniteMPS | None:
    """The state on the longer cell in which a mode of this momentum repeats, if it may be."""
    multiple = Fraction(momentum / (2 * pi)).limit_denominator(_LONGEST_MULTIPLE).denominator
    if multiple == 1 or evidence.problem.settings.cell or multiple * state.cell > MAX_CELL:
        return None
    return state.with_cell(multiple * state.cell)


def _halves(state: InfiniteMPS) -> Iterator[InfiniteMPS]:
    """The state with its bond cut down to either side of its slowest mode."""
    if len(state.tensors[0]) == 1:
        return
    basis, side = widest_division(subleading(state.canonical[0], tolerance=ROUGHLY**2)[1][0])
    for part in side, ~side:
        with suppress(InputError):  # nothing is left of it
            yield InfiniteMPS(restricted(state.tensors, basis[:, part]), 0, state.sites).branches[0]
