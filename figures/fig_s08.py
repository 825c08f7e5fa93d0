"""Fig. S8, and beyond it: the TI order parameter along H2 and H4, from L = 8 to 256."""

import mpsqcnn as mq
from common import figure, legend, save, sweep

lengths = {f"L = {length}": f"ti_order({length})" for length in (8, 16, 64, 256)}
tables = {name: sweep(name, measurements=lengths | {"limit": "ti_order"}) for name in ("h2", "h4")}
canvas, axes = figure(7.4, 3.2, [list(tables)])
for name, table in tables.items():
    for column in lengths:
        mq.draw_panel(axes[name], table, column)
    axes[name].plot(
        table["lam"],
        table["limit"],
        ":",
        color="black",
        marker="",
        label=r"±tr$\Lambda^4$ tr$\Lambda^6$",
    )
    axes[name].set_ylabel(r"$2^{L/4}\langle O_L\rangle$")
    axes[name].set_title(f"$H_{name[1]}$", loc="left")
legend(canvas, axes["h2"])
save(__file__, canvas, **tables)
