"""What sits on a site: its kind, and its operators by name.

The kinds, the names and the order of the levels are TeNPy's, but for spins: there index 0 has the
largest Sz, whatever the spin.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fractions import Fraction
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mpsqcnn._support.arrays import Array, frozen
from mpsqcnn._support.errors import InputError, choose, finite_array, real_number
from mpsqcnn._support.formulas import number
from mpsqcnn.operators.spins import spin_operators

MAX_CELL = 24
MAX_DIM = 16

IDENTITY = ("I", "Id")
_KINDS = ("spin-S", "fermion", "spinful-fermion", "boson-NMAX", "clock-Q", "qudit-D")
_FERMIONS = {"fermion": 2, "spinful-fermion": 4}


@dataclass(frozen=True, eq=False)
class Site:
    """One site of a chain, with its operators, as in the `sites` of a Hamiltonian or a state.

    - `kind`: spin, fermion, spinful-fermion, boson, clock, or qudit for one with no operators.
    - `dim`: the number of its levels.
    - `own`: further operators, by name. They take the place of any of the same name.
    - `origin`: how TeNPy held it, if it came from there, so that `to_tenpy` can go back.
    - `beside_particles`: whether it is a spin ½ in a cell with fermions or bosons. It then has no
      N, so that N counts those particles alone.
    """

    kind: str
    dim: int
    own: Mapping[str, Array] = field(default_factory=dict)
    origin: Mapping[str, Any] | None = None
    beside_particles: bool = False

    @property
    def name(self) -> str:
        """As `sites` spells it, such as "spin-1/2" or "boson-3"."""
        size = {"spin": Fraction(self.dim - 1, 2), "boson": self.dim - 1}.get(self.kind, self.dim)
        return self.kind if self.kind in _FERMIONS else f"{self.kind}-{size}"

    @cached_property
    def operators(self) -> Mapping[str, Array]:
        """Every operator's matrix, by name."""
        usual = _built_in(self.kind, self.dim).items()
        return {n: m for n, m in usual if n != "N" or not self.beside_particles} | dict(self.own)

    @cached_property
    def parity(self) -> Array | None:
        """The fermion parity, which Jordan–Wigner strings are made of. None with no fermions."""
        return self.operators.get("JW")

    @property
    def plain(self) -> Site:
        """The same kind of site, with nothing of the user's or of TeNPy's."""
        return plain_site(self.kind, self.dim)

    def is_fermionic(self, matrix: Array) -> bool:
        """Whether the operator with this `matrix` changes the fermion parity."""
        if self.parity is None:
            return False
        image = self.parity @ matrix @ self.parity
        return bool(abs(image + matrix).max() < abs(image - matrix).max())

    def to_record(self) -> dict[str, Any]:
        # Plain lists and numbers, for a file's header.
        own = {name: [m.real.tolist(), m.imag.tolist()] for name, m in sorted(self.own.items())}
        return {**{f.name: getattr(self, f.name) for f in fields(self)}, "own": own}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        own = {name: np.array(re) + 1j * np.array(im) for name, (re, im) in record["own"].items()}
        return cls(**{**record, "own": own})

    @cached_property
    def _identity(self) -> tuple[Any, ...]:
        own = sorted((name, matrix.tobytes()) for name, matrix in self.own.items())
        return self.kind, self.dim, self.beside_particles, json.dumps(self.origin), *own

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Site) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"<Site {self.name}>"


Sites = tuple[Site, ...]  # a pattern that repeats along the chain
GivenSites = str | Site | Sequence[str | Site]


@cache
def plain_site(kind: str, dim: int) -> Site:
    return Site(kind, dim)


def spin_site(spin: object) -> Site:
    """The site of a spin given as 1.5 or "3/2"."""
    value = real_number("spin", number(spin), 0.5, (MAX_DIM - 1) / 2)
    if 2 * value % 1:
        raise InputError(f"spin must be a multiple of 1/2, got {spin!r}")
    return plain_site("spin", round(2 * value) + 1)


def as_sites(given: GivenSites) -> Sites:
    """Sites from one name, or from a list with one for each site of a cell."""
    listed = given if isinstance(given, list | tuple) else [given]
    if not listed:
        raise InputError("the list of sites is empty")
    sites = [site if isinstance(site, Site) else _named_site(site) for site in listed]
    if any(site.kind != "spin" and "N" in site.operators for site in sites):
        qubits = {s: replace(s, beside_particles=True) for s in sites if s.name == "spin-1/2"}
        sites = [qubits.get(site, site) for site in sites]
    return tuple(sites)


def shortest_pattern[PerSite](sites: Sequence[PerSite]) -> tuple[PerSite, ...]:
    """The shortest run that gives these sites when it is repeated. Its last copy may be cut."""
    period = next(p for p in range(1, len(sites) + 1) if sites[p:] == sites[: len(sites) - p])
    return tuple(sites[:period])


