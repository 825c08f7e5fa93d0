"""The paper's networks of 4, 8 and 16 qubits, and the sharp one, beside the invariant."""

import mpsqcnn as mq
from common import figure, save, sweep

names = [f"time-reversal-{kind}" for kind in ("4", "8-majority", "16", "sharp")]
table = sweep("cluster-ising", networks=names)
resolved = table[table["phase"].isin(["SB", "trivial", "SPT"])]
canvas, axes = figure(10.5, 6.4, [names[:3], [names[3], "phase", "key"]])
for name, column in zip(names, table.filter(like="qcnn_phase"), strict=True):
    wrong = (resolved[column] != resolved["phase"]).sum()
    mq.draw_panel(axes[name], table, name).set_title(f"{name}: {wrong} of {len(resolved)} wrong")
mq.draw_panel(axes["phase"], table, "phase")
axes["key"].legend(*axes["phase"].get_legend_handles_labels(), loc="center")
axes["key"].set_axis_off()
save(__file__, canvas, triangle=table)
