"""Random free-fermion chains of range up to 4: is any state or phase wrong, yet given as right?

python benchmarks/campaign.py [FIRST_SEED [CHAINS [MINUTES]]]

Chains with ξ < 100 are solved at default settings. The others, most of them gapless, are solved
with χ up to 32. A step that takes more than so many minutes is unconverged or unresolved.
"""

import signal
import sys
import time
from fractions import Fraction
from functools import partial
from math import inf

import pandas as pd

import mpsqcnn as mq
from measure import energy_scale, fermions, report
from mpsqcnn._support.workers import Pool, worker_count

KINDS = "as drawn", "random basis", "three decades", "three decades, random basis"
WRONG = {"energy": 1e-7, "ρ": 1e-4}
SURELY_GAPPED = 300  # a ξ below which no chain may be called gapless
FLAT = 1e-12  # of the scale: a band at zero energy, which leaves ρ undecided


def give_up(*_):
    raise TimeoutError


def within(minutes, function):
    """The function's result or None, and the seconds that it took."""
    started = time.time()
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, 60 * minutes)
    try:
        return function(), time.time() - started
    except TimeoutError:
        return None, 60 * minutes
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def check(seed, minutes):
    kind = KINDS[seed % len(KINDS)]
    terms, basis = fermions.random_chain(seed, "decades" in kind, "basis" in kind)
    exact = fermions.FreeChain(terms)
    is_flat = abs(exact.levels).min(axis=1).max() < FLAT * energy_scale(terms)
    charge = 0 if is_flat else exact.central_charge()
    length = inf if charge or is_flat else exact.correlation_length()
    row = {"seed": seed, "kind": kind, "ξ": length, "exact c": charge, "converged": False}
    row |= {"name": "unresolved", "verdict": "unresolved", "reason": "out of time"}
    hamiltonian = mq.Hamiltonian(**fermions.in_basis(terms, basis))
    chi_max = None if length < 100 else 32
    found, row["s"] = within(minutes, lambda: mq.ground_state(hamiltonian, chi_max=chi_max))
    if found is None:
        return row
    row |= {"converged": found.converged, "reason": found.reason, "χ": found.state.chi}
    row["energy"] = abs(found.energy - exact.energy) / energy_scale(terms)
    rho = fermions.symmetrised(fermions.unrotated(found.state.density_matrix(4), basis))
    row["ρ"] = 0 if is_flat else abs(rho - exact.density_matrix(4)).max()
    phase, row["naming, s"] = within(minutes, lambda: mq.identify(found))
    if phase is None or phase.label == "unresolved":
        return row
    row |= {"name": phase.name, "c": phase.central_charge, "±": phase.central_charge_error}
    return row | {"verdict": "flat band" if is_flat else verdict(phase, exact, length, charge)}


def verdict(phase, exact, length, charge):
    if phase.label != "gapless":
        is_right = length < inf and (phase.label, phase.degeneracy) in exact.phases()
        return "right" if is_right else "wrong"
    if not charge:
        return "wrong" if length < SURELY_GAPPED else "gap beyond reach"
    if phase.name == "gapless":
        covers = abs(phase.central_charge - charge) <= phase.central_charge_error
        return "no theory named" if covers else "wrong c"
    return "right" if phase.name.endswith(f"c = {Fraction(charge)}") else "wrong c"


def summary(name, chains):
    gapped, converged = chains[chains["ξ"] < 100], chains[chains["converged"]]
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


def namings(table):
    kinds = pd.cut(table["ξ"], [-1, 100, 1e300, inf], labels=["ξ < 100", "longer", "gapless"])
    return pd.crosstab(kinds.rename("chains"), table["verdict"]).reset_index().to_dict("records")


if __name__ == "__main__":
    first, count, minutes = [*map(float, sys.argv[1:]), *(9000, 200, 3)[len(sys.argv) - 1 :]]
    seeds = range(int(first), int(first + count))
    with Pool(worker_count(None, len(seeds))) as pool:
        rows = []
        for _, row in pool.each(partial(check, minutes=minutes), seeds):
            if isinstance(row, BaseException):
                raise row
            print(row, flush=True)
            rows.append(row)
    table = pd.DataFrame(rows).sort_values("seed")
    report(
        "campaign", [*(summary(*group) for group in table.groupby("kind")), summary("all", table)]
    )
    report("campaign-phases", namings(table))
    doubtful = ~table["converged"] | (table["verdict"] != "right")
    print("unconverged, or not named rightly:", table[doubtful].to_string(), sep="\n")
    is_off = (table[list(WRONG)] > pd.Series(WRONG)).any(axis=1)
    wrong = table[(table["converged"] & is_off) | table["verdict"].str.startswith("wrong")]
    print("wrong:", wrong.to_dict("records"))
    sys.exit(len(wrong) > 0)
