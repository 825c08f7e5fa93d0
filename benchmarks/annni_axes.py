"""The usual ANNNI benchmark: learn three phases on the two axes, and classify the plane.

python benchmarks/annni_axes.py

H = −ΣZZ + κ ΣZIZ − h ΣX, as in Monaco et al., arXiv:2208.08748. The axis h = 0 is taken at
h = 0.01, since at 0 a whole band of states is degenerate where κ = 1/2. Each point's true phase is
the one that `identify` names.
"""

import numpy as np

import mpsqcnn as mq
from measure import GAPPED, HERE, once, report

STORE = HERE.parent / "figures" / "states" / "annni-axes"
TERMS = {"ZZ": -1, "ZIZ": "kappa", "X": "-h"}


def middles(stop, count):
    """Of equal intervals, so that no point lies on an axis or on an exact transition."""
    return ((np.arange(count) + 0.5) * stop / count).tolist()


def solved(name, kappa, h):
    study = {"terms": TERMS, "parameters": {"kappa": kappa, "h": h}, "networks": []}
    return mq.sweep(study, STORE / name), STORE / name


if __name__ == "__main__":
    axes = [solved("h", 0, middles(2, 40))[1], solved("kappa", middles(1, 40), 0.01)[1]]
    table, plane = solved("plane", middles(1, 10), middles(2, 10))
    study, rows = mq.load_study(plane), []
    gapped = table[table["phase"].isin(GAPPED)]
    for seed in range(2):
        taken, network = once(lambda seed=seed: mq.train(states=axes, seed=seed))
        votes = [network.predict(study.state(row)) for _, row in gapped.iterrows()]
        right = int(np.sum(gapped["phase_name"] == votes))
        rows.append({"seed": seed, "training s": taken, "right": right, "gapped": len(gapped)})
        rows[-1] |= {"points": len(table), "accuracy %": 100 * right / len(gapped)}
    report("annni-axes", rows)
