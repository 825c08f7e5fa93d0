"""The shipped networks on fresh noise, and where they put the boundaries of ground states.

python benchmarks/accuracy.py
"""

import numpy as np

import mpsqcnn as mq
from measure import HERE, fermions, report
from mpsqcnn._support.workers import Pool, worker_count

SAMPLES, SEED = 48_000, 2027
STORE = HERE.parent / "figures" / "states"
NAMES = [f"time-reversal-{kind}" for kind in ("4", "8", "16", "sharp")]
CROSSINGS = {
    "h1": ("SB", "trivial"),
    "h2": ("SPT", "trivial"),
    "h3": ("SPT", "SB"),
    "h4": ("trivial", "SB"),
}


def on_noise(name, layers):
    found = mq.evaluate(name, layers, SAMPLES, SEED)
    low, high = 100 * np.array(found.interval)
    return {
        "network": name,
        "L": layers,
        "accuracy %": 100 * found.accuracy,
        "low": low,
        "high": high,
        "median gap": found.median_gap,
        "shots": found.shots,
    }


def on_ground_states():
    rows = [{"network": name} for name in NAMES]
    prefixes = ["", *(f"{name}:" for name in NAMES[1:])]
    table = mq.sweep({"model": "cluster-ising", "networks": NAMES}, STORE)
    points = table[["g_zxz", "g_zz", "g_x"]].to_numpy()
    lengths = np.array([fermions.cluster_ising_length(*point) for point in points])
    exact = np.array([fermions.cluster_ising_phase(*point) for point in points])
    for row, prefix in zip(rows, prefixes, strict=True):
        wrong = table[f"{prefix}qcnn_phase"] != exact
        row |= {"wrong, ξ < 4": f"{wrong[lengths < 4].sum()} of {(lengths < 4).sum()}"}
        row |= {"wrong, all": f"{wrong[lengths < 1e4].sum()} of {(lengths < 1e4).sum()}"}
    for model, (before, after) in CROSSINGS.items():
        table = mq.sweep({"model": model, "networks": NAMES}, STORE)
        lam, true = table["lam"].to_numpy(), table.attrs["outline"]["known_transitions"]
        for row, prefix in zip(rows, prefixes, strict=True):
            lead = (table[f"{prefix}p_{before}"] - table[f"{prefix}p_{after}"]).to_numpy()
            k = np.flatnonzero(lead[1:] * lead[:-1] < 0)
            crossings = lam[k] + (lam[k + 1] - lam[k]) * lead[k] / (lead[k] - lead[k + 1])
            found = len(crossings) == len(true)
            row[model] = (
                " ".join(f"{shift:+.3f}" for shift in crossings - true)
                if found
                else f"{len(crossings)} crossings"
            )
    return rows


if __name__ == "__main__":
    tests = [
        (n, k)
        for n in mq.shipped_networks()
        for k in (1, 2, 3)
        if k <= max(mq.QCNN.pretrained(n).provenance.noise, 2 * ("sharp" in n))
    ]
    with Pool(worker_count(None, len(tests))) as pool:
        report("accuracy", pool.ordered(on_noise, tests))
    report("boundaries", on_ground_states())
