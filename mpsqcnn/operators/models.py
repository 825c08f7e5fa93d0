"""The built-in models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from inspect import signature

from mpsqcnn._support.errors import InputError, choose, real_number
from mpsqcnn.operators.hamiltonian import Coefficient, Hamiltonian

Terms = dict[str, Coefficient]

TRIANGLE_SUM = 4.0  # g_zxz + g_zz + g_x


@dataclass(frozen=True)
class Model:
    """A family of Hamiltonians, and the path through it that `phase-diagram` takes.

    `path` is the swept parameter with its two ends, or None for the cluster-Ising triangle.
    `transitions` holds the path's known critical points, and `solver` the options that studies of
    the model start from.
    """

    name: str
    terms: Callable[..., Terms]
    path: tuple[str, float, float] | None = ("lam", 0.0, 1.0)
    transitions: tuple[float, ...] = (0.5,)
    symmetry: str = "time-reversal"
    networks: tuple[str, ...] = ("time-reversal-8",)
    spin: float = 0.5
    points: int = 41
    solver: Mapping[str, float] = field(default_factory=dict)
    defaults: Mapping[str, float] = field(default_factory=dict)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(signature(self.terms).parameters)

    def __call__(self, **values: float) -> Hamiltonian:
        given = dict(self.defaults)
        for name, value in values.items():
            known = choose(f"parameter of {self.name}", name, self.parameters)
            given[known] = real_number(name, value, -1e100, 1e100)
        if missing := [name for name in self.parameters if name not in given]:
            raise InputError(f"the model {self.name} needs a value for {', '.join(missing)}")
        return Hamiltonian(self.terms(**given), self.spin)


def _alternating(lam: float, bond: Mapping[str, float]) -> Terms:
    return {term: [lam * weight, (1 - lam) * weight] for term, weight in bond.items()}


_HEISENBERG = {"SxSx": 1.0, "SySy": 1.0, "SzSz": 1.0}

MODELS = {
    model.name: model
    for model in (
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
            networks=("z2xz2t-8",),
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
            networks=(),
            spin=1,
            points=11,
            solver={"svd_min": 3e-4},
        ),
    )
}


def model(name: str, **parameters: float) -> Hamiltonian:
    """A built-in model's Hamiltonian.

    >>> model("h1", lam=0.25)
    Hamiltonian({'Z X Z': 0.75, 'Y': -0.25}, spin=0.5)
    """
    return MODELS[choose("model", name, MODELS)](**parameters)
