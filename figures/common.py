"""What the figure scripts share: one store of ground states, and one way to save."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mpsqcnn as mq

HERE = Path(__file__).parent
STORE = HERE / "states"
PDF = RETRAIN = False  # set by make_all.py
TRIANGLES = {"cluster-ising": "cluster-Ising", "cluster-ising-xx": "cluster-Ising with $XX$"}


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


def draw_triangles(axes, network):
    """Both of the paper's triangles. The second has no exact boundary, so dots mark ours."""
    tables = {name: sweep(name, networks=network) for name in TRIANGLES}
    for name, table in tables.items():
        mq.draw_panel(axes[name], table, network).set_title(TRIANGLES[name])
    table = tables["cluster-ising-xx"]
    places = table[["g_zxz", "g_zz", "g_x"]].to_numpy() @ [0, 0.5 + 0.75**0.5 * 1j, 1] / 4
    phases = table["phase"].to_numpy()
    resolved = ~np.isin(phases, ["unresolved", "gapless"])
    adjacent = abs(places[:, None] - places) < 1.1 * abs(places[1] - places[0])
    first, second = np.nonzero(
        np.triu(adjacent & (phases[:, None] != phases) & resolved & resolved[:, None])
    )
    between = (places[first] + places[second]) / 2
    axes["cluster-ising-xx"].plot(
        between.real, between.imag, ".", color="black", markersize=2, label="the invariant changes"
    )
    return tables


def two_triangles(script, network):
    canvas, axes = figure(7.4, 3.7, [list(TRIANGLES)])
    tables = draw_triangles(axes, network)
    canvas.suptitle(f"QCNN {network}")
    legend(canvas, *axes.values())
    save(script, canvas, **tables)


def legend(canvas, *panels):
    """One entry for each label, from the first panel that has it."""
    entries = {}
    for axes in panels:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    with mq.figure_style():
        canvas.legend(
            entries.values(),
            entries,
            loc="outside lower center",
            ncols=len(entries) if len(entries) < 7 else 4,
        )


def textbook(script, name, source, curves=(), points=()):
    """The picture of a study in dmrg/, with published `curves` and `points` as (x, y) on it."""
    table = mq.sweep(HERE.parent / "dmrg" / f"{name}.toml", STORE / name, progress=True)
    print(mq.load_study(STORE / name))
    canvas = mq.plot(STORE / name)
    for axes in (axes for axes in canvas.axes if axes.get_title().startswith("phase")):
        style = {"color": "#B00020", "scalex": False, "scaley": False, "zorder": 4}
        drawn = [axes.plot(*curve, "--", marker="", linewidth=1, **style)[0] for curve in curves]
        drawn += axes.plot(*np.reshape(points, (-1, 2)).T, "+", markersize=7, **style)
        axes.legend([tuple(drawn)], [source], frameon=True, fontsize=7, loc="upper left")
    save(script, canvas, rows=table, transitions=pd.DataFrame(table.attrs["transitions"]))
