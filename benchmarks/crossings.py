"""Where networks put the transitions of chains that they have never seen.

python benchmarks/crossings.py [NETWORK…]
"""

import sys
from itertools import pairwise
from typing import NamedTuple

import numpy as np

import mpsqcnn as mq
from measure import HERE, report
from mpsqcnn._support.workers import Pool, worker_count

STORE = HERE.parent / "figures" / "states" / "crossings"
SOLVER = {"svd_min": 1e-4, "chi_max": 48, "max_sweeps": 60}
DISTANCES = np.array([0.005, 0.015, 0.03, 0.06, 0.12])  # from the transition, on each side
NETWORKS = ["time-reversal-8-majority", "time-reversal-8", "time-reversal-8-full"]
NETWORKS += [f"{name}-sharp" for name in ("time-reversal", "z2xz2t", "z2xz2", "spin-1")]
T, Z2T, Z2Z2 = "time-reversal", "z2xz2t", "z2xz2"


class Line(NamedTuple):
    """`phases` has, for each symmetry, the labels below and above the transition."""

    hamiltonian: object
    transition: float
    phases: dict
    scale: float = 1.0


def mixture(first, second):
    """(1 − t) first + t second. Each is a dict of terms, or one term with its sign."""
    first, second = (
        {end.lstrip("-"): -1 if "-" in end else 1} if isinstance(end, str) else end
        for end in (first, second)
    )

    def at(t):
        terms = {
            term: (1 - t) * np.array(first.get(term, 0)) + t * np.array(second.get(term, 0))
            for term in first | second
        }
        return mq.Hamiltonian({term: value.tolist() for term, value in terms.items()})

    return at


def spin_one(delta, d):
    return mq.Hamiltonian({"SxSx": 1, "SySy": 1, "SzSz": delta, "Sz^2": d}, spin=1)


PAIRS = {  # each has its transition at ½, by a duality
    ("-ZZ", "-X"): dict.fromkeys((T, Z2T), "SB trivial"),
    ("ZZ", "-Y"): {T: "SB trivial"},
    ("-ZZ", "-XX"): dict.fromkeys((T, Z2T), "SB trivial"),
    ("ZZ", "YY"): {T: "SB trivial"},
    ("-ZIZ", "-X"): dict.fromkeys((T, Z2T, Z2Z2), "SB trivial"),
    ("ZXZ", "-X"): dict.fromkeys((T, Z2T, Z2Z2), "SPT trivial"),
    ("ZXZ", "-ZZ"): dict.fromkeys((T, Z2T), "SPT SB"),
    ("-ZXZ", "-ZIZ"): dict.fromkeys((T, Z2T, Z2Z2), "SPT SB"),
    ("-ZXZ", "-XX"): dict.fromkeys((T, Z2T, Z2Z2), "SPT trivial"),
    ("-ZXZ", "YY"): {T: "SPT trivial", Z2T: "SPT SB"},
}
LINES = {
    "h1": Line(lambda t: mq.model("h1", lam=t), 0.5, {T: "SPT trivial"}),
    "h2": Line(lambda t: mq.model("h2", lam=t), 0.5, {T: "SPT trivial"}),
    "h4": Line(lambda t: mq.model("h4", lam=t), 0.329247, {T: "trivial SB"}),
    **{" to ".join(pair): Line(mixture(*pair), 0.5, phases) for pair, phases in PAIRS.items()},
    "ANNNI at 0.2": Line(
        lambda t: mq.Hamiltonian({"ZZ": -1, "ZIZ": 0.2, "X": -t}),
        0.639,
        dict.fromkeys((T, Z2T), "SB trivial"),
    ),
    "cluster-xx": Line(
        lambda t: mq.model("cluster-xx", h2=t), 0.423, dict.fromkeys((T, Z2T, Z2Z2), "SPT trivial")
    ),
    "Neel to Haldane in D": Line(lambda t: spin_one(1, t), -0.315, {Z2Z2: "SB SPT"}, 4),
    "Haldane to large-D": Line(lambda t: spin_one(1, t), 0.96847, {Z2Z2: "SPT trivial"}, 4),
    "Haldane to Neel in Delta": Line(lambda t: spin_one(t, 0), 1.186, {Z2Z2: "SPT SB"}, 4),
}
# These played no part in designing or choosing any network. They are free fermions, but for XYZ,
# which is self-dual, and spin 1, whose δ = 0.26 is the accepted numerical value.
XY, CLUSTER = {"ZZ": -0.8, "YY": -0.2}, {"ZXZ": -1 / 1.3, "ZZ": -0.3 / 1.3}
UNEVEN, EVERY = [-4 / 3, -2 / 3], (T, Z2T, Z2Z2)
BLIND = {
    "XY in a field": (XY, "-X", 0.5, (T, Z2T), "SB trivial"),
    "cluster with ZZ, first": (CLUSTER, "-X", 0.35, (T, Z2T), "SPT SB"),
    "cluster with ZZ, second": (CLUSTER, "-X", 0.5, (T, Z2T), "SB trivial"),
    "dimerised Ising": ({"ZZ": UNEVEN}, "-X", 1 / (1 + 3 / 8**0.5), (T, Z2T), "SB trivial"),
    "dimerised cluster, first": ({"ZXZ": UNEVEN}, "-X", 0.4, EVERY, "SPT SB"),
    "dimerised cluster, second": ({"ZXZ": UNEVEN}, "-X", 4 / 7, EVERY, "SB trivial"),
    "two XY legs": ({"ZIZ": -0.8, "YIY": -0.2}, "-X", 0.5, EVERY, "SB trivial"),
    "XYZ": (XY, {"XX": -0.8, "YY": -0.2}, 0.5, (T, Z2T), "SB trivial"),
}
LINES |= {
    name: Line(mixture(first, second), transition, dict.fromkeys(symmetries, phases))
    for name, (first, second, transition, symmetries, phases) in BLIND.items()
}
LINES["dimerised spin 1"] = Line(
    lambda t: mq.Hamiltonian({"S0.S1": [1 + t, 1 - t]}, spin=1), 0.26, {Z2Z2: "SPT trivial"}, 2
)


