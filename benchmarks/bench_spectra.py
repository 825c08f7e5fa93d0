"""Gaps, dispersions, correlation lengths and the spin-2 energy, against known values."""

import numpy as np

import mpsqcnn as mq
from measure import once, report

MOMENTA = np.linspace(0, np.pi, 9)
# What is asked of which model, and its known value
KNOWN = [
    ("gap", "haldane", {"d": 0}, 0.410479),
    ("gap", "ladder", {}, 0.5025),
    ("gap", "xxz", {"delta": 2}, 0.3898023),
    ("correlation_length", "ising", {"h": 0.9}, -0.5 / np.log(0.9)),
    ("correlation_length", "ising", {"h": 1.1}, 1 / np.log(1.1)),
    ("correlation_length", "haldane", {"d": 0}, 6.03),
    ("correlation_length", "xxz", {"delta": 1.5}, 21.07),
    ("correlation_length", "spin-2", {}, 49),
    ("energy", "spin-2", {}, -4.761248),
]


def known(quantity, name, parameters, exact):
    solving, found = once(lambda: mq.ground_state(mq.model(name, **parameters)))
    asking, value = once(lambda: getattr(found, quantity))
    bar = found.correlation_length_error if quantity == "correlation_length" else None
    row = {"quantity": quantity, "model": f"{name} {parameters}", "known": exact}
    return row | {
        "error": value - exact,
        "error bar": bar,
        "solving, s": solving,
        "asking, s": asking,
    }


def ising_dispersion(h):
    solving, found = once(lambda: mq.ground_state(mq.model("ising", h=h)))
    asking, energies = once(lambda: mq.dispersion(found, MOMENTA))
    error = abs(energies - 2 * np.sqrt(1 + h**2 - 2 * h * np.cos(MOMENTA))).max()
    row = {"quantity": "dispersion", "model": f"ising {{'h': {h}}}", "error": error}
    return row | {"solving, s": solving, "asking, s": asking}


if __name__ == "__main__":
    mq.ground_state(mq.model("haldane", d=0), svd_min=1e-4)  # loads the kernels
    report(
        "spectra", [*(known(*case) for case in KNOWN), *map(ising_dispersion, (0.5, 0.9, 1.1, 2))]
    )
