"""Fig. S7: string order on the cluster state under two layers of disordered Z2×Z2^T noise."""

import pandas as pd

import mpsqcnn as mq
from common import figure, save

states = mq.noisy_states("cluster", "z2xz2t", mq.Noise(2, disordered=True), 10_000)
values = mq.string_order(states, "ZY", "X", "YZ", 8)
canvas, axes = figure(5, 3, "a")
counts, edges, _ = axes["a"].hist(values, bins=81, range=(-1, 1))
axes["a"].set(xlabel=r"$\langle ZYXXXXYZ\rangle$", ylabel="states")
axes["a"].set_title(
    f"mean {values.mean():.4f} ± {values.std() / 100:.4f}, variance {values.var():.4f}"
)
save(
    __file__,
    canvas,
    histogram=pd.DataFrame({"from": edges[:-1], "to": edges[1:], "states": counts}),
)
