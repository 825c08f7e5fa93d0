"""Random open chains, and infinite ones of commuting terms: is any both wrong and converged?

python benchmarks/campaign_levels.py [FIRST_SEED [CHAINS_OF_EACH_KIND]]
"""

import sys
from importlib import import_module

import numpy as np

import mpsqcnn as mq
from measure import energy_scale, report
from mpsqcnn._support.workers import Pool, worker_count

exact = import_module("exact_levels")  # from the tests, which `measure` puts on the path


def open_error(kind, seed):
    """The worst of any level: NaN if the run did not converge, inf if it is beyond its bound."""
    terms, length, levels = exact.solved_chain(kind, seed)
    found = mq.ground_state(mq.Hamiltonian(terms), length, excitations=len(levels) - 1, chi_max=48)
    energies = found.energy * length + np.array([0, *found.excitations])
    errors = abs(np.append(energies[0] - levels[0], found.excitations - (levels[1:] - levels[0])))
    if found.converged and (errors > found.level_errors).any():
        return np.inf
    return abs(energies - levels).max() / energy_scale(terms) if found.converged else np.nan


def infinite_error(kind, seed):
    terms, energy = exact.solved_infinite_chain(kind, seed)
    found = mq.ground_state(mq.Hamiltonian(terms), chi_max=48)
    return abs(found.energy - energy) / energy_scale(terms) if found.converged else np.nan


PARTS = [
    *(("open", kind, open_error, 1e-4) for kind in exact.KINDS),
    *(("infinite", kind, infinite_error, 1e-7) for kind in ("classical", "stabilisers")),
]

if __name__ == "__main__":
    first, count = [*map(int, sys.argv[1:]), *(7000, 50)[len(sys.argv) - 1 :]]
    seeds, rows, wrong = np.arange(first, first + count), [], []
    with Pool(worker_count(None, count)) as pool:
        for ends, kind, error, allowed in PARTS:
            errors = np.array(pool.ordered(error, [(kind, seed) for seed in seeds]))
            wrong += [(ends, kind, int(seed)) for seed in seeds[errors > allowed]]
            row = {
                "chain": ends,
                "kind": kind,
                "chains": count,
                "converged": np.isfinite(errors).sum(),
            }
            rows.append(row | {"median": np.nanmedian(errors), "worst": np.nanmax(errors)})
    report("campaign-levels", rows)
    print("wrong and converged:", wrong)
    sys.exit(bool(wrong))
