"""Tables 1 and 2: accuracy for each training depth of noise against each test depth."""

import pandas as pd

import common
import mpsqcnn as mq

DEPTHS = (1, 2, 3)
canvas, axes = common.figure(
    7.4, 5.2, [["time-reversal-4", "time-reversal-8"], ["z2xz2t-4", "z2xz2t-8"]]
)
tables = {}
for name, panel in axes.items():
    symmetry, qubits = name.rsplit("-", 1)
    shipped = mq.QCNN.pretrained(f"{name}-majority" if name == "time-reversal-8" else name)
    network, rows = None, {}
    for depth in DEPTHS:
        path = common.HERE / "networks" / f"{name}-noise-{depth}.npz"
        if common.RETRAIN and depth != shipped.provenance.noise:
            # As in the paper, time reversal continues from the depth before, and Z2×Z2^T does not.
            continued = symmetry == "time-reversal" and depth > 1
            options = {"start": network, "polish": True} if continued else {}
            options["sharpness"] = 50 if continued else 100
            mq.train(symmetry, int(qubits), depth, restarts=4, steps=3000, out=path, **options)
        network = shipped if depth == shipped.provenance.noise else path
        rows[depth] = [100 * mq.evaluate(network, test).accuracy for test in DEPTHS]
    table = pd.DataFrame.from_dict(rows, "index", columns=[f"test_{depth}" for depth in DEPTHS])
    stop = next((depth for depth in DEPTHS if rows[depth][depth - 1] < 100), DEPTHS[-1])
    panel.imshow(table, cmap="Blues", vmin=50, vmax=160, aspect="auto")
    for depth in DEPTHS:
        for test in DEPTHS:
            mark = {"weight": "bold", "bbox": {"fill": False}} if depth == test == stop else {}
            panel.text(
                test - 1,
                depth - 1,
                f"{rows[depth][test - 1]:.3f}".rstrip("0").rstrip("."),
                ha="center",
                va="center",
                **mark,
            )
    panel.set(title=name, xlabel="test L", ylabel="training L")
    panel.set(xticks=range(3), xticklabels=DEPTHS, yticks=range(3), yticklabels=DEPTHS)
    tables[name] = (
        table.rename_axis("training")
        .reset_index()
        .assign(stop=lambda t, s=stop: t["training"] == s)
    )
canvas.suptitle("accuracy in %, on 20,000 fresh samples; a box marks the stopping point")
common.save(__file__, canvas, **tables)
