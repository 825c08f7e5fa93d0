"""What a network has learned: its circuit, and the heaviest Pauli strings of each output."""

import pandas as pd

import mpsqcnn as mq
from common import figure, save

network = mq.QCNN.pretrained("time-reversal-8-majority")
canvas, axes = figure(10, 3.4, [["circuit", "SB", "trivial", "SPT"]], width_ratios=[1.5, 1, 1, 1])
mq.draw_circuit(network, axes["circuit"])
tables = {}
for label, colour in zip(network.labels, ["#0072B2", "#E69F00", "#009E73"], strict=False):
    strings = mq.leading_strings(network, label, 14)
    tables[label] = pd.DataFrame(strings.items(), columns=["string", "weight"])
    axes[label].barh([s.replace("I", "·") for s in strings], list(strings.values()), color=colour)
    axes[label].set(title=f"p({label}) − 1/4", xlabel="weight")
    axes[label].tick_params(axis="y", labelfontfamily="monospace")
    axes[label].invert_yaxis()
save(__file__, canvas, **tables)
