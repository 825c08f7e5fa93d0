"""Where a gapped phase ends in a gapless one, from the way that its gap closes.

At a Pokrovsky–Talapov transition the gap falls linearly, and the state goes on beyond it as an
unstable one. At a BKT transition it falls as W exp(−a/δ^σ) with the distance δ, and is too small to
compute long before it is reached. There δ = σ ln(W/gap) · gap/gap′, and only bounds on σ and W are
known. That makes the uncertainty wide.
"""

from collections.abc import Iterator
from itertools import islice
from math import log, sqrt
from typing import NamedTuple

from mpsqcnn._support.errors import InputError
from mpsqcnn.boundaries.branches import Branches
from mpsqcnn.boundaries.crossing import crossed
from mpsqcnn.boundaries.path import Path
from mpsqcnn.boundaries.result import BKT, CONTINUOUS, FIRST_ORDER, Doubt, Finding, Located
from mpsqcnn.boundaries.sides import Sides
from mpsqcnn.groundstate.algorithms.base import WEAK, logger
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.checks.evidence import Evidence
from mpsqcnn.groundstate.continuation import Followed, embeddings
from mpsqcnn.groundstate.starts.infinite import disturbed
from mpsqcnn.states.infinite import InfiniteMPS

# A state's χ, and the looks at its gap. The third is at χ = 24, and the rest shows its error.
_EFFORT = 32, 3
_STIFF_EFFORT = 12, 2  # beside a far stronger term, that look takes a thousand steps of Lanczos
_RIVAL_CHI = 16
_FIRST_STEP, _MOST_STEPS = 0.3, 9
_PRECISION = 1e-3  # of the weakest coupling: a gap to more digits takes many times as long
_CLEAR = 5  # times its error: a gap whose logarithm means something
_LINEAR = 0.15  # of a gap, after a step to where it would vanish; an exponential keeps a third
_ON_LINE, _BENT = 0.25, 0.5  # of a step: two lines with one zero, and two on an exponential
_SMALL = 0.1  # of H's scale: a gap that follows its asymptotic law
_UNCONVERGED = 0.3  # of a level's move from the copy before: what a wider one would still gain
_LOCAL = 4  # a ratio of two gaps beyond which their rate is not that at either
# Bounds on (σ, W over H's scale). σ is ½, unless SU(2) holds the flow on its separatrix.
_GENERIC, _ON_SEPARATRIX = ((0.5, 3), (0.5, 200)), ((0.6, 5), (1.0, 10))
_SU2 = 3  # generators
_VELOCITY = 3  # in units of H's scale: the usual gap times ξ
_STILL_TO_FALL = 0.65  # of 1/ξ's fall as χ doubles: all that is left of it where c = 1
_SCALING = 2  # sites: a shorter ξ follows no law
_RELATIVISTIC = 0.55  # an exponent: a Pokrovsky–Talapov transition has at most ½
_DISTINCT = 0.05  # in a density matrix: more than two rough states of one phase differ by
_HOPE = 3  # times its estimated error, by which a gapless state's energy may yet fall
_LEVEL = 1e-6  # of H's scale: two energies that a gap's error does not tell apart


class _Sample(NamedTuple):
    """The gap is in H's own units, and negative where the state is unstable."""

    position: float
    gap: float
    error: float
    state: Followed

    @property
    def is_clear(self) -> bool:
        return self.gap > _CLEAR * self.error

    @property
    def scale(self) -> float:
        """That of H. Where its strongest terms are a constraint, the velocity stands in for it."""
        problem, velocity = self.state.problem, self.gap * max(self.state.correlation_length, 1)
        return min(problem.mpo.scale, velocity) if problem.weakest < WEAK else problem.mpo.scale


def end(path: Path, gapped: InfiniteMPS, other: InfiniteMPS, tolerance: float) -> Finding:
    """Where the gap of the phase at the start closes, whatever lies beyond."""
    sides = Sides(path, gapped, other, is_last_gapless=True)
    return _Walk(path, sides).closing(tolerance) or Doubt()


