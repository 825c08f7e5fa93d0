"""Panels for a sweep over a rectangle or a triangle."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon, Rectangle

from mpsqcnn._support.arrays import Array
from mpsqcnn.plotting.lines import EXACT, cell_edges
from mpsqcnn.plotting.regions import Regions
from mpsqcnn.plotting.results import Results
from mpsqcnn.plotting.style import COLOURS, label_colours, phase_colours, plain, symbol

_CORNERS = np.array([[0, 0], [0.5, np.sqrt(3) / 2], [1, 0]])
_PALEST = 0.15
# g_zz = g_zxz + g_x, and below it g_zxz = g_x, as weights of (g_zxz, g_zz, g_x)
_CLUSTER_ISING = (
    [{"g_zxz": 1, "g_zz": 1}, {"g_x": 1, "g_zz": 1}],
    [{"g_zxz": 1, "g_x": 1}, {"g_zxz": 1, "g_x": 1, "g_zz": 2}],
)


def draw_maps(results: Results) -> Figure:
    outline, chart = results.outline, Chart(results)
    names = [
        *outline.votes,
        "phase" if results.has_phases else "entropy",
        *outline.expectations,
        *outline.measurements,
    ]
    columns = 2 if len(names) == 4 else min(len(names), 3)
    rows = ceil(len(names) / columns)
    figure = Figure((3.6 * columns + 1.6 * (columns == 1), 3.5 * rows + 0.6 + chart.is_traced))
    for number, name in enumerate(names, 1):
        chart.panel(figure.add_subplot(rows, columns, number), name)
    handles = chart.legend_handles()
    figure.legend(
        handles=handles, loc="outside lower center", ncols=min(len(handles), 2 * columns) or 1
    )
    figure.suptitle(plain(outline.title))
    return figure


class Chart:
    """Draws columns of one study's table as maps."""

    def __init__(self, results: Results) -> None:
        self._outline, self._transitions = results.outline, results.transitions
        self._table = results.table[~results.table.reindex(columns=["refined"])["refined"].eq(True)]
        self._triangle = results.outline.shape == "triangle"
        points = self._table[results.outline.swept].to_numpy(float)
        self._total, self._centres = points[0].sum(), self._placed(points)
        self._cells = _hexagons(self._centres) if self._triangle else _rectangles(points)
        self._shown: dict[str, str] = {}
        failed = ~self._table["converged"].astype(bool)
        self._unresolved = self._table["phase"] == "unresolved" if results.has_phases else failed
        self._names = results.legend_names()[self._table.index]
        self._colours = phase_colours(results.table["phase"], results.legend_names())
        self._regions = None
        if results.located is not None and np.ptp(self._centres, axis=0).all():
            self._regions = Regions(results, self._placed, np.ptp(self._cells, axis=1).max(axis=0))

    @property
    def is_traced(self) -> bool:
        return self._regions is not None

    def panel(self, axes: Axes, name: str) -> None:
        """A trained network's vote, the phase, or one column."""
        if name in self._outline.votes:
            self._votes(axes, name)
        elif name == "phase":
            self._phases(axes)
        else:
            self._values(axes, name)

    def _phases(self, axes: Axes) -> None:
        colours, regions = self._colours, self._regions
        names = regions.names if regions else list(self._names)
        self._shown |= {name: colour for name, colour in colours.items() if name in names}
        self._fill(
            axes,
            regions.polygons if regions else None,
            facecolors=[colours[name] for name in names],
        )
        if regions:
            regions.annotate(axes, self._frame(axes), colours)
        elif self._transitions is not None and len(self._transitions):
            found = self._placed(self._transitions[self._outline.swept].to_numpy(float))
            axes.plot(*found.T, "o", color="black", markerfacecolor="white", markersize=2.5)
        symmetry = self._outline.symmetry
        axes.set_title(plain(f"phase, from the {symmetry} invariants") if symmetry else "phase")

    def _votes(self, axes: Axes, network: str) -> None:
        """The colour of the winning label, paler where its lead over the next is smaller.

        Where the network abstains, it is grey.
        """
        prefix, labels = self._outline.votes[network]
        columns = [f"{prefix}p_{label}" for label in labels]
        probabilities = self._table.reindex(columns=columns).fillna(0).to_numpy(float)
        lead = np.diff(np.sort(probabilities)[:, -2:])
        colours, winners = label_colours(labels), probabilities.argmax(axis=1)
        abstains = self._table.get(f"{prefix}qcnn_phase") == "unresolved"
        abstains = np.broadcast_to(abstains, len(winners))
        elected = np.unique(winners if abstains.all() else winners[~abstains])
        self._shown |= {labels[k]: colours[labels[k]] for k in elected}
        self._shown |= {"no vote": COLOURS["unresolved"]} if abstains.any() else {}
        full = max(0.01, round(float(np.quantile(lead, 0.8)), 2))
        strength = np.where(lead > 0, _PALEST + (1 - _PALEST) * np.minimum(lead / full, 1), 0)
        shades = np.array([to_rgb(colour) for colour in colours.values()])[winners]
        shades = 1 - strength * (1 - shades)
        shades[abstains] = to_rgb(COLOURS["unresolved"])
        self._fill(axes, facecolors=shades)
        title = plain(self._outline.network_title(network))
        axes.set_title(title, loc="center" if self._triangle else "left", y=1)
        key = axes.inset_axes(
            (0.76, 0.78, 0.22, 0.09) if self._triangle else (0.74, 1.08, 0.22, 0.05)
        )
        ramp = np.linspace(_PALEST, 1, 32)[:, None]
        bands = [1 - ramp * (1 - np.array(to_rgb(colours[labels[k]]))) for k in elected]
        key.imshow(np.array(bands), aspect="auto", extent=(0, full, 0, 1), interpolation="nearest")
        key.set(yticks=[], xticks=[0, full], xticklabels=["0", f"≥{full:g}"])
        key.set_title("lead in probability", fontsize=7, pad=2)
        key.tick_params(labelsize=7, length=2, pad=1)
        key.spines[:].set_visible(False)

    def _values(self, axes: Axes, column: str) -> None:
        values = self._table.reindex(columns=[column])[column].to_numpy(float)
        cells = self._fill(axes, array=np.ma.masked_invalid(values), cmap="cividis")
        axes.figure.colorbar(cells, ax=axes, shrink=0.6)
        axes.set_title(symbol(column))

    def legend_handles(self) -> list[Patch | Line2D]:
        handles: list[Patch | Line2D] = [
            Rectangle((0, 0), 0, 0, color=colour, linewidth=0, label=plain(label))
            for label, colour in self._shown.items()
            if label != "unresolved"
        ]
        if self._unresolved.any():
            handles.append(
                Line2D([], [], color="black", marker="x", linestyle="", label="unresolved")
            )
        handles += self._regions.legend_handles() if self._regions else []
        if self._boundaries():
            handles.append(Line2D([], [], **EXACT, label="exact boundary"))
        return handles

    def _placed(self, points: Array) -> Array:
        return points / points.sum(axis=1, keepdims=True) @ _CORNERS if self._triangle else points

    def _boundaries(self) -> list[Array]:
        if self._outline.model != "cluster-ising" or not self._triangle:
            return []
        names = [name.lower() for name in self._outline.swept]
        if set(names) != {"g_zxz", "g_zz", "g_x"}:
            return []
        return [
            self._placed(np.array([[end.get(name, 0) for name in names] for end in line], float))
            for line in _CLUSTER_ISING
        ]

    def _frame(self, axes: Axes) -> Patch:
        """What everything is clipped to."""
        return Polygon(_CORNERS, transform=axes.transData) if self._triangle else axes.patch

    def _fill(
        self, axes: Axes, polygons: Sequence[Array] | None = None, **colouring: Any
    ) -> PolyCollection:
        """By default each point fills its own cell."""
        polygons = polygons or list(self._cells)
        cells = PolyCollection(polygons, edgecolors="face", linewidths=0.5, **colouring)
        axes.add_collection(cells, autolim=False)
        if self._regions:
            self._regions.outline(axes, self._frame(axes))
        for line in self._boundaries():
            axes.plot(*line.T, **EXACT)
        if self._unresolved.any():
            unresolved = self._centres[self._unresolved]
            axes.plot(
                *unresolved.T,
                "x",
                color="black",
                markersize=2.5,
                markeredgewidth=0.6,
                clip_on=False,
                in_layout=False,
            )
        if self._triangle:
            frame = axes.add_patch(Polygon(_CORNERS, fill=False, linewidth=0.8, clip_on=False))
            cells.set_clip_path(frame)
            _triangle_axes(axes, self._outline.swept, self._total)
        else:
            shown = self._centres if self._regions else self._cells.reshape(-1, 2)
            low, high = shown.min(axis=0), shown.max(axis=0)
            first, second = map(symbol, self._outline.swept)
            axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel=first, ylabel=second)
        return cells


