"""Random free-fermion chains of range up to 4: is any both wrong and converged?

python benchmarks/campaign.py [FIRST_SEED [CHAINS [MINUTES]]]

Chains with ξ < 100 are solved at default settings, and one that has not ended after so many minutes
counts as unconverged. The others, most of them gapless, are solved with χ up to 32.
"""

import signal
import sys
import time

import pandas as pd

import mpsqcnn as mq
from measure import energy_scale, fermions, report
from mpsqcnn._support.workers import Pool, worker_count

KINDS = "as drawn", "random basis", "three decades", "three decades, random basis"
WRONG = {"energy": 1e-7, "ρ": 1e-4}


def give_up(*_):
    raise TimeoutError


def check(seed, minutes):
    kind = KINDS[seed % len(KINDS)]
    terms, basis = fermions.random_chain(seed, "decades" in kind, "basis" in kind)
    exact = fermions.FreeChain(terms)
    row = {
        "seed": seed,
        "kind": kind,
        "ξ < 100": exact.correlation_length() < 100,
        "converged": False,
    }
    hamiltonian, started = mq.Hamiltonian(**fermions.in_basis(terms, basis)), time.time()
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, 60 * minutes)
    try:
        found = mq.ground_state(hamiltonian, chi_max=None if row["ξ < 100"] else 32)
    except TimeoutError:
        return row | {"reason": "out of time", "s": 60 * minutes}
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    row |= {"converged": found.converged, "reason": found.reason, "s": time.time() - started}
    rho = fermions.symmetrised(fermions.unrotated(found.state.density_matrix(4), basis))
    row["energy"] = abs(found.energy - exact.energy) / energy_scale(terms)
    return row | {"ρ": abs(rho - exact.density_matrix(4)).max(), "χ": found.state.chi}


def summary(name, chains):
    gapped, converged = chains[chains["ξ < 100"]], chains[chains["converged"]]
    return {
        "kind": name,
        "chains": len(chains),
        "with ξ < 100": len(gapped),
        "of them converged": gapped["converged"].sum(),
        "others converged": len(converged) - gapped["converged"].sum(),
        "worst energy error": converged["energy"].max(),
        "worst ρ error": converged["ρ"].max(),
        "median s": gapped["s"].median(),
    }


if __name__ == "__main__":
    first, count, minutes = [*map(float, sys.argv[1:]), *(5000, 200, 3)[len(sys.argv) - 1 :]]
    seeds = range(int(first), int(first + count))
    with Pool(worker_count(None, len(seeds))) as pool:
        table = pd.DataFrame(pool.ordered(check, [(seed, minutes) for seed in seeds]))
    report(
        "campaign", [*(summary(*group) for group in table.groupby("kind")), summary("all", table)]
    )
    print("unconverged:", table[table["ξ < 100"] & ~table["converged"]].to_string(), sep="\n")
    wrong = table[table["converged"] & (table[list(WRONG)] > pd.Series(WRONG)).any(axis=1)]
    print("wrong and converged:", wrong.to_dict("records"))
    sys.exit(len(wrong) > 0)
