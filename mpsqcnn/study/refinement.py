"""Which stretches of a study's lines hold a transition, and what to ask about each."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from math import dist
from typing import Any

from mpsqcnn.boundaries.result import (
    BKT,
    CONTINUOUS,
    FIRST_ORDER,
    UNRESOLVED,
    Doubt,
    Finding,
    Located,
)
from mpsqcnn.study.grid import Point, between
from mpsqcnn.study.searches import UNNAMED, Ask, Row, Search, Segment, Transition, finished

_MOST_DOUBTS = 3  # points solved in turn, after which following the branches is given up
_GAPLESS_HALVINGS = 2  # each point is dear, and near such a boundary its name is the least sure
_CENTRAL = 0.1  # of a bracket: a point nearer to its end would hardly shorten it
_ROOM = 0.7  # of the way to a gapless row: a gap that closes later leaves none for another phase
_JUST_BEYOND = 0.3  # of the way from a closed gap to a gapless row, where a gap is looked for
_BRACKET = Located(0.5, 0.5, UNRESOLVED, "between two solved points")
_JUMP = 1e-3  # an infidelity per site below which neighbours are in one phase


def refine(
    lines: Sequence[Sequence[Row]],
    infidelity: Callable[[Point, Point], float],
    tolerance: float,
    ask: Ask,
) -> list[Transition]:
    """The transitions on these lines, each from its low end to its high one."""
    planned = [list(_searches(line, tolerance, _jumps(line, infidelity))) for line in lines]
    found = iter(finished([search for line in planned for search in line], ask))
    return [
        transition
        for line, searches in zip(lines, planned, strict=True)
        for transition in _joined([each for _ in searches for each in next(found)], line)
    ]


def _jumps(line: Sequence[Row], infidelity: Callable[[Point, Point], float]) -> set[Point]:
    """The rows after which the state changes faster than on either side.

    A jump in the energy's slope needs one in the state, and so shows here too.
    """
    steps = list(pairwise(row.point for row in line if row.can_follow))
    changes = [infidelity(*step) for step in steps]
    rates = [0, *(c / dist(*step) ** 2 for c, step in zip(changes, steps, strict=True)), 0]
    return {
        low
        for k, (low, _) in enumerate(steps)
        if changes[k] > _JUMP and rates[k + 1] >= max(rates[k], rates[k + 2])
    }


def _searches(
    line: Sequence[Row], tolerance: float, jumps: set[Point], doubts: int = 0
) -> Iterator[Search]:
    """Rows that did not converge may look like either side, so the search passes over them."""
    anchors = []
    for _, run in groupby(enumerate(line), lambda pair: pair[1].phase):
        gapped = [(k, row) for k, row in run if row.is_gapped]
        anchors += [k for k, row in gapped if row.converged] or [k for k, _ in gapped]
    for first, last in pairwise([-1, *anchors, len(line)]):
        inside = [row for row in line[first + 1 : last] if not row.is_gapped]
        ends = [line[k] for k in (first, last) if 0 <= k < len(line)]
        if len(ends) == 2:
            is_jump = any(row.point in jumps for row in line[first:last])
            if inside or is_jump or ends[0].phase != ends[1].phase:
                yield _between_gapped(ends[0], inside, ends[1], tolerance, doubts)
        elif ends and inside:
            yield _edge(ends[0], inside if first >= 0 else inside[::-1], tolerance, doubts)
        yield from _between_gapless(inside)


def _between_gapped(
    low: Row, inside: Sequence[Row], high: Row, tolerance: float, doubts: int
) -> Search:
    segment, differ = _segment(low, high), low.phase != high.phase
    found: Finding = Doubt() if differ else None
    if low.can_follow and doubts <= _MOST_DOUBTS:
        found = yield segment
    if isinstance(found, Located):
        return [Transition(segment, found)]
    is_closed = any(row.label == "gapless" for row in inside)
    is_wide = dist(low.point, high.point) > 2 * tolerance
    first, last = list[Transition](), list[Transition]()
    if is_closed and low.can_follow:
        first = yield from _edge(low, inside, tolerance, doubts)
        last = yield from _edge(high, inside[::-1], tolerance, doubts)
    elif found and differ and is_wide and low.can_follow and (inside or found.is_adrift):
        first, last = (yield from _end(low, high)), (yield from _end(high, low))
    if first and last:
        inner = yield from _around(first[-1], last[0], segment, tolerance, doubts)
        return first[:-1] + inner + last[1:]
    if first or last:  # what one gap shows still narrows the stretch
        start = max(first[0].bounds(segment)[0], 0) if first else 0
        end = min(last[0].bounds(segment)[1], 1) if last else 1
        return [_bracket(low, high).within(segment, *((start, end) if start < end else (0, 1)))]
    if found and is_wide and not inside:
        share = min(max(found.position, _CENTRAL), 1 - _CENTRAL)
        middle = yield between(low.point, high.point, share)
        return (yield from _again([low, middle, high], tolerance, doubts))
    return [_bracket(low, high)] if is_closed or (found and differ) else []


def _again(rows: Sequence[Row], tolerance: float, doubts: int) -> Search:
    """Search a stretch in which one more point has been solved."""
    line, transitions = sorted(set(rows)), []
    for search in _searches(line, tolerance, {row.point for row in line}, doubts + 1):
        transitions += yield from search
    return transitions


def _around(
    first: Transition, last: Transition, whole: Segment, tolerance: float, doubts: int
) -> Search:
    """The ends of two gapped phases. They are one, unless a gapless row or a stretch parts them."""
    (a, b), (c, d) = first.bounds(whole), last.bounds(whole)
    is_parted = not first.segment.rows[1].is_gapped and a < d and a + min(b, d) < max(c, a) + d
    if not is_parted and (c + d - a - b) / 2 * dist(whole.start, whole.end) > 2 * tolerance:
        middle = yield between(first.point, last.point, 0.5)
        if middle.is_gapped:
            return (yield from _again([whole.rows[0], middle, whole.rows[1]], tolerance, doubts))
        first = first.with_rows(first.segment.rows[0], middle)
        last, is_parted = last.with_rows(middle, last.segment.rows[1]), True
    if is_parted:
        return [first.within(whole, a, min(b, d)), last.within(whole, max(c, a), d)]
    merged = Transition(whole, Located(0, 0, UNRESOLVED, "the gaps on both sides close"))
    return [merged.within(whole, max(min(a, c), 0), min(max(b, d), 1))]


def _end(gapped: Row, other: Row) -> Search:
    """That of one gapped phase, towards another."""
    found = yield Segment(gapped.point, other.point, (gapped, other), is_one_sided=True)
    if not isinstance(found, Located):
        return []
    return [Transition(_segment(gapped, other), found).ascending()]


def _edge(gapped: Row, beyond: Sequence[Row], tolerance: float, doubts: int) -> Search:
    """The end of a gapped phase, towards the rows that follow it."""
    gapless = [row for row in beyond if row.label == "gapless"]
    other = (gapless or beyond)[0]
    named = next((row for row in gapless if row.name not in UNNAMED), other)
    found = (yield _segment(gapped, other)) if gapped.can_follow and other.can_follow else None
    if not isinstance(found, Located):
        if not gapless:
            return []
        found = _BRACKET
    if found.kind == BKT and other.is_isolated:
        found = _BRACKET._replace(may_reopen=True)
    nearest, end = found.position - found.uncertainty, found.position + 2 * found.uncertainty
    end = 0.5 if found.kind == UNRESOLVED else end
    if found.may_reopen and end < _ROOM and doubts < _MOST_DOUBTS:
        share = end + _JUST_BEYOND * (1 - end)
        if (middle := (yield between(gapped.point, other.point, share))).is_gapped:
            return (yield from _again([gapped, middle, other, named], tolerance, doubts))
    up_to_row: dict[str, Any] = {"position": (nearest + 1) / 2, "uncertainty": (1 - nearest) / 2}
    if found.kind == CONTINUOUS and found.may_reopen:
        if end < 1 and not other.is_isolated:  # into a phase, it may have an exponential tail
            found = _BRACKET._replace(**up_to_row)
    elif found.kind == CONTINUOUS and abs(found.position - 1) < found.uncertainty:
        found = found._replace(**up_to_row)  # ξ stays short, so the gapless row is beyond it
    return [Transition(Segment(gapped.point, other.point, (gapped, named)), found).ascending()]


def _between_gapless(rows: Sequence[Row]) -> Iterator[Search]:
    """A name that only one row has, between two others, is that of a critical point."""
    named = (row for row in rows if row.name not in UNNAMED)
    runs = [list(run) for _, run in groupby(named, lambda row: row.name)]
    for first, last in pairwise(run for run in runs if len(run) > 1):
        if first[-1].name != last[0].name:
            yield _halved(first[-1], last[0])


def _halved(low: Row, high: Row) -> Search:
    for _ in range(_GAPLESS_HALVINGS):
        middle = yield between(low.point, high.point, 0.5)
        if middle.phase not in (low.phase, high.phase):
            break
        low, high = (middle, high) if middle.phase == low.phase else (low, middle)
    return [_bracket(low, high)]


def _segment(start: Row, end: Row) -> Segment:
    return Segment(start.point, end.point, (start, end))


def _bracket(start: Row, end: Row) -> Transition:
    return Transition(_segment(start, end), _BRACKET)


def _joined(transitions: Sequence[Transition], line: Sequence[Row]) -> Iterator[Transition]:
    """A row exactly at a first-order transition may have a name of its own, but is no phase."""
    earlier = None
    for transition in sorted(transitions, key=lambda each: each.point):
        widened = transition.with_rows(*(_beyond(transition, line, side) for side in (0, 1)))
        if widened.segment.rows != earlier:
            yield widened
        earlier = widened.segment.rows


def _beyond(transition: Transition, line: Sequence[Row], side: int) -> Row:
    row, found = transition.segment.rows[side], transition.found
    is_on_it = found.kind == FIRST_ORDER and abs(found.position - side) <= found.uncertainty
    place = line.index(row) + 2 * side - 1 if is_on_it and row in line else -1
    return line[place] if 0 <= place < len(line) else row
