"""The models of Liu, Smith, Knap and Pollmann, and the two that go beyond them."""

from collections.abc import Mapping

from mpsqcnn.operators.model_family import Model, Terms


def _alternating(lam: float, bond: Mapping[str, float]) -> Terms:
    return {term: [lam * weight, (1 - lam) * weight] for term, weight in bond.items()}


_HEISENBERG = {"SxSx": 1.0, "SySy": 1.0, "SzSz": 1.0}

PAPER_MODELS = (
    Model(
        "cluster-ising",
        lambda g_zxz, g_zz, g_x: {"ZXZ": g_zxz, "ZZ": -g_zz, "X": -g_x},
        path=None,
        points=325,
        transitions=(),
    ),
    Model(
        "cluster-ising-xx",
        lambda g_zxz, g_zz, g_x: {"ZXZ": g_zxz, "ZZ": -g_zz, "X": -g_x, "XX": -g_x},
        path=None,
        points=325,
        transitions=(),
    ),
    Model("h1", lambda lam: {"ZXZ": 1 - lam, "Y": -lam}),
    Model("h2", lambda lam: {"ZYZ": 1 - lam, "Y": -lam}),
    Model("h3", lambda lam: {"XYX": 1 - lam, "Y": lam}),
    Model(
        "h4",
        lambda lam, delta: _alternating(lam, {"XX": 1, "YY": 1, "ZZ": delta}),
        transitions=(0.329247, 0.670753),
        defaults={"delta": 4.0},
    ),
    Model("alternating-heisenberg", lambda lam: _alternating(lam, _HEISENBERG)),
    Model(
        "heisenberg-detour",
        lambda lam: _alternating(lam, _HEISENBERG) | {"X": [lam * (1 - lam), lam * (lam - 1)]},
        transitions=(),
    ),
    Model(
        "unknown-phase",
        lambda lam: {"ZXZ": 1 - lam, "YXY": lam},
        symmetry="z2xz2t",
        networks=("z2xz2t-sharp",),
        points=21,
    ),
    Model(
        "cluster-xx",
        lambda h1, h2: {"ZXZ": -1, "X": -h1, "XX": -h2},
        path=("h2", 0.0, 0.8),
        transitions=(0.423,),
        symmetry="z2xz2",
        networks=("cluster-1", "cluster-2", "cluster-3", "cluster-4"),
        points=21,
        defaults={"h1": 0.5},
    ),
    Model(
        "haldane",
        lambda d: {**_HEISENBERG, "Sz^2": d},
        path=("d", 0.0, 2.0),
        transitions=(0.96847,),
        symmetry="z2xz2",
        labels_by_symmetry=False,
        sites="spin-1",
        points=11,
        solver={"svd_min": 3e-4},
    ),
)
