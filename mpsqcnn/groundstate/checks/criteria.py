"""The checks of a run on an infinite chain. Each passes, or objects and may say what to try.

A vanishing gradient cannot show a cat, a wrong cell or a lower state elsewhere, so these do.
"""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from math import inf, pi, sqrt
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.algorithms.base import WEAK, Goal
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.blocks.conversion import dense_state, embedded
from mpsqcnn.groundstate.blocks.correlations import correlation_length, slowest_mode
from mpsqcnn.groundstate.blocks.environments import environments
from mpsqcnn.groundstate.checks.evidence import SAME_ENERGY, Evidence
from mpsqcnn.groundstate.checks.variance import is_explained, promise
from mpsqcnn.groundstate.problem import WEAKEST
from mpsqcnn.groundstate.settings import SMALLEST_SVD_MIN
from mpsqcnn.operators.sites import MAX_CELL
from mpsqcnn.states.canonical import restricted, subleading, widest_division
from mpsqcnn.states.infinite import InfiniteMPS

_LONGEST_MULTIPLE = 6  # of a cell, that a slow or soft mode is taken to ask for
_CAT_CHI = 48  # enough to show a cat's branches
_CAT_LENGTH = 30  # sites; branches that are nearly apart converge too slowly to wait for more
_AS_LOW = 1e-3  # over ξ²: far less than a branch of a critical state costs
_SHORTER = 5  # a branch's correlation length is below the cat's by this factor, at least
_MARGIN = 3  # times svd_min, which g/Δ may reach: it is a bound that is rarely met
_FAR_FROM_CRITICAL = 3e-4  # ξ·svd_min, which no critical chain has below 1e-3
_COARSER, _SCALING = 10, 2  # at a critical point, ξ falls by 4 or more where svd_min rises tenfold
_LONG = 0.3  # error·ξ², above which long correlations alone explain why no gap is seen


class Objection(NamedTuple):
    """The outcome if nothing helps, and a new goal to go on to, or a new state to start from.

    A state that is to be `shaken` is stationary, and would not move by itself.
    """

    outcome: Outcome
    goal: Goal | None = None
    start: InfiniteMPS | None = None
    shaken: bool = False
    certain: bool = False


Check = Callable[[Evidence], Objection | None]


def is_no_cat(evidence: Evidence) -> Objection | None:
    """A nearly degenerate transfer matrix may hold several branches, or entangled edges."""
    run, plain = evidence.run, evidence.problem.plain
    if evidence.correlation_length < _CAT_LENGTH:
        return None
    whole = dense_state(run.state.truncated(_CAT_CHI, evidence.goal.svd_min), run.mpo)
    assert isinstance(whole, InfiniteMPS)
    if len(whole.branches) > 1:
        return Objection(Outcome.CAT, start=whole.branches[0], certain=True)
    whole = _on_cell_of(whole, np.angle(slowest_mode(run.state)), evidence) or whole
    basis, side = widest_division(subleading(whole.canonical[0], tolerance=1e-4)[1][0])
    for part in side, ~side:
        try:
            half = InfiniteMPS(restricted(whole.tensors, basis[:, part]), 0, whole.sites).branches[
                0
            ]
        except InputError:
            continue
        if (
            length := max(half.correlation_length(1e-3), 1)
        ) * _SHORTER < evidence.correlation_length:
            energy = environments(embedded(half, plain), plain).energy  # type: ignore[arg-type]
            if energy < run.energy + _AS_LOW * evidence.goal.unit / length**2 + promise(run):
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
    """At a critical point truncation alone sets ξ, which then falls as fast as svd_min rises."""
    run, goal, length = evidence.run, evidence.goal, evidence.correlation_length
    if (
        run.saturated
        or length * goal.svd_min < _FAR_FROM_CRITICAL
        or (evidence.rough_gap.is_open and evidence.problem.mpo.has_tails)
    ):
        return None
    coarser = evidence.coarser(run.state.chi, _COARSER * goal.svd_min)
    if _SCALING * correlation_length(coarser.state) > length or coarser.state.chi == 1:
        return None
    return Objection(
        Outcome.CRITICAL, replace(goal, svd_min=max(goal.svd_min / _COARSER, SMALLEST_SVD_MIN))
    )


def has_no_lower_image(evidence: Evidence) -> Objection | None:
    """The wrong side of a weak bias is a local minimum."""
    excess, image = min(evidence.images, key=lambda pair: pair[0], default=(0, None))
    if image and excess < -SAME_ENERGY and evidence.is_above(image):
        return Objection(Outcome.RIVAL, start=image.of(evidence.state))
    return None


def resolves_the_gap(evidence: Evidence) -> Objection | None:
    """A gradient g leaves the state about g/Δ from its minimum, however strong other terms are."""
    if evidence.run.saturated or evidence.problem.sector:
        return None
    unit = max(abs(evidence.gap.value), evidence.gap.error, WEAKEST)
    distance = sqrt(evidence.variance.one) / unit
    if (
        distance > _MARGIN * evidence.goal.svd_min
        and unit * _MARGIN * max(1, evidence.correlation_length) < evidence.goal.unit
    ):
        return Objection(Outcome.OUT_OF_SWEEPS, replace(evidence.goal, unit=unit))
    return None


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
    resolves_the_gap,
    has_explained_variance,
    resolves_correlations,
    is_stable,
)


def _on_cell_of(state: InfiniteMPS, momentum: float, evidence: Evidence) -> InfiniteMPS | None:
    """The state on the longer cell in which a mode of this momentum repeats, if it may be."""
    multiple = Fraction(momentum / (2 * pi)).limit_denominator(_LONGEST_MULTIPLE).denominator
    if multiple == 1 or evidence.problem.settings.cell or multiple * state.cell > MAX_CELL:
        return None
    return state.with_cell(multiple * state.cell)
