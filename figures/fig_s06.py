"""Fig. S6: the Z2×Z2^T network in a phase that it has never seen."""

import mpsqcnn as mq
from common import figure, legend, save, sweep

table = sweep("unknown-phase", networks="z2xz2t-8", solver={"svd_min": 1e-4})
canvas, axes = figure(5, 3.6, "a;b", sharex=True, height_ratios=[1, 8])
mq.draw_panel(axes["a"], table, "phase").set_xlabel("")
mq.draw_panel(axes["b"], table, "z2xz2t-8")
legend(canvas, axes["b"])
save(__file__, canvas, unknown=table)
