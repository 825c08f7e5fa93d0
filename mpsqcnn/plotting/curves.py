"""Smooth boundaries through located transitions, carried on to where they meet.

Lengths are in cells of the grid.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.interpolate import make_splprep

from mpsqcnn._support.arrays import Array

SPACING = 0.03  # of the places along a curve
SAME = 0.1  # two transitions this close say nothing about a boundary's direction
_FINEST = 5e-3  # an uncertainty that no picture shows
_MEETING = 2.5  # the furthest that two ends of one junction are apart
_MOST_PHASES = 4  # that meet in one point
_BEYOND = 1.0  # by which a loose end runs on, to leave the picture
_PULL = 0.01  # of a junction towards the ends, against their directions, which may be parallel


class Curve(NamedTuple):
    """`normals` point from the first of the `names` to the second. `kinds` are of the `places`.

    `points` are the located transitions, and `bars` are half of each one's error bar.
    """

    places: Array
    normals: Array
    kinds: list[str]
    names: tuple[str, str]
    points: Array
    bars: Array

    def way_out(self, end: int) -> Array:
        way = self.places[end] - self.places[1 if end == 0 else -2]
        return way / np.linalg.norm(way)

    def extended(self, end: int, target: Array) -> Curve:
        """With a straight piece from end 0 or −1."""
        step = target - self.places[end]
        if (count := int(np.linalg.norm(step) / SPACING)) < 1:
            return self
        more = self.places[end] + np.outer(np.arange(1, count + 1) / count, step)
        handedness = np.sign(_turned(self.way_out(end)) @ self.normals[end])
        normals = np.tile(handedness * _turned(step / np.linalg.norm(step)), (count, 1))
        order = slice(None, None, 1 if end else -1)
        return self._replace(
            places=np.vstack([self.places[order], more])[order],
            normals=np.vstack([self.normals[order], normals])[order],
            kinds=[*self.kinds[order], *[self.kinds[end]] * count][order],
        )


def fitted(rows: pd.DataFrame, swept: list[str], placed: Callable[[Array], Array]) -> Curve:
    """The smoothest curve that the error bars of one boundary's transitions allow."""
    points, lows, highs = (
        rows[[name + end for name in swept]].to_numpy(float) for end in ("", "_low", "_high")
    )
    shares = rows["uncertainty"].to_numpy(float) / np.linalg.norm(highs - lows, axis=1)
    names = rows["name_before"].iloc[0], rows["name_after"].iloc[0]
    points, ways = placed(points), placed(highs) - placed(lows)
    ways *= np.where(rows["name_before"] == names[0], 1, -1)[:, None]
    bars = ways * shares[:, None]
    lengths = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    distinct = np.diff(lengths, prepend=-1) > SAME
    if (count := int(distinct.sum())) == 1:  # it is taken to cross the line that it was found on
        along = np.array([-SPACING, SPACING])
        tangents = np.tile(_turned(ways[0] / np.linalg.norm(ways[0])), (2, 1))
        places = points[0] + along[:, None] * tangents
    else:
        weights = 1 / np.maximum(np.linalg.norm(bars[distinct], axis=1), _FINEST)
        degree = 1 + int((weights > 1 / SAME).sum() > 2)  # vague points show no curvature
        spline, _ = make_splprep(
            points[distinct].T, u=lengths[distinct], w=weights, k=degree, s=count / 2
        )
        along = np.linspace(0, lengths[distinct][-1], 2 + int(lengths[-1] / SPACING))
        places, tangents = spline(along).T, spline(along, 1).T
    normals = _turned(tangents) / np.linalg.norm(tangents, axis=1, keepdims=True)
    apart = abs(along - lengths[:, None])
    normals *= np.sign((normals[apart.argmin(axis=1)] * ways).sum()) or 1
    kinds = rows["kind"].to_numpy()[apart.argmin(axis=0)].tolist()
    return Curve(places, normals, kinds, names, points, bars)


def joined(curves: Sequence[Curve], is_inside: Callable[[Array], bool]) -> list[Curve]:
    """Ends that share their phases meet in one junction. Others may leave the picture."""
    loose = {(k, end) for k in range(len(curves)) for end in (0, -1)}
    found = list(curves)
    for ends in sorted(_junctions(curves, is_inside), key=lambda e: (-len(e), _span(curves, e))):
        if loose.issuperset(ends):
            loose -= set(ends)
            junction = _intersection(curves, ends)
            for k, end in ends:
                found[k] = found[k].extended(end, junction)
    for k, end in sorted(loose):
        places = found[k].places  # a lone point has no direction but that from its junction
        way = curves[k].way_out(end) if curves[k].places[2:].size else places[end] - places[~end]
        target = places[end] + _BEYOND * way / np.linalg.norm(way)
        if not is_inside(target):
            found[k] = found[k].extended(end, target)
    return found


_Ends = tuple[tuple[int, int], ...]


def _junctions(curves: Sequence[Curve], is_inside: Callable[[Array], bool]) -> Iterator[_Ends]:
    ends = [
        (k, end)
        for k, c in enumerate(curves)
        for end in (0, -1)
        if is_inside(c.places[end] + SAME * c.way_out(end))
    ]
    groups: list[_Ends] = [(end,) for end in ends]
    for _ in range(_MOST_PHASES - 1):
        larger = ((*group, end) for group in groups for end in ends if end > group[-1])
        groups = [group for group in larger if _span(curves, group) < _MEETING]
        yield from (group for group in groups if _may_meet(curves, group))


def _may_meet(curves: Sequence[Curve], ends: _Ends) -> bool:
    """Whether they are of different curves, go round their phases in turn, and face each other."""
    uses = Counter(name for k, _ in ends for name in curves[k].names)
    if len({k for k, _ in ends}) < len(ends) or len(uses) > len(ends) + 1 or max(uses.values()) > 2:
        return False
    junction = _intersection(curves, ends)
    return all((junction - curves[k].places[e]) @ curves[k].way_out(e) > -SAME for k, e in ends)


def _span(curves: Sequence[Curve], ends: _Ends) -> float:
    places = [curves[k].places[end] for k, end in ends]
    return float(max(np.linalg.norm(a - b) for a, b in combinations(places, 2)))


def _intersection(curves: Sequence[Curve], ends: _Ends) -> Array:
    """The place nearest to their tangents. A lone point has none, and a vague one counts less."""
    matrix, vector = np.zeros((2, 2)), np.zeros(2)
    for k, end in ends:
        curve, normal = curves[k], curves[k].normals[end]
        trust = (len(curve.places) > 2) / (1 + (np.linalg.norm(curve.bars[end]) / SPACING) ** 2)
        stiffness = trust * np.outer(normal, normal) + _PULL * np.eye(2)
        matrix, vector = matrix + stiffness, vector + stiffness @ curve.places[end]
    return np.linalg.solve(matrix, vector)


def _turned(vectors: Array) -> Array:
    """By a quarter turn."""
    return vectors[..., ::-1] * [-1, 1]
