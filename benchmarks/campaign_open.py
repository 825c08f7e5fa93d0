"""Random open chains with exact levels: is any both wrong and converged?

python benchmarks/campaign_open.py [FIRST_SEED [CHAINS_OF_EACH_KIND]]
"""

import sys
from importlib import import_module

import numpy as np

import mpsqcnn as mq
from measure import report
from mpsqcnn.workers import Pool, worker_count

exact = import_module("open_chains")  # from the tests, which `measure` puts on the path
RESOLUTION = 1e-4


def worst_error(kind, seed):
    """Of any level, in units of the chain's scale. NaN if the run did not converge."""
    terms, length, levels = exact.solved_chain(kind, seed)
    scale = np.sqrt(sum(np.mean(np.square(coefficients)) for coefficients in terms.values()))
    found = mq.ground_state(mq.Hamiltonian(terms), length, excitations=len(levels) - 1, chi_max=48)
    energies = found.energy * length + np.array([0, *found.excitations])
    return abs(energies - levels).max() / scale if found.converged else np.nan


if __name__ == "__main__":
    first, count = [*map(int, sys.argv[1:]), *(5000, 50)[len(sys.argv) - 1 :]]
    seeds, rows, wrong = np.arange(first, first + count), [], []
    with Pool(worker_count(None, count)) as pool:
        for kind in exact.KINDS:
            errors = np.array(pool.ordered(worst_error, [(kind, seed) for seed in seeds]))
            wrong += [(kind, int(seed)) for seed in seeds[errors > RESOLUTION]]
            row = {"kind": kind, "chains": count, "converged": np.isfinite(errors).sum()}
            rows.append(row | {"median": np.nanmedian(errors), "worst": np.nanmax(errors)})
    report("campaign-open", rows)
    print("wrong and converged:", wrong)
    sys.exit(bool(wrong))
