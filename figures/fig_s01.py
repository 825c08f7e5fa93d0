"""Fig. S1: the circuit, two layers of noise and the cluster state's CZs, with the light cone."""

import pandas as pd
from matplotlib.patches import Patch, Rectangle

import mpsqcnn as mq
from common import figure, save

network = mq.QCNN.pretrained("time-reversal-8-majority")
canvas, axes = figure(6.4, 5, "a")
mq.draw_circuit(network, axes["a"])
rows = [("QCNN", *qubits) for qubits, _ in network.gates]
colours = {"noise": "#E69F00", "CZ": "#009E73"}
for depth, kind in enumerate(["noise", "noise", "CZ", "CZ"]):
    for left in range([-1, -2, -3, -2][depth], [8, 9, 10, 10][depth], 2):
        rows.append((kind, left, left + 1))
        bar = Rectangle((left - 0.3, -0.6 - 0.8 * depth), 1.6, 0.44, color=colours[kind])
        axes["a"].add_patch(bar).set_zorder(2)
cone = [(-0.5, 0), (-3.5, -2.3), (-3.5, -3.5), (10.5, -3.5), (10.5, -2.3), (7.5, 0)]
axes["a"].fill(*zip(*cone, strict=True), color="#DDDDDD", zorder=0)
axes["a"].vlines(range(-3, 11), -3.5, 0, color="black", linewidth=0.7, zorder=1)
for qubit in range(-3, 11):
    axes["a"].text(qubit, -3.9, r"$|-\rangle$", ha="center", va="center")
axes["a"].set(ylim=(-4.4, None), xticks=range(-3, 11))
names = {"QCNN": "#0072B2", **colours, "light cone": "#DDDDDD"}
canvas.legend(
    handles=[Patch(color=c, label=n) for n, c in names.items()], loc="outside lower center", ncols=4
)
save(__file__, canvas, gates=pd.DataFrame(rows, columns=["kind", "first", "second"]))
