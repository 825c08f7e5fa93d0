"""Panels for a sweep of one parameter."""

from collections.abc import Mapping, Sequence
from textwrap import wrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mpsqcnn._support.arrays import Array
from mpsqcnn.plotting.results import Results
from mpsqcnn.plotting.style import (
    COLOURS,
    KINDS,
    MARKERS,
    charge_words,
    label_colours,
    phase_colours,
    plain,
    symbol,
)

_SHORT_NAME = 12  # letters, of which a legend holds six in a row
_APART = 1e-9  # of a line: the distance from a transition at which each of its sides is marked
EXPECTATIONS = "expectations"
EXACT: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 0.8, "marker": ""}


def draw_lines(results: Results) -> Figure:
    outline = results.outline
    names = [*outline.votes, *[EXPECTATIONS] * bool(outline.expectations), *outline.measurements]
    count = len(names)
    figure = Figure((5.6, 1.3 + 1.7 * count))
    strips = int(results.has_phases or not names)
    ratios = [0.22] * strips + [1] * count
    rows = figure.subplots(len(ratios), sharex=True, height_ratios=ratios, squeeze=False)[:, 0]
    if strips:
        phase_strip(rows[0], results)
    for name, axes in zip(names, rows[strips:], strict=True):
        line_panel(axes, results, name)
        if name in outline.votes or name == EXPECTATIONS:
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    for axes in rows[:-1]:
        axes.set_xlabel("")
    figure.suptitle(plain(outline.title))
    return figure


def line_panel(axes: Axes, results: Results, name: str) -> None:
    """A trained network's probabilities, all other circuits' outputs, or one column."""
    outline, table = results.outline, results.table
    (parameter,) = outline.swept
    if name in outline.votes:
        prefix, labels = outline.votes[name]
        for (label, colour), marker in zip(label_colours(labels).items(), MARKERS, strict=False):
            column = f"{prefix}p_{label}"
            if column in table and not table[column].any():
                continue  # a decoder gives it no weight, and its zeros would flatten the others
            _line(axes, table, parameter, column, color=colour, marker=marker, label=plain(label))
        axes.set_ylabel("probability")
        axes.set_title(plain(outline.network_title(name)), loc="left")
    elif name == EXPECTATIONS:
        for column in outline.expectations:
            _line(axes, table, parameter, column, label=plain(column))
        axes.set_ylabel("QCNN output")
    else:
        _line(axes, table, parameter, name, label=plain(name))
        axes.set_ylabel("\n".join(wrap(symbol(name), 26)))
    axes.set_xlabel(symbol(parameter))
    _mark_transitions(axes, table, parameter, outline.known_transitions)


def cell_edges(values: Array) -> Array:
    """The borders halfway between sorted values."""
    if len(values) == 1:
        return values[0] + np.array([-0.5, 0.5]) * (abs(values[0]) / 10 or 1)
    middles = (values[1:] + values[:-1]) / 2
    return np.concatenate([[2 * values[0] - middles[0]], middles, [2 * values[-1] - middles[-1]]])


def phase_strip(axes: Axes, results: Results) -> None:
    """The invariants' phase as a band of colour, with its legend above."""
    outline, table = results.outline, results.table
    limits = cell_edges(table[outline.swept[0]].to_numpy())[[0, -1]]
    edges, names = _bands(results)
    colours = phase_colours(table["phase"], results.legend_names())
    for name in dict.fromkeys(names):
        where = np.flatnonzero(names == name)
        spans = list(zip(edges[where], np.diff(edges)[where], strict=True))
        axes.broken_barh(spans, (0, 1), color=colours[name], linewidth=0.2, label=plain(name))
    for number, value in enumerate(outline.known_transitions):
        axes.axvline(value, **EXACT, label=None if number else "exact")
    if results.transitions is not None and len(found := results.transitions):
        for (marker, label), rows in found.groupby(
            pd.Series(map(_caption, found.to_dict("records")))
        ):
            axes.errorbar(
                rows[outline.swept[0]], [0.5] * len(rows), xerr=rows["uncertainty"], label=label,
                fmt=marker, color="black", mfc="white", markersize=4.5, capsize=2,
            )  # fmt: skip
    axes.set(xlim=limits, ylim=(0, 1), yticks=[], xlabel=symbol(outline.swept[0]))
    axes.set_ylabel("phase", rotation=0, ha="right", va="center")
    axes.spines["left"].set_visible(False)
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=6 if max(map(len, colours)) < _SHORT_NAME else 3,
        borderaxespad=0,
        columnspacing=1,
        handlelength=1.4,
    )


def _bands(results: Results) -> tuple[Array, Array]:
    """The edges of the strip's bands, and their names. A transition overrules the rows it spans."""
    (parameter,) = results.outline.swept
    values, found = results.table[parameter].to_numpy(float), results.located
    marks = list(zip(values, results.legend_names(), strict=True))
    limits, apart = cell_edges(values)[[0, -1]], _APART * np.ptp(values)
    for each in [] if found is None else found.to_dict("records"):
        place, low, high = (each[parameter + end] for end in ("", "_low", "_high"))
        first, last = min(low, place - apart), max(high, place + apart)
        marks = [mark for mark in marks if not (first < mark[0] < last and mark[0] in values)]
        marks += [(place - apart, each["name_before"]), (place + apart, each["name_after"])]
    places, names = map(np.array, zip(*sorted(marks), strict=True))
    return np.concatenate([limits[:1], cell_edges(places)[1:-1], limits[1:]]), names


def _caption(transition: Mapping[Any, Any]) -> tuple[str, str]:
    """Its marker and its words. Before version 4 of study.json a transition had no kind."""
    if not (kind := KINDS.get(transition.get("kind", ""))):
        return "o", "found"
    return kind.marker, ", ".join(filter(None, [kind.words, charge_words(transition)]))


def _line(axes: Axes, table: pd.DataFrame, parameter: str, column: str, **style: Any) -> None:
    """Points that did not converge are hollow."""
    values = table.reindex(columns=[column])[column].astype(float)
    # A row that refinement added has no neighbour to be compared with.
    shown = np.isfinite(values) | ~table.reindex(columns=["refined"])["refined"].eq(True)
    (line,) = axes.plot(table[parameter][shown], values[shown], **style)
    doubtful = ~table["converged"].astype(bool)
    axes.plot(
        table[parameter][doubtful], values[doubtful], linestyle="", color=line.get_color(),
        marker=line.get_marker(), markersize=4, markerfacecolor="white",
    )  # fmt: skip


def _mark_transitions(
    axes: Axes, table: pd.DataFrame, parameter: str, known: Sequence[float]
) -> None:
    """Dash the known transitions, and shade where the phase is unresolved."""
    limits, edges = axes.get_xlim(), cell_edges(table[parameter].to_numpy())
    for value in known:
        axes.axvline(value, **EXACT)
    unresolved = table["phase"] == "unresolved"
    for k in np.flatnonzero(~table["converged"].astype(bool) if unresolved.all() else unresolved):
        axes.axvspan(edges[k], edges[k + 1], color=COLOURS["unresolved"], linewidth=0, zorder=0)
    axes.set_xlim(limits)
