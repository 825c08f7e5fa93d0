"""Finite-entanglement scaling (Pollmann, Mukerjee, Turner and Moore, arXiv:0812.2903).

In a conformal theory a finite χ acts as a length ξ ∝ χ^κ, and S = (c/6) ln ξ. A gap shows long
before ξ reaches the true one: at a sixth of it, the slope has already fallen by a tenth.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain, islice
from math import hypot, log, sqrt
from typing import NamedTuple

import numpy as np

from mpsqcnn.groundstate.algorithms.dmrg import FIRST_CHI
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.checks.criteria import is_stable
from mpsqcnn.groundstate.checks.evidence import Evidence
from mpsqcnn.groundstate.origin import Origin
from mpsqcnn.groundstate.rivals import SAME_ENERGY
from mpsqcnn.groundstate.series import (
    Sample,
    Series,
    charged_series,
    given_series,
    open_series,
    ordered_series,
    symmetric_series,
)
from mpsqcnn.phases.theories import MINIMAL, SATURATED, flows_to_a_theory, nearest_theory
from mpsqcnn.states.infinite import InfiniteMPS

_LONG = 150  # sites: a slope that holds up to here rules out a true ξ of 300, and most up to 800
_LONGER = 1.35  # times that, where c is 1 or more and so needs a longer lever
_SHORTEST = 40  # sites, where χ runs out first; the slope must then hold twice as well
_AMPLE_CHI = 40  # a series that ends below it has failed, and not run out of χ
_DEAR_CHI = 60  # beyond it a sample costs more than all before it, and must have a use
_PARTNER_LENGTH = 70  # sites, which suffice for a second series that only corrects the first
CAT_LENGTH = 1e5  # sites: a length that only two branches give at these χ
_WINDOW, _LEAST_SPAN, _LEAST_SAMPLES = 12, 2.8, 4  # ratios of ξ, and samples, in one fit
_DRIFT = 0.14  # of c, between the last samples and all: twice the scatter of a critical chain
_SCATTER = 0.11  # of c: a little more than the corrections to scaling at `_SHORTEST`
_GROWTH = 0.25  # of κ: a cat grows faster than c allows, and a gapped state more slowly
_FALLING = 0.8  # of the fit's slope, at the last χ
_SYSTEMATIC = 0.045  # of c: what corrections to scaling leave at `_LONG`, with samples on one line
_ISING = Fraction(1, 2)
_OPEN_LENGTH = 20  # sites, where the lack of any cell has already shown that there is no gap
_OPEN_WIDER = 1.5  # times the error, since corrections to scaling are larger at such lengths
_OPEN_ERROR = 0.45  # in c: an open chain must single out one number of Fermi seas


class Scaling(NamedTuple):
    """The central charge with its error, and the samples that it was fitted to.

    `drift` is that of the slope, and `growth` is κ over what c implies. `theory` is the exact c
    that it stands for, if any.
    """

    central_charge: float
    error: float
    samples: Sequence[Sample]
    drift: float
    growth: float
    theory: Fraction | None

    @property
    def length(self) -> float:
        return self.samples[-1].correlation_length

    @property
    def is_straight(self) -> bool:
        """A gapped state that regains a symmetry on the way scatters about a steady slope."""
        return self.error < _SCATTER * self.central_charge

    @property
    def is_rough(self) -> bool:
        """One Z_n cannot keep two critical chains from ordering in turn, and a larger χ helps."""
        is_cyclic = self.samples[-1].run.mpo.order and self.central_charge > MINIMAL
        return bool(is_cyclic) and self.error > _SCATTER / 2 * self.central_charge

    @property
    def is_long(self) -> bool:
        return self.length > _LONGER * _LONG

    @property
    def is_saturating(self) -> bool:
        return self.drift < _FALLING - 1

    def holds(self, strictness: float) -> bool:
        return strictness * abs(self.drift) < _DRIFT and abs(self.growth - 1) < _GROWTH

    def is_steady(self, strictness: float = 1) -> bool:
        # With a large c or a short ξ, a gap can be too far off to bend the slope.
        is_plain = strictness == 1 and self.central_charge < 1
        flows = is_plain or flows_to_a_theory(self.central_charge, self.error)
        return flows and self.holds(strictness)


class Saturation(NamedTuple):
    """The entropy levels off at this sample, so the chain is gapped."""

    sample: Sample


class _Crossover(NamedTuple):
    """A cell held the state up to the last χ, and its slope was still on the way."""

    fit: Scaling


def scaling_of(state: InfiniteMPS, origin: Origin) -> Scaling | Saturation | None:
    """From the first series that is conclusive. Those with more symmetry are the cheaper."""
    problem = origin.problem.renewed()
    symmetric = symmetric_series(problem)
    first = list(islice(symmetric, 1))
    # A symmetric state that is a cat holds only the ordered one, twice over.
    is_cat = bool(first) and first[0].correlation_length > CAT_LENGTH
    found = _followed(ordered_series(problem) if is_cat else chain(first, symmetric), origin)
    if isinstance(found, Scaling) and found.theory != _ISING and found.central_charge < MINIMAL:
        ordered = None if is_cat else _followed(ordered_series(problem), None, _PARTNER_LENGTH)
        if isinstance(ordered, Scaling):
            return _averaged(found, ordered)
        # From one side alone, a tricritical Ising point looks like the Potts one.
        return found._replace(theory=None)
    others = (
        given_series(problem, state, charged=True),
        charged_series(problem, state),
        given_series(problem, state, charged=False),
    )
    repeats = False
    for each in chain([found], (_followed(series, origin) for series in others)):
        if isinstance(each, Scaling | Saturation):
            return each
        if isinstance(each, _Crossover) and each.fit.is_long:
            return None  # another series would only find the same states again
        repeats |= isinstance(each, _Crossover)
    return None if repeats else _incommensurate(open_series(problem))


def _averaged(symmetric: Scaling, ordered: Scaling) -> Scaling:
    """A finite χ pushes a state to one side of its transition, and the two sides err oppositely.

    The error falls as ξ to the dimension of the energy operator (Cardy and Calabrese,
    arXiv:1002.4353), which at the tricritical Ising point is only 1/5.
    """
    ends = symmetric.central_charge, ordered.central_charge
    error = hypot(symmetric.error / 2, ordered.error / 2, (ends[0] - ends[1]) / 2)
    charge = sum(ends) / 2
    return symmetric._replace(
        central_charge=charge, error=error, theory=nearest_theory(charge, error)
    )


def _followed(
    series: Series, origin: Origin | None, length: float = _LONG
) -> Scaling | Saturation | _Crossover | None:
    """Take samples until they scale or saturate."""
    samples, fit, has_waited = list[Sample](), None, False
    for sample in _rising(series):
        samples.append(sample)
        if len(samples) > 2 and 6 * _slope(samples[-3:]) < SATURATED:
            return _saturation(samples, origin)
        fit = _fitted(samples)
        longer = _LONGER if fit and fit.central_charge > MINIMAL else 1
        is_named = fit and (fit.theory or origin is None)  # a partner need not be
        if fit and is_named and fit.length >= longer * length and fit.is_steady():
            if has_waited or not fit.is_rough:
                return fit if _is_as_low(samples, origin) else None
            has_waited = True
        if sample.correlation_length > _WINDOW * _LONG and fit:
            return None
        if (
            fit
            and sample.chi > _DEAR_CHI
            and (fit.is_saturating or (fit.is_long and fit.drift < 0))
        ):
            break
    if not (samples and _is_as_low(samples, origin)):
        return None
    if fit and fit.length >= length and fit.is_steady():
        return fit
    is_ample = samples[-1].chi >= _AMPLE_CHI
    if fit and is_ample and fit.length >= _SHORTEST and fit.is_steady(2) and fit.is_straight:
        return fit
    if samples[-1].is_exact or (fit and fit.is_saturating):
        return _saturation(samples, origin)
    if fit and is_ample and (samples[-1].run.mpo.has_u1 or fit.is_long or 2 * fit.drift < -_DRIFT):
        return _Crossover(fit)
    return None


def _saturation(samples: Sequence[Sample], origin: Origin | None) -> Saturation | None:
    """A state that its cell has locked at the wrong density saturates too, but is unstable."""
    if origin is None or not _is_as_low(samples, origin):
        return None
    problem, run = origin.problem, replace(samples[-1].run, saturated=False)
    evidence = Evidence(problem, run, problem.goal(run.mpo, problem.weakest), Outcome.CHI)
    return None if is_stable(evidence) else Saturation(samples[-1])


def _rising(series: Series) -> Iterator[Sample]:
    for sample in series:
        if sample.correlation_length > CAT_LENGTH:
            return
        if (sample.chi >= FIRST_CHI - 2 and sample.correlation_length) or sample.is_exact:
            yield sample


def _is_as_low(samples: Sequence[Sample], origin: Origin | None) -> bool:
    """Whether the series is on its way to the solver's energy, and so is of the ground state."""
    if origin is None:
        return True
    energies = [sample.run.energy for sample in samples[-3:]]
    return energies[-1] - (max(energies) - energies[-1]) < origin.scaled_energy + SAME_ENERGY


