"""The spin-1 Haldane chain's transition to the large-D phase."""

import pandas as pd

import mpsqcnn as mq
from common import figure, legend, save, sweep

orders = {"string order": "string_order(Sz, Rz, Sz)", "Haegeman's order": "haegeman_order"}
table = sweep(
    "haldane",
    parameters={"d": {"start": 0, "stop": 2, "points": 21}},
    measurements=orders,
    refine=0.005,
)
canvas, axes = figure(5.6, 3.8, "a;b", sharex=True, height_ratios=[1, 8])
mq.draw_panel(axes["a"], table, "phase").set_xlabel("")
for column in orders:
    mq.draw_panel(axes["b"], table, column).set_ylabel("order parameter at infinite length")
legend(canvas, axes["b"])
save(__file__, canvas, line=table, transition=pd.DataFrame(table.attrs["transitions"]))
