"""What a search for transitions works on, and how many are taken forward together.

A search is a generator. It yields a point to have it solved and named, or a segment to have it
searched, so that each round of requests can run in parallel.
"""

from collections.abc import Callable, Generator, Sequence
from math import dist, inf
from typing import Any, NamedTuple

from mpsqcnn.boundaries.result import Finding, Located
from mpsqcnn.phases.theories import MINIMAL
from mpsqcnn.study.grid import Point, between

UNNAMED = "unresolved", "gapless"  # names that do not say which phase it is


class Row(NamedTuple):
    """A solved point. `can_follow` says that its state is of an infinite chain."""

    point: Point
    label: str
    name: str
    converged: bool
    can_follow: bool
    central_charge: float = inf

    @property
    def phase(self) -> tuple[str, str]:
        return self.label, self.name

    @property
    def is_gapped(self) -> bool:
        return self.label not in UNNAMED

    @property
    def is_isolated(self) -> bool:
        """Whether its c is that of a transition, and of no phase."""
        return self.central_charge < MINIMAL


class Segment(NamedTuple):
    """A straight path, and the rows whose states stand for the phases at its two ends.

    On one that `is_one_sided`, only the end of the first phase is sought.
    """

    start: Point
    end: Point
    rows: tuple[Row, Row]
    is_one_sided: bool = False


class Transition(NamedTuple):
    """`found` counts its position and uncertainty in units of the segment."""

    segment: Segment
    found: Located

    @property
    def point(self) -> Point:
        return between(self.segment.start, self.segment.end, self.found.position)

    @property
    def uncertainty(self) -> float:
        return self.found.uncertainty * dist(self.segment.start, self.segment.end)

    def bounds(self, line: Segment) -> tuple[float, float]:
        """Its error bar, in units of a segment that runs the same way on the same line."""
        offset, scale = _placed(self.segment, line)
        middle, half = offset + scale * self.found.position, scale * self.found.uncertainty
        return middle - half, middle + half

    def within(self, line: Segment, low: float, high: float) -> Transition:
        """The inverse of `bounds`."""
        offset, scale = _placed(self.segment, line)
        position, half = ((low + high) / 2 - offset) / scale, (high - low) / 2 / scale
        return self._replace(found=self.found._replace(position=position, uncertainty=half))

    def with_rows(self, before: Row, after: Row) -> Transition:
        return self._replace(segment=self.segment._replace(rows=(before, after)))

    def ascending(self) -> Transition:
        """From the low end of its segment to the high one."""
        return self.reversed() if self.segment.start > self.segment.end else self

    def reversed(self) -> Transition:
        start, end, rows, _ = self.segment
        found = self.found._replace(position=1 - self.found.position)
        return Transition(Segment(end, start, (rows[1], rows[0])), found)


def _placed(part: Segment, whole: Segment) -> tuple[float, float]:
    length = dist(whole.start, whole.end)
    return dist(whole.start, part.start) / length, dist(part.start, part.end) / length


Request = Point | Segment
Search = Generator[Request, Any, list[Transition]]
Ask = Callable[[list[Request]], Sequence[Row | Finding]]


def finished(searches: Sequence[Search], ask: Ask) -> list[list[Transition]]:
    """What each search returns."""
    answers: dict[Search, Row | Finding] = dict.fromkeys(searches)
    found: dict[Search, list[Transition]] = {}
    while answers:
        requests = {}
        for search, answer in answers.items():
            try:
                requests[search] = search.send(answer)
            except StopIteration as end:
                found[search] = end.value
        answers = dict(zip(requests, ask(list(requests.values())), strict=True))
    return [found[search] for search in searches]
