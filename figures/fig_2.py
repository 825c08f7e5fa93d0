"""Main text, Fig. 2: the 8-qubit time-reversal network on the triangle, a cut, and four lines."""

import mpsqcnn as mq
from common import CUT, figure, legend, save, sweep

studies = {"triangle": "cluster-ising", "cut": CUT, **{f"h{k}": f"h{k}" for k in (1, 2, 3, 4)}}
tables = {name: sweep(study) for name, study in studies.items()}
canvas, axes = figure(
    7.4, 7.4, [["triangle", "cut"], ["h1", "h2"], ["h3", "h4"]], height_ratios=[1.7, 1, 1]
)
for name, table in tables.items():
    mq.draw_panel(axes[name], table, "time-reversal-8")
    if name != "triangle":
        axes[name].set_title(
            "cut at $g_{zxz}$ = 1.4" if name == "cut" else f"$H_{name[1]}$", loc="left"
        )
legend(canvas, axes["cut"])
save(__file__, canvas, **tables)
