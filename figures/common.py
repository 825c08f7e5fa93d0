"""What the figure scripts share: one store of ground states, and one way to save."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import mpsqcnn as mq

HERE = Path(__file__).parent
STORE = HERE / "states"
PDF = RETRAIN = False  # set by make_all.py
CUT = {  # through all three phases of the triangle
    "model": "cluster-ising",
    "parameters": {
        "g_x": {"start": 0, "stop": 2.6, "points": 53},
        "g_zxz": 1.4,
        "g_zz": "2.6 - g_x",
    },
    "known_transitions": [0.6, 1.4],
}


def sweep(study, **more):
    """A built-in model by name, or a whole study."""
    study = {"model": study} if isinstance(study, str) else study
    return mq.sweep(study | more, STORE, progress=True)


def figure(width, height, mosaic, **options):
    """A figure and its axes, by the letters of the mosaic."""
    with mq.figure_style():
        canvas = Figure((width, height))
        return canvas, canvas.subplot_mosaic(mosaic, **options)


def save(script, canvas, **tables):
    """Write the picture and the CSV beside the script. Several tables get a column `panel`."""
    stem = Path(script).with_suffix("")
    table = pd.concat(tables, names=["panel"]).reset_index(level=0).dropna(axis=1, how="all")
    table.drop(columns="error", errors="ignore").to_csv(
        f"{stem}.csv", index=False, float_format="%.8g"
    )
    mq.save_picture(canvas, stem, pdf=PDF)


def triangle_and_cut(script, network):
    triangle, cut = (sweep(study, networks=network) for study in ("cluster-ising", CUT))
    canvas, axes = figure(7.4, 3.3, "ab")
    mq.draw_panel(axes["a"], triangle, network)
    mq.draw_panel(axes["b"], cut, network).set_title("cut at $g_{zxz}$ = 1.4", loc="left")
    legend(canvas, axes["b"])
    save(script, canvas, triangle=triangle, cut=cut)


def legend(canvas, axes):
    with mq.figure_style():
        handles, labels = axes.get_legend_handles_labels()
        canvas.legend(handles, labels, loc="outside lower center", ncols=min(len(labels), 6))
