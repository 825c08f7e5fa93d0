"""The regions of a plane, filled up to its traced boundaries.

Pairs of marks are set along each boundary, one just on each side, and every place takes the phase
of its nearest mark. Lengths are in cells of the grid.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch, Rectangle
from matplotlib.path import Path
from scipy.spatial import ConvexHull, KDTree, Voronoi

from mpsqcnn._support.arrays import Array
from mpsqcnn.plotting.curves import SAME, SPACING, Curve, fitted, joined
from mpsqcnn.plotting.results import Results
from mpsqcnn.plotting.style import KINDS, charge_words

_OFFSET = SPACING / 6  # of a mark from its boundary
_OVERRULED = 1.5  # a row this near to a boundary is left to it, unless that would mislabel it
_BESIDE = 0.4  # of a boundary's words from it
_FAR = 10  # times the picture's size: marks that close the outermost cells
_BAND: dict[str, Any] = {"facecolor": "white", "alpha": 0.45, "linewidth": 0}
_DOT: dict[str, Any] = {"color": "black", "mfc": "white", "markersize": 2.5, "mew": 0.6}
_BOX = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.85, "linewidth": 0}


class Regions:
    """`placed` takes points to the picture's plane, in which a `cell` has that width and height.

    `polygons` tile that plane, and `names` has the phase of each.
    """

    def __init__(self, results: Results, placed: Callable[[Array], Array], cell: Array) -> None:
        found, swept, self._cell = results.located, results.outline.swept, cell
        assert found is not None
        self._rows = placed(results.table[swept].to_numpy(float)) / cell
        self._row_names = results.legend_names().to_numpy()
        boundaries = [rows for _, rows in found.groupby("boundary")]
        self._sides = sides = ConvexHull(self._rows).equations
        self._curves = joined(
            [fitted(rows, swept, lambda points: placed(points) / cell) for rows in boundaries],
            lambda place: bool((sides @ [*place, 1]).max() < -SAME / 2),
        )
        self._charges = [
            Counter(map(charge_words, rows.to_dict("records"))).most_common(1)[0][0]
            for rows in boundaries
        ]
        marks, self.names = self._marks(results.table["phase"].to_numpy())
        around = marks.mean(axis=0) + _FAR * np.ptp(marks) * np.vstack([np.eye(2), -np.eye(2)])
        cells = Voronoi(np.vstack([marks, around]))
        corners = (cells.regions[k] for k in cells.point_region[: len(marks)])
        self.polygons = [cells.vertices[each] * cell for each in corners]

    def _marks(self, labels: Array) -> tuple[Array, list[str]]:
        """A row that seems gapless may only have a long ξ, so near a boundary it never counts."""
        marks = np.vstack(
            [c.places + sign * _OFFSET * c.normals for c in self._curves for sign in (-1, 1)]
        )
        names = np.array([name for c in self._curves for name in c.names for _ in c.places], object)
        distances, nearest = KDTree(marks).query(self._rows)
        is_mislabelled = (names[nearest] != self._row_names) & (distances > SAME)
        is_gapped = ~np.isin(labels, ["gapless", "unresolved"])
        kept = (distances > _OVERRULED) | (is_mislabelled & is_gapped)
        return np.vstack([marks, self._rows[kept]]), [*names, *self._row_names[kept]]

    def outline(self, axes: Axes, frame: Patch) -> None:
        """Draw the boundaries, each kind in its own way."""
        for curve in self._curves:
            start = 0
            for kind, run in groupby(curve.kinds):
                line = curve.places[start : (start := start + len(list(run))) + 1] * self._cell
                axes.plot(*line.T, **_line_style(kind))[0].set_clip_path(frame)

    def annotate(self, axes: Axes, frame: Patch, colours: Mapping[str, str]) -> None:
        """Add each boundary's uncertainty, c and located points, and the rows in their colours."""
        hulls = [
            Path(hull * self._cell, closed=True) for c in self._curves for hull in _uncertain(c)
        ]
        axes.add_artist(PathPatch(Path.make_compound_path(*hulls), **_BAND)).set_clip_path(frame)
        taken = np.vstack([curve.places for curve in self._curves])
        for curve, words in zip(self._curves, self._charges, strict=True):
            axes.plot(*(curve.points * self._cell).T, "o", **_DOT)[0].set_clip_path(frame)
            if words and len(curve.points) > 1:
                taken = np.vstack([taken, place := self._clearest_beside(curve, taken)])
                axes.annotate(
                    words,
                    tuple(place * self._cell),
                    ha="center",
                    va="center",
                    fontsize=7,
                    bbox=_BOX,
                )
        shades = [colours[name] for name in self._row_names]
        x, y = (self._rows * self._cell).T
        axes.scatter(x, y, s=5, c=shades, edgecolors="black", linewidths=0.25)

    def _clearest_beside(self, curve: Curve, taken: Array) -> Array:
        """A place for its words, away from the frame and from all that is `taken`."""
        along = (len(curve.places) * np.array([0.5, 0.3, 0.7])).astype(int)
        places = np.vstack(
            [curve.places[along] + s * _BESIDE * curve.normals[along] for s in (1, -1)]
        )
        inside = -(places @ self._sides[:, :2].T + self._sides[:, 2]).max(axis=1)
        room = np.minimum(KDTree(taken).query(places)[0], inside)
        return places[room.round(1).argmax()]

    def legend_handles(self) -> list[Patch | Line2D]:
        handles: list[Patch | Line2D] = [
            Line2D([], [], label=KINDS[kind].words, **_line_style(kind))
            for kind in KINDS
            if any(kind in curve.kinds for curve in self._curves)
        ]
        if max(abs(curve.bars).max() for curve in self._curves) > SPACING:
            band: dict[str, Any] = {"facecolor": "#EEEEEE", "edgecolor": "grey", "linewidth": 0.5}
            handles.append(Rectangle((0, 0), 0, 0, label="pale: uncertainty", **band))
        return handles


def _line_style(kind: str) -> dict[str, Any]:
    return {"color": "black", "marker": "", **KINDS[kind].line}


def _uncertain(curve: Curve) -> Iterator[Array]:
    """The hull of each two neighbouring error bars. All turn one way, so that overlaps unite."""
    nearest = np.linalg.norm(curve.places - curve.points[:, None], axis=2).argmin(axis=1)
    order = np.argsort(nearest)
    bars = np.transpose(
        [np.interp(range(len(curve.places)), nearest[order], b) for b in curve.bars[order].T]
    )
    ends = np.stack([curve.places - bars, curve.places + bars], axis=1)
    for k in range(len(ends) - 1):
        corners = ends[k : k + 2].reshape(-1, 2)
        hull = corners[ConvexHull(corners, qhull_options="QJ").vertices]
        yield np.vstack([hull, hull[:1]])
