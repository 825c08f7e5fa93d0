"""The picture of a study, and of a training run."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mpsqcnn._support.errors import InputError, choose, instance
from mpsqcnn.circuits.network import QCNN
from mpsqcnn.plotting.lines import EXPECTATIONS, draw_lines, line_panel, phase_strip
from mpsqcnn.plotting.maps import Chart, draw_maps
from mpsqcnn.plotting.results import Outline, Results
from mpsqcnn.plotting.style import SERIES, figure_style


def draw(results: Results) -> Figure:
    with figure_style():
        return draw_lines(results) if results.outline.shape == "line" else draw_maps(results)


def draw_panel(axes: Axes, table: pd.DataFrame, name: str) -> Axes:
    """Draw one panel of a study's picture into a figure of your own.

    - `axes`: where to draw.
    - `table`: as `sweep` returned it, or the `table` of `load_study`.
    - `name`: "phase", a trained network, a column, or on a line "expectations" for all the other
      circuits.

    Returns the axes, whose `legend()` lists the curves or colours.
    """
    if "outline" not in instance(pd.DataFrame, table).attrs:
        raise InputError("draw_panel needs a table as `sweep` returned it")
    found = table.attrs.get("transitions")
    results = Results(
        Outline(**table.attrs["outline"]), table, pd.DataFrame(found) if found else None
    )
    numeric = table.select_dtypes("number").columns
    name = choose("panel", name, ["phase", *results.outline.votes, EXPECTATIONS, *numeric])
    with figure_style():
        if results.outline.shape != "line":
            chart = Chart(results)
            chart.panel(axes, name)
            for handle in chart.legend_handles():
                axes.add_artist(handle)
        elif name == "phase":
            phase_strip(axes, results)
        else:
            line_panel(axes, results, name)
    return axes


def learning_curve(network: QCNN) -> Figure:
    """Plot the loss and the error rate of each restart against the training step.

    - `network`: from `train`, or a saved one. Each batch was scored before it was learned from.

    Returns the figure.
    """
    restart, step, _, loss, accuracy = instance(QCNN, network).provenance.curve.T
    with figure_style():
        figure = Figure((5.6, 4))
        upper, lower = figure.subplots(2, sharex=True)
        finalists = set(restart[step == step.max(initial=0)])
        for name in np.unique(restart):
            colour, order = (SERIES[0], 3) if name in finalists else ("#BBBBBB", 2)
            for axes, values in ((upper, loss), (lower, 100 * (1 - accuracy))):
                axes.plot(
                    step[restart == name], values[restart == name], ".-", color=colour, zorder=order
                )
        upper.set(ylabel="loss", yscale="log", title="finalists in blue, other restarts in grey")
        lower.set_yscale("symlog", linthresh=0.1)
        lower.set(xlabel="step", ylabel="errors, %", ylim=(0, 100))
    return figure
