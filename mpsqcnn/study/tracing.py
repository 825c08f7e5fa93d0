"""Transitions in a plane, joined into boundaries, with more points where a boundary bends."""

from collections.abc import Iterator, Sequence
from itertools import combinations, groupby, pairwise

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.boundaries.result import CONTINUOUS, FIRST_ORDER, Located
from mpsqcnn.study.grid import between
from mpsqcnn.study.searches import Ask, Search, Segment, Transition, finished

_NEIGHBOURS = 1.8  # steps of the grid: a little more than the longest diagonal of a cell
_HALVINGS = 3  # of a chord; each cuts its distance from the curve by four
_UNKNOWN_TURN = 0.5  # radians, that a boundary of two points is taken to bend by

Boundary = list[Transition]


def traced(
    transitions: Sequence[Transition], steps: Array, tolerance: float, ask: Ask
) -> list[Boundary]:
    """Each boundary in order along it, with one phase always before. `steps` are the grid's."""
    oriented = [
        each if _phases(each) == sorted(_phases(each)) else each.reversed()
        for each in transitions
        if not _is_at_gapless_row(each)
    ]
    boundaries = [
        boundary
        for _, group in groupby(sorted(oriented, key=_phases), _phases)
        for boundary in _joined(list(group), steps)
    ]
    tried = set[Segment]()
    for _ in range(_HALVINGS):
        wanted = [
            (boundary, place, segment)
            for boundary in boundaries
            for place, segment in _across_bends(boundary, tolerance)
            if segment not in tried
        ]
        tried |= {segment for _, _, segment in wanted}
        found = finished([_searched(segment) for _, _, segment in wanted], ask)
        for (boundary, place, _), new in reversed(list(zip(wanted, found, strict=True))):
            boundary[place:place] = new
    return boundaries


def _phases(transition: Transition) -> list[tuple[str, str]]:
    return [row.phase for row in transition.segment.rows]


def _is_at_gapless_row(transition: Transition) -> bool:
    """A row that a boundary runs through is critical, and is no region of its own."""
    found, sides = transition.found, enumerate(transition.segment.rows)
    at_row = (abs(found.position - k) <= found.uncertainty for k, r in sides if not r.is_gapped)
    return found.kind == CONTINUOUS and found.may_reopen and any(at_row)


def _joined(transitions: Sequence[Transition], steps: Array) -> list[Boundary]:
    """Chains, by the shortest links first. The two sides of a thin lobe are never linked."""
    places = np.array([each.point for each in transitions]) / steps
    ways = np.array([np.subtract(each.segment.end, each.segment.start) for each in transitions])
    slack = np.linalg.norm(ways / steps, axis=1) * [each.found.uncertainty for each in transitions]
    is_like = _phases(transitions[0])[0] == _phases(transitions[0])[1]
    links = sorted(
        (length, j, k)
        for j, k in combinations(range(len(places)), 2)
        if (length := np.linalg.norm(places[j] - places[k])) < _NEIGHBOURS + max(slack[[j, k]])
        and (is_like or _alignment(ways[j], ways[k]) > -0.9)
    )
    chains = [[k] for k in range(len(places))]
    for _, j, k in links:
        first, last = chains[j], chains[k]
        if first is not last and j in (first[0], first[-1]) and k in (last[0], last[-1]):
            chain = first[:: 1 if first[-1] == j else -1] + last[:: 1 if last[0] == k else -1]
            for member in chain:
                chains[member] = chain
    return [[transitions[k] for k in chain] for j, chain in enumerate(chains) if chain[0] == j]


def _across_bends(boundary: Boundary, tolerance: float) -> Iterator[tuple[int, Segment]]:
    """A segment through each chord that may be further from the curve than the tolerance."""
    chords = np.diff([each.point for each in boundary], axis=0)
    lengths = np.linalg.norm(chords, axis=1)
    curvatures = [
        np.arccos(_alignment(*pair)) / max(np.mean(lengths[k : k + 2]), tolerance)
        if min(lengths[k : k + 2]) > 2 * tolerance
        else 0
        for k, pair in enumerate(pairwise(chords))
    ]
    for k, ends in enumerate(pairwise(boundary)):
        near = curvatures[max(k - 1, 0) : k + 1]
        turn = max(near) * lengths[k] if near else _UNKNOWN_TURN
        known = max(tolerance, *(each.uncertainty for each in ends))
        if turn * lengths[k] / 8 > known and all(map(_is_sharp, ends)):
            first, last = (each.segment for each in ends)
            start, end = between(first.start, last.start, 0.5), between(first.end, last.end, 0.5)
            yield k + 1, Segment(start, end, first.rows)


def _is_sharp(transition: Transition) -> bool:
    is_gapped = all(row.is_gapped for row in transition.segment.rows)
    return is_gapped and transition.found.kind in (CONTINUOUS, FIRST_ORDER)


def _searched(segment: Segment) -> Search:
    """Its ends were not solved, so it counts only if the branches cross inside it."""
    found = yield segment
    is_inside = isinstance(found, Located) and abs(found.position - 0.5) + found.uncertainty < 0.5
    return [Transition(segment, found)] if is_inside else []


def _alignment(first: Array, second: Array) -> float:
    """The cosine of the angle between two vectors."""
    norms = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.clip(first @ second / norms, -1, 1)) if norms else 1.0
