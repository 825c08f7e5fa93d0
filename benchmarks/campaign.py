"""Random free-fermion chains of range up to 4: is any point both wrong and converged?

python benchmarks/campaign.py [FIRST_SEED [CHAINS [CHI_MAX]]]
"""

import sys

import numpy as np

import mpsqcnn as mq
from measure import energy_scale, fermions, report
from mpsqcnn._support.workers import Pool, worker_count


def check(seed, chi_max):
    terms = fermions.random_terms(np.random.default_rng(seed))
    scale = energy_scale(terms)
    exact, found = (
        fermions.FreeChain(terms),
        mq.ground_state(mq.Hamiltonian(terms), chi_max=chi_max),
    )
    gapless = exact.has_pockets or exact.gap < 2e-3 * scale
    return {
        "outcome": "converged" if found.converged else found.reason.split(":")[0],
        "gapless": gapless,
        "energy": abs(found.energy - exact.energy) / scale,
        "ρ": abs(
            fermions.symmetrised(found.state.density_matrix(4)) - exact.density_matrix(4)
        ).max(),
    }


if __name__ == "__main__":
    first, count, chi_max = [*map(int, sys.argv[1:]), *(5000, 300, 64)[len(sys.argv) - 1 :]]
    with Pool(worker_count(None, count)) as pool:
        checked = pool.ordered(check, [(seed, chi_max) for seed in range(first, first + count)])
    wrong = [
        first + k
        for k, c in enumerate(checked)
        if c["outcome"] == "converged" and (c["energy"] > 1e-7 or c["ρ"] > 1e-4)
    ]
    report(
        "campaign",
        [
            {
                "outcome": outcome,
                "chains": len(group),
                "gapless": sum(c["gapless"] for c in group),
                "worst energy error": max(c["energy"] for c in group),
                "worst ρ error": max(c["ρ"] for c in group),
            }
            for outcome in sorted({c["outcome"] for c in checked})
            for group in [[c for c in checked if c["outcome"] == outcome]]
        ],
    )
    print("seeds that are wrong and converged:", wrong)
    sys.exit(bool(wrong))