def _incommensurate(series: Series) -> Scaling | None:
    """Only Fermi seas keep a state from repeating. Each adds 1 to c, and a Majorana mode ½."""
    samples = list[Sample]()
    for sample in series:
        samples.append(sample)
        if (fit := _fitted(samples)) and fit.length > _OPEN_LENGTH and fit.holds(1):
            seas, error = max(round(fit.central_charge), 1), _OPEN_WIDER * fit.error
            if abs(fit.central_charge - seas) < error < _OPEN_ERROR:
                halves = (c for c in (seas - 0.5, seas + 0.5) if c > 1)
                is_single = all(abs(fit.central_charge - c) > error for c in halves)
                return fit._replace(error=error, theory=Fraction(seas) if is_single else None)
    return None


def _slope(samples: Sequence[Sample], weights: Sequence[float] | None = None) -> float:
    logs = np.log([max(sample.correlation_length, 1e-3) for sample in samples])
    logs -= np.average(logs, weights=weights)
    weighted = logs if weights is None else logs * weights
    return float(weighted @ [sample.entropy for sample in samples] / (weighted @ logs or 1))


def _fitted(samples: Sequence[Sample]) -> Scaling | None:
    """The scatter falls as 1/χ, and the samples are weighted accordingly."""
    longest = samples[-1].correlation_length if samples else 0
    samples = [s for s in samples if longest / _WINDOW < s.correlation_length <= longest]
    lengths = [sample.correlation_length for sample in samples]
    if len(samples) < _LEAST_SAMPLES or not _LEAST_SPAN * min(lengths) < longest < CAT_LENGTH:
        return None
    logs, bonds = np.log(lengths), np.array([sample.chi for sample in samples], float)
    entropies = [sample.entropy for sample in samples]
    (slope, _), covariance = np.polyfit(logs, entropies, 1, w=bonds, cov=True)
    plain, charge = _slope(samples), 6 * float(slope)
    if min(charge, 6 * plain) < SATURATED:
        return None
    systematic = _SYSTEMATIC * charge * sqrt(max(_LONG / longest, 1))
    error = hypot(12 * sqrt(covariance[0, 0]), charge - 6 * plain, systematic)
    exponent = log(longest / lengths[0]) / log(bonds[-1] / bonds[0] + 1e-9)
    expected = 6 / (charge * (sqrt(12 / charge) + 1))
    drift = _slope(samples[-3:]) / plain - 1
    return Scaling(
        charge, error, samples, drift, exponent / expected, nearest_theory(charge, error)
    )
