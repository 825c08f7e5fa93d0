"""Bisection of the places where the phase changes.

Converged points cannot come arbitrarily close to a continuous transition. Once bisection meets an
unresolved or gapless one, it goes on with states of fixed χ, which fall on one side even there. The
place where they switch moves towards the transition as χ doubles, which enters the uncertainty.
"""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from itertools import pairwise
from math import dist
from typing import NamedTuple

from mpsqcnn.study.grid import Point, rounded

_BONDS = (16, 32, 64)
_OPEN = "unresolved", "gapless"  # labels that put a point on neither side


class Probe(NamedTuple):
    """A request for the phase at a point: the converged one, or that of a state of fixed `chi`.

    `unbroken` says that the phases on both sides are symmetric.
    """

    point: Point
    chi: int | None = None
    unbroken: bool = False


class Transition(NamedTuple):
    """`low` and `high` are the nearest converged points. `chi` is the last fixed one."""

    point: Point
    uncertainty: float
    before: str
    after: str
    low: Point
    high: Point
    chi: int | None


_Search = Generator[Probe, str, list[Transition]]


def fixed_chi_options(chi: int) -> dict[str, float]:
    """The sweeps double with χ, so that the bias of too short a run shrinks too, and is seen to."""
    return {"chi_max": chi, "max_sweeps": 6 * chi, "max_correlation_length": 1e4}


def refine(
    lines: Sequence[Sequence[Point]],
    phases: Mapping[Point, str],
    tolerance: float,
    ask: Callable[[list[Probe]], list[str]],
) -> list[Transition]:
    """All searches advance together, so that each round of probes runs in parallel."""
    answers: dict[_Search, str | None] = dict.fromkeys(_searches(lines, phases, tolerance))
    found: list[Transition] = []
    while answers:
        probes = {}
        for search, answer in answers.items():
            try:
                probes[search] = next(search) if answer is None else search.send(answer)
            except StopIteration as finished:
                found += finished.value
        answers = dict(zip(probes, ask(list(probes.values())), strict=True))
    return sorted(found, key=lambda transition: transition.point)


def _searches(
    lines: Sequence[Sequence[Point]], phases: Mapping[Point, str], tolerance: float
) -> Iterator[_Search]:
    for line in lines:
        gapped = [k for k, point in enumerate(line) if phases[point] not in _OPEN]
        for first, last in pairwise(gapped):
            low, high = line[first], line[last]
            # The edges of a gapless phase are not where a label changes.
            is_thin = [phases[point] for point in line[first:last]].count("gapless") < 2
            if phases[low] != phases[high] and is_thin:
                yield _bisect(low, high, phases[low], phases[high], tolerance)


def _between(low: Point, high: Point, share: float) -> Point:
    return tuple(rounded(a + share * (b - a)) for a, b in zip(low, high, strict=True))


def _bisect(low: Point, high: Point, before: str, after: str, tolerance: float) -> _Search:
    while dist(low, high) > 2 * tolerance:
        middle = _between(low, high, 0.5)
        label = yield Probe(middle)
        if label == before:
            low = middle
        elif label == after:
            high = middle
        elif label in _OPEN:
            return [(yield from _bisect_at_fixed_chi(low, high, before, after, tolerance))]
        else:
            first = yield from _bisect(low, middle, before, label, tolerance)
            return first + (yield from _bisect(middle, high, label, after, tolerance))
    return [
        Transition(_between(low, high, 0.5), dist(low, high) / 2, before, after, low, high, None)
    ]


def _bisect_at_fixed_chi(
    low: Point, high: Point, before: str, after: str, tolerance: float
) -> Generator[Probe, str, Transition]:
    """The two phases' edges are found apart, since at small χ they need not meet."""
    width, earlier, unbroken = dist(low, high), None, "SB" not in (before, after)
    step = tolerance / 4
    for chi in _BONDS:
        seen = {0.0: before, 1.0: after}
        edges = []
        for label, inside, outside in ((before, 0.0, 1.0), (after, 1.0, 0.0)):
            while width * abs(outside - inside) > step:
                share = (inside + outside) / 2
                if share not in seen:
                    seen[share] = yield Probe(_between(low, high, share), chi, unbroken)
                inside, outside = (share, outside) if seen[share] == label else (inside, share)
            edges.append(inside)
        centre = sum(edges) / 2
        moved = 0.5 if earlier is None else abs(centre - earlier)
        spread = (abs(edges[1] - edges[0]) / 2 + 1.5 * moved) * width + step / 2
        uncertainty = min(spread, max(centre, 1 - centre) * width)
        if earlier is not None and uncertainty <= tolerance:
            break
        earlier = centre
    return Transition(_between(low, high, centre), uncertainty, before, after, low, high, chi)
