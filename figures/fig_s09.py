"""Fig. S9: accuracy and probability gap against the strength of two layers of disordered noise."""

import numpy as np
import pandas as pd

import mpsqcnn as mq
from common import figure, legend, save

canvas, axes = figure(7.4, 3, "ab")
tables = {}
for name in ("time-reversal-8-majority", "z2xz2t-8"):
    found = [
        mq.evaluate(name, mq.Noise(2, s, disordered=True), 6000) for s in np.linspace(0, 0.2, 21)
    ]
    rows = [(f.noise.strength, f.accuracy, f.gaps.min(), f.median_gap) for f in found]
    table = tables[name] = pd.DataFrame(
        rows, columns=["strength", "accuracy", "smallest_gap", "median_gap"]
    )
    axes["a"].plot(table["strength"], 100 * table["accuracy"], label=name)
    axes["b"].plot(table["strength"], table["smallest_gap"])
axes["b"].axhline(0, color="black", linewidth=0.6, marker="")
axes["a"].set(xlabel="largest angle / π", ylabel="accuracy, %")
axes["b"].set(xlabel="largest angle / π", ylabel="smallest probability gap")
legend(canvas, axes["a"])
save(__file__, canvas, **tables)