def cyclic_pattern[PerSite](sites: Sequence[PerSite]) -> tuple[PerSite, ...]:
    """The shortest run of which these sites, as the cell of an infinite chain, are whole copies."""
    return shortest_pattern([*sites, *sites])


def along(sites: Sequence[Site], start: int, count: int) -> Sites:
    """The sites from `start` on, of a chain that repeats this pattern."""
    return tuple(sites[k % len(sites)] for k in range(start, start + count))


def kind_period(sites: Sites) -> int:
    """The period of a pattern's kinds of site, whatever else sets its sites apart."""
    return len(cyclic_pattern([site.plain for site in sites]))


def describe(sites: Iterable[Site]) -> str:
    return " and ".join(dict.fromkeys(site.name for site in sites))


def with_operators(sites: Sites, operators: Mapping[str, ArrayLike]) -> Sites:
    """Give each of a user's matrices to the sites of its dimension."""
    if not isinstance(operators, Mapping):
        raise InputError('operators is a dict of matrices, such as {"P": [[1, 0], [0, 0]]}')
    names = {*operators, *(name for site in sites for name in site.operators)}
    own: list[dict[str, Array]] = [dict(site.own) for site in sites]
    for name, given in operators.items():
        if not (isinstance(name, str) and name.isidentifier()) or name in (*IDENTITY, "JW"):
            raise InputError(f"{name!r} cannot name an operator: take a plain word such as P")
        if (stem := name.rstrip("0123456789")) != name and stem in names:
            raise InputError(f"{name!r} cannot name an operator: it reads as {stem} on a site")
        matrix = frozen(finite_array(f"the operator {name}", given))
        fitting = [k for k, site in enumerate(sites) if matrix.shape == (site.dim, site.dim)]
        if not fitting:
            raise InputError(
                f"the operator {name} has shape {matrix.shape}, which fits no {describe(sites)} "
                'site: give a matrix on one site, and name the sites, as in sites="qudit-3"'
            )
        for k in fitting:
            _require_one_parity(name, matrix, sites[k])
            own[k][name] = matrix
    return tuple(replace(site, own=more) for site, more in zip(sites, own, strict=True))


def tenpy_site(kind: str, dim: int) -> Any:
    """TeNPy's site of this kind, with no charges."""
    from tenpy.linalg.charges import LegCharge  # TeNPy takes a second to import
    from tenpy.networks import site

    makers = {
        "spin": lambda: site.SpinSite((dim - 1) / 2, None) if dim > 2 else site.SpinHalfSite(None),
        "fermion": lambda: site.FermionSite(None),
        "spinful-fermion": lambda: site.SpinHalfFermionSite(None, None),
        "boson": lambda: site.BosonSite(dim - 1, None),
        "clock": lambda: site.ClockSite(dim, None),
        "qudit": lambda: site.Site(LegCharge.from_trivial(dim)),
    }
    return makers[kind]()


@cache
def _built_in(kind: str, dim: int) -> Mapping[str, Array]:
    if kind == "spin":  # the usual case should not wait for TeNPy
        return spin_operators(dim)
    site = tenpy_site(kind, dim)
    skipped = {"Id"} if kind in _FERMIONS else {"Id", "JW"}
    names = sorted(site.opnames - skipped, key=lambda name: (len(name), name))
    named = {name: frozen(site.get_op(name).to_ndarray().astype(complex)) for name in names}
    if kind == "spinful-fermion":
        named |= {"N": named["Ntot"], "S+": named["Sp"], "S-": named["Sm"]}
    return named


def _named_site(name: object) -> Site:
    typed = str(name).strip().lower().replace("½", "1/2")
    if sized := re.fullmatch(r"(spin|boson|clock|qudit)[-_ ]*(\d{1,9}(?:[./]\d{1,9})?)", typed):
        kind, size = sized.groups()
        if kind == "spin":
            return spin_site(size)
        dim = int(size) + (kind == "boson") if size.isdecimal() else 0
        if not 2 <= dim <= MAX_DIM:
            raise InputError(f"a site has 2 to {MAX_DIM} levels, which {name!r} does not")
        return plain_site(kind, dim)
    kind = choose("kind of site", typed.replace(" ", "-"), _KINDS)
    if kind not in _FERMIONS:
        raise InputError(f"write a number for the last part of {kind}, as in spin-1 or boson-3")
    return plain_site(kind, _FERMIONS[kind])


def _require_one_parity(name: str, matrix: Array, site: Site) -> None:
    if site.parity is not None:
        image = site.parity @ matrix @ site.parity * (-1) ** site.is_fermionic(matrix)
        if abs(image - matrix).max() > 1e-12 * abs(matrix).max():
            raise InputError(
                f"part of the operator {name} changes the fermion parity and part keeps it: "
                "give the two parts as two operators"
            )