def edge(path: Path, gapped: InfiniteMPS, gapless: InfiniteMPS, tolerance: float) -> Finding:
    """From the ground states at the start and at the end. It may lie outside of the path.

    That is since a chain with a long ξ seems gapless, and one with a heavy soliton seems stable.
    """
    sides = Sides(path, gapped, gapless, is_last_gapless=True)
    walk = _Walk(path, sides)
    found = walk.closing(tolerance)
    if not walk.clear:
        return Doubt()
    # It is first-order if the gapless state is lower somewhere before the gap has closed.
    last = walk.clear[-1]
    sharp = found if found and found.kind == CONTINUOUS else None
    problem = path.problem(sharp.position - 2 * sharp.uncertainty if sharp else last.position)
    own = last.state.moved(problem, last.state.chi)
    rivals = list(_rivals(path, sides, gapless, own))
    if not rivals:
        return found or Doubt()
    start, rival = min(rivals, key=lambda pair: pair[1].energy)
    level = _LEVEL * problem.mpo.scale
    is_exact = sharp and sharp.uncertainty < _LEVEL and abs(rival.energy - own.energy) < level
    if sharp and is_exact:  # as where a ferromagnet turns into the plane
        return sharp._replace(kind=FIRST_ORDER, method="the gap closes where the energies cross")
    # Solitons hardly repel, so where one costs nothing, many are about as low. That is no crossing.
    if rival.energy + (level if sharp else -_HOPE * rival.energy_error) > own.energy:
        return found or Doubt()
    first = crossed(Branches(path, sides, (walk.clear[0].state, start)), tolerance)
    if isinstance(first, Located) and first.kind == FIRST_ORDER:
        return first
    return found if found and rival.energy > own.energy - own.energy_error else Doubt()


def _rivals(
    path: Path, sides: Sides, gapless: InfiniteMPS, own: Followed
) -> Iterator[tuple[Followed, Followed]]:
    """The gapless state at the end of the path and beside `own`, if it gets there as another.

    It is taken with its charges, which keep it apart, and without, which costs a small χ less.
    """
    chi = _RIVAL_CHI // (1 + (own.problem.weakest < WEAK))
    # On one site it could not stagger.
    free = disturbed(gapless.with_cell(1 if gapless.cell > 1 else 2), own.problem.rng)
    for state in (gapless,) if own.problem.sector else (gapless, free):
        start = next(embeddings(state, path.generic)).moved(path.problem(1), chi)
        rival = start.moved(own.problem, chi)
        distance = sides.signature(rival.state).distance(sides.signature(own.state))
        if rival.is_settled and distance > _DISTINCT:
            yield start, rival


