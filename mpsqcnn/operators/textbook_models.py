"""The chains of the textbooks."""

from functools import partial

import numpy as np

from mpsqcnn.operators.model_family import Model, Terms
from mpsqcnn.operators.symmetry import Symmetry

_SHIFT, _ONE = np.roll(np.eye(3), 1, axis=1), np.eye(3)  # the clock's X and I
# Where much of a path is gapless or highly entangled, five digits would take minutes a point.
_ROUGH = {"svd_min": 3e-4}
_Textbook = partial(Model, labels_by_symmetry=False, points=11, solver=_ROUGH)


def _xxz(delta: float) -> Terms:
    return {"SxSx": 1, "SySy": 1, "SzSz": delta}


def _z3xz3_cluster(lam: float) -> Terms:
    return {"Z X Zhc + h.c.": [0, lam - 1], "Zhc X Z + h.c.": [lam - 1, 0], "X + h.c.": -lam}


def _rydberg(rb: float, delta: float, omega: float) -> Terms:
    return {"X": omega / 2, "N": -delta, "N0 Nr": f"{omega * rb**6!r} / r**6"}


def _hubbard(u: float, t: float, mu: float) -> Terms:
    return {"Cdu0 Cu1 + Cdd0 Cd1 + h.c.": -t, "Nu0 Nd0": u, "N": -mu}


TEXTBOOK_MODELS = (
    _Textbook("ising", lambda h: {"ZZ": -1, "X": -h}, ("h", 0, 2), (1,), points=21, solver={}),
    _Textbook("xxz", _xxz, ("delta", -2, 3), (-1, 1)),
    _Textbook(
        "j1-j2",
        lambda j2: {"S0.S1": 1, "S0.S2": j2},
        ("j2", 0, 0.6),
        (0.241167,),
        symmetry=None,
        points=13,
        measurements={"dimerisation": "expectation_value(S0.S1 - S1.S2)"},
    ),
    _Textbook(
        "annni",
        lambda kappa, h: {"ZZ": -1, "ZIZ": kappa, "X": -h},
        ("h", 0.1, 1.1),
        (0.639,),
        defaults={"kappa": 0.2},
        solver={},
    ),
    _Textbook(
        "spin-1-xxz",
        lambda delta, d: _xxz(delta) | {"Sz^2": d},
        ("d", -1, 2),
        (-0.31, 0.96847),
        symmetry="z2xz2",
        sites="spin-1",
        defaults={"delta": 1.0},
    ),
    _Textbook(
        "bilinear-biquadratic",
        lambda beta: {"S0.S1": 1, "(S0.S1)^2": beta},
        ("beta", -0.5, 0.5),
        (),
        symmetry=None,
        sites="spin-1",
        measurements={"string order": "string_order(Sz, Rz, Sz)"},
    ),
    _Textbook(
        "spin-2",
        lambda d: {"S0.S1": 1, "Sz^2": d},
        ("d", -2, 8),
        (),
        symmetry="z2xz2",
        sites="spin-2",
        defaults={"d": 0.0},
    ),
    _Textbook(
        "ladder",
        lambda j_rung, j_leg: {"S0.S1": [j_rung, 0], "S0.S2": j_leg},
        ("j_rung", -5, 5),
        (0,),
        symmetry=Symmetry(["X", "Z"], name="rotations by π"),
        defaults={"j_rung": 1.0, "j_leg": 1.0},
    ),
    _Textbook(
        "potts",
        lambda h: {"Z Zhc + h.c.": -1, "X + h.c.": -h},
        ("h", 0, 2),
        (1,),
        symmetry=Symmetry([_SHIFT], name="Z3", dim=3),
        sites="clock-3",
        solver={},
    ),
    _Textbook(
        "z3xz3-cluster",
        _z3xz3_cluster,
        symmetry=Symmetry([[_SHIFT, _ONE], [_ONE, _SHIFT]], name="Z3×Z3", dim=3),
        sites="clock-3",
    ),
    _Textbook(
        "obrien-fendley",
        lambda g: {"ZZ": -1, "X": -1, "XZZ": g, "ZZX": g},
        ("g", 0, 0.5),
        (0.428,),
        symmetry=None,
        solver={},
    ),
    _Textbook(
        "rydberg",
        _rydberg,
        ("delta", -1, 4),
        (),
        symmetry=None,
        defaults={"rb": 1.5, "omega": 1.0},
        measurements={"density": "expectation_value(N, wave_vector=0)"},
    ),
    _Textbook(
        "haldane-shastry",
        lambda alpha: {"S0.Sr": f"r**{-alpha!r}"},
        ("alpha", 2, 7),
        (),
        symmetry=None,
        defaults={"alpha": 2.0},
        solver=_ROUGH | {"chi_max": 24},
    ),
    _Textbook(
        "hubbard",
        _hubbard,
        ("u", 0, 10),
        (),
        symmetry=None,
        sites="spinful-fermion",
        defaults={"t": 1.0, "mu": 0.0},
        solver=_ROUGH | {"filling": 1, "chi_max": 48},
        measurements={"double occupancy": "expectation_value(Nu0 Nd0)"},
    ),
    _Textbook(
        "kitaev",
        lambda mu, delta, t: {"Cd0 C1 + h.c.": -t, "C0 C1 + h.c.": delta, "N": -mu},
        ("mu", -4, 4),
        (-2, 2),
        symmetry=None,
        sites="fermion",
        points=21,
        defaults={"delta": 1.0, "t": 1.0},
        solver={},
        measurements={"density": "expectation_value(N)"},
    ),
)
