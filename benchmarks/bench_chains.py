"""Textbook chains against their exact energies, and the time to find their symmetries."""

from dataclasses import replace

import numpy as np
from scipy.stats import unitary_group

import mpsqcnn as mq
from measure import once, report
from mpsqcnn.operators.detection.group import symmetry_group
from mpsqcnn.operators.spins import adjoint_action, hermitian_basis

MOMENTA = 2 * np.pi * (np.arange(100_000) + 0.5) / 100_000
BAND = -2 * np.cos(MOMENTA) - 0.7
KITAEV = np.mean(BAND - np.hypot(BAND, 1.2 * np.sin(MOMENTA))) / 2
# model, its parameters, the solver's options, and the exact energy
ENERGIES = [
    ("bilinear-biquadratic", {"beta": 1 / 3}, {}, -2 / 3),
    ("kitaev", {"mu": 0.7, "delta": 0.6}, {}, KITAEV),
    ("haldane-shastry", {}, {}, -(np.pi**2) / 24),
    ("hubbard", {"u": 4}, {"filling": 1}, -0.5737294),
]
GROUPS = {
    "ising": {"h": 0.7},
    "xxz": {"delta": 0.5},
    "ladder": {},
    "rydberg": {"delta": 2},
    "haldane-shastry": {},
    "spin-1-xxz": {"delta": 0.5, "d": 0.3},
    "bilinear-biquadratic": {"beta": 1},
    "z3xz3-cluster": {"lam": 0.3},
    "spin-2": {},
}
BASES = 20


def energy(name, parameters, options, exact):
    time, found = once(lambda: mq.ground_state(mq.model(name, **parameters), **options))
    return {
        "model": name,
        "energy error": found.energy - exact,
        "converged": found.converged,
        "chi": found.state.chi,
        "fit error": found.fit_error,
        "s": time,
    }


def group(name, parameters):
    time, plain = once(mq.model(name, **parameters).symmetries)
    mpo, times, same = mq.model(name, **parameters).leading_terms, [], 0
    for seed in range(BASES):
        dim = mpo.sites[0].dim
        turn = adjoint_action(unitary_group.rvs(dim, random_state=seed), hermitian_basis(dim))
        turned = replace(mpo, weights=tuple(turn @ weights for weights in mpo.weights))
        seconds, found = once(lambda turned=turned: symmetry_group([turned]))
        times.append(seconds)
        same += (found.order, found.dimension) == (plain.order, plain.dimension)
    return {
        "model": name,
        "order": plain.order,
        "dimension": plain.dimension,
        "ms": 1e3 * time,
        "worst in a random basis, ms": 1e3 * max(times),
        "same group": f"{same} of {BASES}",
    }


if __name__ == "__main__":
    mq.ground_state(mq.model("ising", h=3)).state.symmetries()  # imports and compiles
    report("chains-symmetries", [group(*pair) for pair in GROUPS.items()])
    report("chains-energies", [energy(*row) for row in ENERGIES])