class _Walk:
    """Samples of the gap. `limit` is where the phase was lost, or else the end of the path."""

    def __init__(self, path: Path, sides: Sides) -> None:
        self._path, self._sides = path, sides
        self._start = next(embeddings(sides.ends[0].state, path.generic))
        self._samples, self._limit = list[_Sample](), 1.0
        self._line: Located | None = None

    @property
    def clear(self) -> list[_Sample]:
        return [sample for sample in self._samples if sample.is_clear]

    def closing(self, tolerance: float) -> Located | None:
        """Step to where the last two gaps point, until one lands there or they are small."""
        at: Located | float | None = 0.0
        for _ in range(_MOST_STEPS):
            if not isinstance(at, float):
                break
            nearest = self._nearest(at)
            start = nearest.state if nearest else self._start
            if sample := _sample(self._path, self._sides, start, at):
                self._samples = sorted([*self._samples, sample], key=lambda each: each.position)
                at = self._next(sample, tolerance) if self.clear[1:] else self._second()
            elif nearest and nearest.position < at:
                self._limit, at = at, (at + nearest.position) / 2
                if self.clear[1:] and not nearest.state.is_resolved:  # only χ has lost it
                    at = self._exponential()
            elif nearest:
                at = (at + nearest.position) / 2
            else:
                break
        found = at if isinstance(at, Located) else self._line
        if found and (found.kind == BKT or self._is_relativistic()):
            return found._replace(may_reopen=True)
        return found

    def _is_relativistic(self) -> bool:
        """Whether ξ grows as 1/gap, as it does towards a critical point."""
        first, last = self.clear[0], self.clear[-1]
        short, long = first.state.correlation_length, last.state.correlation_length
        return long > max(
            _SCALING, max(short, _SCALING / 4) * (first.gap / last.gap) ** _RELATIVISTIC
        )

    def _nearest(self, at: float) -> _Sample | None:
        return min(self._samples, key=lambda each: abs(each.position - at), default=None)

    def _second(self) -> float:
        """Two clear gaps are needed, if need be from behind the start."""
        first, *others = self._samples
        if first.is_clear and not others:
            return first.position + _FIRST_STEP * (self._limit - first.position)
        if first.is_clear and (others[0].position - first.position > _FIRST_STEP / 2):
            return (first.position + others[0].position) / 2
        return 2 * first.position - _FIRST_STEP

    def _next(self, newest: _Sample, tolerance: float) -> Located | float | None:
        *earlier, before, last = self.clear
        beyond = [each for each in self._samples if each.position > last.position]
        if last.gap >= before.gap:
            end = beyond[0].position if beyond else self._limit
            return (last.position + end) / 2 if end > last.position else None
        line = _linear(before, last)
        target, step = min(line.position, self._limit), line.position - last.position
        closed = next((each for each in beyond if each.gap < _LINEAR * last.gap), None)
        if closed and closed.state.is_resolved:
            found = _linear(last, closed)
            is_close = abs(closed.gap) < closed.error or found.uncertainty < tolerance
            return found if is_close or abs(newest.gap) < newest.error else found.position
        is_bent = earlier and _linear(earlier[-1], before).position < line.position - _BENT * step
        is_lost_there = self._limit < min(line.position + _ON_LINE * step, 1)
        if earlier and not is_bent and is_lost_there and last.state.is_resolved:
            self._line = line  # the state falls apart as soon as it is unstable
            if line.uncertainty < tolerance:
                return line
        still_open = beyond[: beyond.index(closed)] if closed else beyond
        has_landed = any(each.position > target - _ON_LINE * step for each in still_open)
        if closed and not has_landed:
            # It may only be too small to compute, which a gap half-way there shows.
            if closed is not newest and abs(closed.position - line.position) < _ON_LINE * step:
                return line._replace(may_reopen=True)
            return min(line.position, (last.position + closed.position) / 2)
        is_small = last.gap < _SMALL * last.scale
        has_landed |= self._limit < 1 and not last.state.is_resolved
        if has_landed or (is_bent and (is_small or last.position == self._limit)):
            return self._exponential()
        if target == self._limit < 1:
            return (last.position + target) / 2
        return target if target > last.position else None

    def _exponential(self) -> Located | float | None:
        """From the last two gaps, once those are close enough to give the local rate."""
        *_, first, second = self.clear
        middle = (first.position + second.position) / 2
        if not second.gap < first.gap < _LOCAL * second.gap:
            return middle if second.gap < first.gap else None
        if second.state.correlation_length < 2 * _SCALING:  # an exponential tail has a long ξ
            return _linear(first, second)
        decay = (second.position - first.position) / log(first.gap / second.gap)
        gap = sqrt(first.gap * second.gap) / max(first.scale, second.scale)
        bounds = _ON_SEPARATRIX if self._path.group.dimension >= _SU2 else _GENERIC
        near, far = (
            max(middle + decay * power * log(width / gap), second.position)
            for power, width in bounds
        )
        method = "the gap closes exponentially, so the uncertainty is wide"
        return Located((near + far) / 2, (far - near) / 2, BKT, method)


def _sample(path: Path, sides: Sides, start: Followed, at: float) -> _Sample | None:
    """None where the phase is lost. In a fixed sector 1/ξ stands in for the gap."""
    try:
        problem = path.problem(at)
    except InputError:  # behind the start, a formula need not have a value
        return None
    chi, looks = _STIFF_EFFORT if problem.weakest < WEAK else _EFFORT
    state = start.moved(problem, min(chi, problem.settings.chi_max or chi))
    if not (state.is_settled and sides.signature(state.state).matches(sides.ends[0])):
        return None
    if problem.sector:
        coarse = state.moved(problem, state.chi // 2 + 1)
        fine, rough = (_VELOCITY / max(each.correlation_length, 1e-3) for each in (state, coarse))
        error = abs(rough - fine) * _STILL_TO_FALL / 2
        gap = fine - 2 * error
    else:
        evidence = Evidence(problem, state.run, problem.goal(state.run.mpo), Outcome.CHI)
        gaps = list(islice(evidence.gaps(_PRECISION * problem.weakest), looks))
        gap, error, _ = gaps[-1]
        error = max(error, _UNCONVERGED * (gaps[-2:][0].value - gap))
    logger.info("at %.7f: gap %.3g ± %.1g", at, gap * problem.mpo.scale, error * problem.mpo.scale)
    return _Sample(at, gap * problem.mpo.scale, error * problem.mpo.scale, state)


def _linear(first: _Sample, second: _Sample) -> Located:
    slope = (second.gap - first.gap) / (second.position - first.position)
    step = -second.gap / slope
    uncertainty = abs(step) / 2 + abs(second.error / slope)
    return Located(
        float(second.position + step), uncertainty, CONTINUOUS, "the gap closes linearly"
    )
