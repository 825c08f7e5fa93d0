"""A family of Hamiltonians with named parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from inspect import signature

from mpsqcnn._support.errors import InputError, choose, real_number
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.operators.terms import Coefficient

Terms = dict[str, Coefficient]

TRIANGLE_SUM = 4.0  # g_zxz + g_zz + g_x


@dataclass(frozen=True)
class Model:
    """A family of Hamiltonians, and the path through it that `phase-diagram` takes.

    `path` is the swept parameter with its two ends, or None for the cluster-Ising triangle.
    `transitions` holds the path's known critical points, and `solver` and `measurements` what
    studies of the model start from. Its order parameters take `symmetry`. With `labels_by_symmetry`
    so does `phase`, as in the paper, and `networks` are the usual ones.
    """

    name: str
    terms: Callable[..., Terms]
    path: tuple[str, float, float] | None = ("lam", 0.0, 1.0)
    transitions: tuple[float, ...] = (0.5,)
    symmetry: str | Symmetry | None = "time-reversal"
    networks: tuple[str, ...] = ("time-reversal-sharp",)
    labels_by_symmetry: bool = True
    sites: str = "spin-1/2"
    measurements: Mapping[str, str] = field(default_factory=dict)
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
        return Hamiltonian(self.terms(**given), sites=self.sites)