def _hexagons(centres: Array) -> Array:
    steps = round((np.sqrt(8 * len(centres) + 1) - 3) / 2)
    angles = np.pi / 6 + np.arange(6) * np.pi / 3
    corner = np.column_stack([np.cos(angles), np.sin(angles)]) / (np.sqrt(3) * max(steps, 1))
    return centres[:, None] + corner


def _rectangles(points: Array) -> Array:
    bounds = []
    for values in points.T:
        distinct, place = np.unique(values, return_inverse=True)
        edges = cell_edges(distinct)
        bounds.append((edges[place], edges[place + 1]))
    (left, right), (bottom, top) = bounds
    return np.array([[left, bottom], [right, bottom], [right, top], [left, top]]).transpose(2, 0, 1)


def _triangle_axes(axes: Axes, names: Sequence[str], total: float) -> None:
    """Each side carries the scale of the parameter whose corner it runs towards."""

    def write(place: Array, text: str, size: int) -> None:
        axes.text(place[0], place[1], text, ha="center", va="center", fontsize=size)

    for k, name in enumerate(names):
        start, end = _CORNERS[k - 1], _CORNERS[k]
        outward = (start + end) / 2 - _CORNERS.mean(axis=0)
        outward /= np.linalg.norm(outward)
        tick = _CORNERS[k - 1] - _CORNERS[k - 2]  # along the lines on which the parameter is fixed
        for share in np.linspace(0, 1, 5):
            place = start + share * (end - start)
            axes.plot(
                *np.transpose([place, place + 0.018 * tick]),
                color="black",
                marker="",
                linewidth=0.6,
            )
            write(place + 0.05 * tick, f"{total * share:.3g}", 7)
        write((start + end) / 2 + 0.13 * outward, symbol(name), 10)
    axes.set(xlim=(-0.08, 1.08), ylim=(-0.17, 0.95), aspect="equal")
    axes.set_axis_off()
