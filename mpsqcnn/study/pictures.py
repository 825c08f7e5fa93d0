"""The picture of a study, and of a training run."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mpsqcnn.archive import PathLike
from mpsqcnn.errors import InputError
from mpsqcnn.qcnn.network import QCNN
from mpsqcnn.study.line_plots import draw_lines
from mpsqcnn.study.map_plots import draw_maps
from mpsqcnn.study.results import Results
from mpsqcnn.study.style import SERIES, figure_style, save_picture


def plot(folder: PathLike, pdf: bool = False) -> Figure:
    """Redraw phase-diagram.png in a finished study's folder, from its table alone."""
    results = Results.read(Path(folder))
    try:
        figure = draw(results)
    except (KeyError, ValueError) as error:
        raise InputError(f"results.csv in {folder} is not as the study left it: {error}") from None
    save_picture(figure, Path(folder) / "phase-diagram", pdf)
    return figure


def draw(results: Results) -> Figure:
    with figure_style():
        return draw_lines(results) if results.outline.shape == "line" else draw_maps(results)


def learning_curve(network: QCNN) -> Figure:
    """The loss and the error rate of each restart, on batches before it learned from them."""
    restart, step, _, loss, accuracy = network.provenance.curve.T
    with figure_style():
        figure = Figure((5.6, 4))
        upper, lower = figure.subplots(2, sharex=True)
        finalists = set(restart[step == step.max(initial=0)])
        for name in np.unique(restart):
            colour, order = (SERIES[0], 3) if name in finalists else ("#BBBBBB", 2)
            for axes, values in ((upper, loss), (lower, 100 * (1 - accuracy))):
                axes.plot(step[restart == name], values[restart == name], ".-", color=colour, zorder=order)
        upper.set(ylabel="loss", yscale="log", title="finalists in blue, other restarts in grey")
        lower.set_yscale("symlog", linthresh=0.1)
        lower.set(xlabel="step", ylabel="errors, %", ylim=(0, 100))
    return figure
