"""What a device measured along one parameter."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mpsqcnn.experiment.classification import Classification
from mpsqcnn.plotting.lines import cell_edges
from mpsqcnn.plotting.style import COLOURS, MARKERS, SERIES, figure_style, plain, symbol


def draw_measured_line(
    results: Sequence[Classification], parameter: str, values: Sequence[float], title: str
) -> Figure:
    """The answers as a band of colour, over the scores. `values` are in ascending order."""
    labels, places = results[0].labels, np.unique(values)
    spare = cycle([colour for colour in SERIES if colour not in map(COLOURS.get, labels)] or SERIES)
    colours = {label: COLOURS.get(label) or next(spare) for label in (*labels, "unresolved")}
    scores, errors = np.array([(result.scores, result.errors) for result in results]).swapaxes(0, 1)
    with figure_style():
        figure = Figure((5.6, 3.2))
        strip, axes = figure.subplots(2, sharex=True, height_ratios=[0.15, 1])
        edges = cell_edges(places)
        for place, left, right in zip(places, edges, edges[1:], strict=False):
            answers = [r.label for r, value in zip(results, values, strict=True) if value == place]
            for k, answer in enumerate(answers):  # repeated runs share the height
                height = (k / len(answers), 1 / len(answers))
                strip.broken_barh([(left, right - left)], height, color=colours[answer], lw=0.2)
        handles = {
            label: axes.errorbar(
                values, scores[:, k], errors[:, k], color=colours[label], marker=marker, capsize=2
            )
            for (k, label), marker in zip(enumerate(labels), cycle(MARKERS))
            if scores[:, k].any()
        }
        entries: dict[str, Artist | ErrorbarContainer] = {**handles}
        if any(result.shots_needed for result in results):
            entries["unresolved"] = Patch(color=colours["unresolved"])
        axes.legend(
            list(entries.values()),
            [*map(plain, entries)],
            loc="center left",
            bbox_to_anchor=(1, 0.5),
        )
        strip.set(xlim=edges[[0, -1]], ylim=(0, 1), yticks=[])
        strip.set_ylabel("vote", rotation=0, ha="right", va="center")
        strip.spines["left"].set_visible(False)
        axes.set(xlabel=symbol(parameter), ylabel="score")
        strip.set_title(plain(title), loc="left")
    return figure
