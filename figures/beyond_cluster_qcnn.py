"""The exact cluster QCNN from 11 to 2,915 qubits, sharpening into a step at h2 = 0.423."""

import mpsqcnn as mq
from common import figure, legend, save, sweep

h2 = [
    0,
    0.1,
    0.2,
    0.25,
    0.3,
    0.34,
    0.37,
    0.39,
    0.4,
    0.41,
    0.415,
    0.43,
    0.435,
    0.445,
    0.46,
    0.48,
    0.52,
    0.6,
    0.7,
]
circuits = [f"cluster-{depth}" for depth in range(1, 7)]
solver = {"svd_min": 1e-4, "max_correlation_length": 150}
table = sweep("cluster-xx", parameters={"h2": h2}, networks=circuits, solver=solver)
canvas, axes = figure(7, 3.6, "a")
mq.draw_panel(axes["a"], table, "expectations").set_title("cluster-xx at $h_1$ = 0.5", loc="left")
for line, name in zip(axes["a"].get_legend_handles_labels()[0], circuits, strict=True):
    line.set_label(f"{mq.load_circuit(name).qubits:,} qubits")
legend(canvas, axes["a"])
save(__file__, canvas, line=table)
