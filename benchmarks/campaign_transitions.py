"""Exactly known transitions, each located from a random grid: campaign_transitions.py FIRST COUNT.

The couplings, the overall scale and the grid are drawn from the seed. Each study runs on one core.
"""

import sys
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import mpsqcnn as mq
from measure import once, report
from mpsqcnn._support.workers import Pool, worker_count

CONTINUOUS, FIRST_ORDER = 1e-3, 1e-5  # the tolerances that are asked for


def line(terms, exact, charge=None, reach=0.5, **more):
    """`reach` is how far from `exact` a grid may go. With no `charge`, it is first-order."""
    return {"terms": terms, **more}, exact, charge, reach


def xy_in_a_field(u):
    return line({"XX": -1, "YY": 0.6 - 1.2 * u, "Z": "-x"}, 0.4 + 1.2 * u, 0.5, 0.35)


def xy_anisotropy(u):
    return line({"XX": "-x", "YY": -1, "Z": -1.2 * u}, 1, 1)


def dimerised_ising(u):
    return line({"ZZ": [-1, -0.4 - u], "X": ["-x", -0.8]}, (0.4 + u) / 0.8, 0.5, 0.4)


def cluster_to_ferromagnet(u):
    return line({"ZXZ": 1, "ZZ": "-x", "X": -0.6 * u}, 1 + 0.6 * u, 0.5)


def cluster_to_paramagnet(u):
    return line({"ZXZ": 1, "ZZ": -u, "X": "-x"}, 1, 1)


def interacting_cluster(u):
    return line({"ZXZ": 0.5 + u, "Y": "-x"}, 0.5 + u, 1, 0.4)


def kitaev(u):
    terms = {"Cd0 C1 + h.c.": -1, "C0 C1 + h.c.": 0.4 + u, "N": "-x"}
    return line(terms, 2, 0.5, 1, sites="fermion")


def potts(u):
    return line({"Z Zhc + h.c.": -0.7 - u, "X + h.c.": "-x"}, 0.7 + u, 0.8, sites="clock-3")


def alternating_xxz(u):
    return line({"XX": [1, "x"], "YY": [1, "x"], "ZZ": [u, f"{u} * x"]}, 1, 1, 0.7)


def xyz(u):
    return line({"XX": 1, "YY": u - 0.4, "ZZ": "x"}, 1, 1)


def obrien_fendley(u):
    terms = {"ZZ": -1, "X": "-x", "XZZ": 0.3 * u, "ZZX": 0.3 * u}
    return line(terms, 1, 0.5, 0.3)


def ising_in_two_fields(u):
    return line({"ZZ": -1, "X": -0.3 - 0.6 * u, "Z": f"{u} - x"}, u)


def self_dual_coexistence(u):
    terms = {"ZZ": -1, "X": "-x", "XZZ": 0.48 + 0.1 * u, "ZZX": 0.48 + 0.1 * u}
    return line(terms, 1, reach=0.3)


def xxz_ferromagnet(u):
    return line({"XX": 0.7 + u, "YY": 0.7 + u, "ZZ": "x"}, -0.7 - u)


FAMILIES = (
    xy_in_a_field, xy_anisotropy, dimerised_ising, cluster_to_ferromagnet, cluster_to_paramagnet,
    interacting_cluster, kitaev, potts, alternating_xxz, xyz, obrien_fendley,
    ising_in_two_fields, self_dual_coexistence, xxz_ferromagnet,
)  # fmt: skip


def trial(seed):
    rng, family = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    study, exact, charge, reach = family(round(rng.uniform(), 6))
    scale = 10 ** rng.uniform(-1, 1)
    terms = {t: [f"{scale} * ({c})" for c in np.ravel(cs)] for t, cs in study["terms"].items()}
    below, above = reach * rng.uniform(0.3, 1, 2)
    grid = {"start": exact - below, "stop": exact + above, "points": int(rng.integers(2, 6))}
    study |= {"terms": terms, "parameters": {"x": grid}, "networks": []}
    refine = {"refine": CONTINUOUS if charge else FIRST_ORDER}
    with TemporaryDirectory() as folder:
        solving, _ = once(lambda: mq.sweep(study, folder, workers=1))
        locating, table = once(lambda: mq.sweep(study | refine, folder, workers=1))
    found = table.attrs["transitions"]
    row = {"family": family.__name__, "seed": seed, "exact c": charge, "found": len(found)}
    if found:
        best = min(found, key=lambda each: abs(each["x"] - exact))
        row |= {"error": best["x"] - exact, "uncertainty": best["uncertainty"]}
        row |= {"kind": best["kind"], "c": best["central_charge"]}
        row["c error"] = best["central_charge_error"]
    return row | {"grid seconds": solving, "seconds": locating}


if __name__ == "__main__":
    first, count = [*map(int, sys.argv[1:]), *(1400, 56)[len(sys.argv) - 1 :]]
    with Pool(worker_count(None, count)) as pool:
        rows = pool.ordered(trial, [(seed,) for seed in range(first, first + count)])
    table = report("campaign-transitions", rows)
    pulls = table["error"] / table["uncertainty"]
    print(f"within their error bars: {(abs(pulls) <= 1).sum()} of {len(table)}")
    print(f"error over uncertainty: mean {pulls.mean():.3f} ± {pulls.sem():.3f}")
    kinds = np.where(table["exact c"].isna(), "first-order", "continuous")
    print(pd.crosstab(kinds, table["kind"]))
    columns = ["error", "uncertainty", "grid seconds", "seconds"]
    print(table[columns].abs().groupby(kinds).agg(["median", "max"]).to_string())
