"""Random fermion chains at a fixed or free filling, or with tails: is any both wrong and converged?

python benchmarks/campaign_chains.py [FIRST_SEED [CHAINS_OF_EACH_KIND]]
"""

import sys

import numpy as np
import pandas as pd

import mpsqcnn as mq
from measure import report
from mpsqcnn._support.workers import Pool, worker_count

OPTIONS = {"chi_max": 48}
WRONG = 1e-6  # in the energy per site, with couplings of order 1


def hopping_chain(rng):
    """Terms of range 1 and 2 on a cell of 2 to 4 sites, and their one-particle matrix."""
    cell = int(rng.integers(2, 5))
    near = rng.normal(size=cell) * np.exp(1j * rng.normal(size=cell))
    far, potential = 0.2 * rng.normal(size=cell), 1.5 * rng.normal(size=cell)
    terms = {"Cd0 C1 + h.c.": near, "Cd0 C2 + h.c.": far, "N": potential}

    def levels(length, ring):
        upper = np.diag(np.resize(potential, length) / 2).astype(complex)
        for r, values in ((1, near), (2, far)):
            starts = np.arange(length if ring else length - r)
            upper[starts, (starts + r) % length] = values[starts % cell]
        return np.linalg.eigvalsh(upper + upper.conj().T)

    return mq.Hamiltonian(terms, sites="fermion"), cell, levels


def filled_bands(rng):
    hamiltonian, cell, levels = hopping_chain(rng)
    bands = int(rng.integers(1, cell))
    exact = levels(400 * cell, ring=True)[: 400 * bands].sum() / (400 * cell)
    return mq.ground_state(hamiltonian, filling=bands / cell, **OPTIONS), exact


def open_chain(rng):
    hamiltonian, _, levels = hopping_chain(rng)
    length = int(rng.integers(8, 31))
    particles = int(rng.integers(1, length))
    exact = levels(length, ring=False)[:particles].sum() / length
    return mq.ground_state(hamiltonian, length, filling=particles / length, **OPTIONS), exact


def open_chain_of_any_filling(rng):
    hamiltonian, _, levels = hopping_chain(rng)
    modes = levels(length := int(rng.integers(8, 61)), ring=False)
    return mq.ground_state(hamiltonian, length, **OPTIONS), modes[modes < 0].sum() / length


def power_laws(rng):
    hopping, pairing = rng.uniform(2.5, 6, 2)
    delta, mu, r = rng.uniform(0.3, 1.5), rng.uniform(-5, 5), np.arange(1, 2**18)
    terms = {"Cd0 Cr + h.c.": f"-r^-{hopping}", "C0 Cr + h.c.": f"{delta} * r^-{pairing}", "N": mu}
    band = mu - 2 * np.fft.fft(np.append(0, r**-hopping)).real
    gap = 2 * delta * np.fft.fft(np.append(0, r**-pairing)).imag
    exact = np.mean(band - np.hypot(band, gap)) / 2
    return mq.ground_state(mq.Hamiltonian(terms, sites="fermion"), **OPTIONS), exact


def trial(kind, seed):
    found, exact = kind(np.random.default_rng(seed))
    name = kind.__name__.replace("_", " ")
    return {
        "kind": name,
        "seed": seed,
        "converged": found.converged,
        "error": abs(found.energy - exact),
    }


if __name__ == "__main__":
    first, count = [*map(int, sys.argv[1:]), *(8000, 30)[len(sys.argv) - 1 :]]
    kinds = filled_bands, open_chain, open_chain_of_any_filling, power_laws
    tasks = [(kind, seed) for kind in kinds for seed in range(first, first + count)]
    with Pool(worker_count(None, len(tasks))) as pool:
        table = pd.DataFrame(pool.ordered(trial, tasks))
    good = table[table["converged"]]
    rows = [
        {"kind": kind, "chains": count, "converged": len(e), "median": e.median(), "worst": e.max()}
        for kind, e in good.groupby("kind")["error"]
    ]
    report("campaign-chains", rows)
    print("wrong and converged:", good[good["error"] > WRONG].to_dict("records"))
    print("unconverged:", table[~table["converged"]].to_string(index=False), sep="\n")
