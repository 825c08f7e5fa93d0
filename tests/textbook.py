"""Points of the textbook chains whose phase is known, and those chains in any on-site basis."""

import re

import numpy as np

import mpsqcnn as mq
from free_fermions import random_basis
from mpsqcnn.operators.models import MODELS

# The model, its parameters, and the phase's name, label and degeneracy
GAPPED = [
    ("ising", {"h": 0.6}, "ferromagnet", "SB", 2),
    ("ising", {"h": 1.4}, "trivial", "trivial", 1),
    ("xxz", {"delta": -1.5}, "ferromagnet", "SB", 2),
    ("xxz", {"delta": 2.5}, "period-2 antiferromagnet", "SB", 2),
    ("j1-j2", {"j2": 0.5}, "dimerised", "SB", 2),
    ("j1-j2", {"j2": 0.55}, "dimerised", "SB", 2),
    ("annni", {"kappa": 0.2, "h": 0.3}, "ferromagnet", "SB", 2),
    ("annni", {"kappa": 0.8, "h": 1.2}, "trivial", "trivial", 1),
    ("annni", {"kappa": 0.8, "h": 0.15}, "antiphase", "SB", 4),
    ("spin-1-xxz", {"d": -0.8}, "period-2 antiferromagnet", "SB", 2),
    ("spin-1-xxz", {"d": 0}, "Haldane", "SPT", 1),
    ("spin-1-xxz", {"d": 1.8}, "trivial", "trivial", 1),
    ("bilinear-biquadratic", {"beta": 1 / 3}, "Haldane", "SPT", 1),
    ("ladder", {"j_rung": 1}, "trivial", "trivial", 1),
    ("ladder", {"j_rung": -4}, "Haldane", "SPT", 1),
    ("potts", {"h": 0.6}, "3-fold ferromagnet", "SB", 3),
    ("potts", {"h": 1.5}, "trivial", "trivial", 1),
    ("z3xz3-cluster", {"lam": 0.2}, "SPT, class 2 of Z3", "SPT", 1),
    ("z3xz3-cluster", {"lam": 0.8}, "trivial", "trivial", 1),
    ("rydberg", {"rb": 1.4, "delta": -0.5}, "trivial", "trivial", 1),
    ("rydberg", {"rb": 1.4, "delta": 3.5}, "period-2 antiferromagnet", "SB", 2),
    ("rydberg", {"rb": 2.4, "delta": 3.5}, "period-3 crystal", "SB", 3),
    ("rydberg", {"rb": 3.4, "delta": 3.5}, "period-4 crystal", "SB", 4),
    ("kitaev", {"mu": 0.7}, "Majorana", "SPT", 1),
    ("kitaev", {"mu": 3}, "trivial", "trivial", 1),
    ("cluster-xx", {"h1": 0.5667, "h2": 0}, "SPT", "SPT", 1),
    ("cluster-xx", {"h1": 0.5667, "h2": 1}, "trivial", "trivial", 1),
    ("cluster-xx", {"h1": 0.5667, "h2": -1.6}, "period-2 antiferromagnet along x", "SB", 2),
]
# These take seconds to minutes.
WIDE = [
    ("haldane", {"d": 0.86}, "Haldane", "SPT", 1),
    ("haldane", {"d": 1.07}, "trivial", "trivial", 1),
    ("j1-j2", {"j2": 0.4}, "dimerised", "SB", 2),
    ("xxz", {"delta": 1.5}, "period-2 antiferromagnet", "SB", 2),
    ("bilinear-biquadratic", {"beta": -0.7}, "Haldane", "SPT", 1),
    ("bilinear-biquadratic", {"beta": -3}, "dimerised", "SB", 2),
    ("spin-2", {}, "trivial", "trivial", 1),
]
# The model, its parameters, c, and K if it is known
GAPLESS = [
    ("ising", {"h": 1}, 0.5, None),
    ("kitaev", {"mu": 2}, 0.5, None),
    ("obrien-fendley", {"g": 0.2}, 0.5, None),
    ("obrien-fendley", {"g": 0.428}, 0.7, None),
    ("potts", {"h": 1}, 0.8, None),
    *(("xxz", {"delta": d}, 1, np.pi / 2 / (np.pi - np.arccos(d))) for d in (0, -0.6, 0.4, 0.8, 1)),
    ("j1-j2", {"j2": 0.15}, 1, 0.5),
    ("annni", {"kappa": 0.8, "h": 0.4}, 1, None),
    ("spin-1-xxz", {"delta": -0.5, "d": 0}, 1, None),
    ("haldane", {"d": 0.96847}, 1, None),
    ("haldane-shastry", {}, 1, 0.5),
    ("hubbard", {"u": 4, "mu": 2}, 1, 0.5),
    ("bilinear-biquadratic", {"beta": -1}, 1.5, None),
    ("z3xz3-cluster", {"lam": 0.5}, 1.6, None),
    ("bilinear-biquadratic", {"beta": 1}, 2, None),
]


def in_random_basis(name, parameters, seed=0):
    """The model with each operator O replaced by U·O·U†. Fermions are left as they are."""
    model, hamiltonian = MODELS[name], mq.model(name, **parameters)
    site = hamiltonian.sites[0]
    if "fermion" in site.kind:
        return hamiltonian
    basis = random_basis(np.random.default_rng(seed), site.dim)
    names = {old: f"U{chr(97 + k)}" for k, old in enumerate(site.operators)}
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))

    def turned(term):
        term = re.sub(r"S(\w)\.S(\w)", r"(Sx\1 Sx\2 + Sy\1 Sy\2 + Sz\1 Sz\2)", term)
        return re.sub(pattern, lambda found: " " + names[found[0]], term)

    return mq.Hamiltonian(
        {turned(t): value for t, value in model.terms(**{**model.defaults, **parameters}).items()},
        sites=site.name,
        operators={new: basis @ site.operators[old] @ basis.conj().T for old, new in names.items()},
    )
