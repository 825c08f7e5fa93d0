"""Main text, Fig. 2: the 8-qubit time-reversal network on both triangles and on four lines."""

import mpsqcnn as mq
from common import TRIANGLES, draw_triangles, figure, legend, save, sweep

LINES = {
    "h1": r"$H_1 = (1-\lambda)\,ZXZ - \lambda\,Y$",
    "h2": r"$H_2 = (1-\lambda)\,ZYZ - \lambda\,Y$",
    "h3": r"$H_3 = (1-\lambda)\,XYX + \lambda\,Y$",
    "h4": r"$H_4$: alternating $XX + YY + 4\,ZZ$",
}
rows = [list(TRIANGLES)]
for pair in (["h1", "h2"], ["h3", "h4"]):
    rows += [[f"{name} phase" for name in pair], pair]
canvas, axes = figure(7.6, 8.4, rows, height_ratios=[1.9, 0.1, 1, 0.1, 1])
tables = draw_triangles(axes, "time-reversal-8-majority")
for name, title in LINES.items():
    table = tables[name] = sweep(name, networks="time-reversal-8-majority")
    mq.draw_panel(axes[name], table, "time-reversal-8-majority").set_title("", loc="left")
    strip = mq.draw_panel(axes[f"{name} phase"], table, "phase")
    strip.get_legend().remove()
    strip.sharex(axes[name])
    strip.set_xlabel("")
    strip.tick_params(labelbottom=False)
    strip.set_title(title, loc="left")
axes["h3"].set_ylim(top=1.3 * tables["h3"]["p_trivial"].max())
axes["h3"].text(
    0.5, 0.97, "the gap closes at ½, yet both sides are trivial", size=8, ha="center", va="top",
    transform=axes["h3"].transAxes, backgroundcolor="white",
)  # fmt: skip
legend(canvas, axes["h1"], *(axes[name] for name in TRIANGLES))
save(__file__, canvas, **tables)
