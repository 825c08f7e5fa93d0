"""Fig. S3: one line, with the unsuccessful probability."""

import mpsqcnn as mq
from common import figure, legend, save, sweep

table = sweep("h1", networks="time-reversal-8-majority")
canvas, axes = figure(5, 3, "a")
mq.draw_panel(axes["a"], table, "time-reversal-8-majority").set_title(
    "$H_1$, QCNN time-reversal-8-majority", loc="left"
)
legend(canvas, axes["a"])
save(__file__, canvas, h1=table)
