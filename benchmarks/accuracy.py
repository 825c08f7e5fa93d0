"""The shipped networks on fresh noise, and where they put the boundaries of ground states.

python benchmarks/accuracy.py
"""

import numpy as np

import mpsqcnn as mq
from measure import GAPPED, HERE, fermions, report
from mpsqcnn._support.workers import Pool, worker_count

SAMPLES, SEED, SHOTS = 24_000, 2027, 100
STORE = HERE.parent / "figures" / "states"
NAMES = [f"time-reversal-{kind}" for kind in ("4", "8-majority", "16", "8", "8-full", "sharp")]
CROSSINGS = {"h1": ("SPT", "trivial"), "h2": ("SPT", "trivial"), "h4": ("trivial", "SB")}


def on_noise(name, layers):
    found = mq.evaluate(name, layers, SAMPLES, SEED, shots=SHOTS)
    return {
        "network": name,
        "L": layers,
        "accuracy %": 100 * found.exact_accuracy,
        f"with {SHOTS} shots %": 100 * found.accuracy,
        "shots": found.shots,
    }


def votes(model, networks):
    """For each network, the model's table with that network's columns under the plain names."""
    table = mq.sweep({"model": model, "networks": networks}, STORE)
    for prefix, labels in table.attrs["outline"]["votes"].values():
        columns = ["qcnn_phase", *(f"p_{label}" for label in labels)]
        yield table.assign(**{column: table[prefix + column] for column in columns})


def on_ground_states(networks):
    """Each network's wrong votes on both triangles and on h3, and its shift of each boundary."""
    rows = [{"network": name} for name in networks]

    def wrong(table, true, counted):
        return f"{(table['qcnn_phase'] != true)[counted].sum()} of {counted.sum()}"

    for row, table in zip(rows, votes("cluster-ising", list(networks.values())), strict=True):
        points = table[["g_zxz", "g_zz", "g_x"]].to_numpy()
        lengths = np.array([fermions.cluster_ising_length(*point) for point in points])
        exact = [fermions.cluster_ising_phase(*point) for point in points]
        row["wrong, ξ < 4"] = wrong(table, exact, lengths < 4)
        row["wrong, all"] = wrong(table, exact, lengths < 1e4)
    for model in ("cluster-ising-xx", "h3"):
        for row, table in zip(rows, votes(model, list(networks.values())), strict=True):
            row[f"wrong, {model}"] = wrong(table, table["phase"], table["phase"].isin(GAPPED))
    for model, (before, after) in CROSSINGS.items():
        for row, table in zip(rows, votes(model, list(networks.values())), strict=True):
            lam, true = table["lam"].to_numpy(), table.attrs["outline"]["known_transitions"]
            lead = (table[f"p_{before}"] - table[f"p_{after}"]).to_numpy()
            k = np.flatnonzero(lead[1:] * lead[:-1] < 0)
            crossings = lam[k] + (lam[k + 1] - lam[k]) * lead[k] / (lead[k] - lead[k + 1])
            row[model] = (
                " ".join(f"{shift:+.3f}" for shift in crossings - true)
                if len(crossings) == len(true)
                else f"{len(crossings)} crossings"
            )
    return rows


if __name__ == "__main__":
    depths = {name: mq.QCNN.pretrained(name).provenance.noise for name in mq.shipped_networks()}
    tests = [(name, layers) for name, layers in depths.items() if layers]
    with Pool(worker_count(None, len(tests))) as pool:
        report("accuracy", pool.ordered(on_noise, tests))
    report("boundaries", on_ground_states({name: name for name in NAMES}))