def state_at(name, hamiltonian, number):
    path = STORE / f"{name}-{number}.npz"
    if not path.exists():
        mq.save_state(mq.ground_state(hamiltonian, **SOLVER).state, path)
    return mq.load_state(path)


def shift(network, line, offsets, states):
    """Where the vote changes, less the exact transition.

    A third label can win close to a transition. The worse of its two edges then counts.
    """
    phases = [*map(network.labels.index, line.phases[network.symmetry.name].split())]
    found = np.array([network.probabilities(state) for state in states])
    votes = found.argmax(axis=1).tolist()
    if [votes[0], votes[-1]] != phases:
        return np.inf
    edges = []
    for k, (before, after) in enumerate(pairwise(votes)):
        if before != after:
            leads = found[k : k + 2, after] - found[k : k + 2, before]
            edges.append(np.interp(0, leads, offsets[k : k + 2]))
    return max(edges, key=abs)


def shifts(networks, workers=None):
    """A row for each line, with a column for each network of its symmetry and spin."""
    rows = []
    with Pool(worker_count(workers, 10)) as pool:
        for name, line in LINES.items():
            spin = line.hamiltonian(line.transition).spin
            suited = {
                key: network
                for key, network in networks.items()
                if network.spin == spin and network.symmetry.name in line.phases
            }
            if suited:
                offsets = line.scale * np.concatenate([-DISTANCES[::-1], DISTANCES])
                chains = enumerate(map(line.hamiltonian, line.transition + offsets))
                states = pool.ordered(state_at, [(name, chain, k) for k, chain in chains])
                found = {key: shift(net, line, offsets, states) for key, net in suited.items()}
                rows.append({"line": name} | found)
    return rows


if __name__ == "__main__":
    report("crossings", shifts({name: mq.load_circuit(name) for name in sys.argv[1:] or NETWORKS}))
