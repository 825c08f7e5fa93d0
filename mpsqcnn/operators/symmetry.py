"""On-site symmetry groups, and the two-site gates that respect them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import lcm
from typing import Any, Self

import numpy as np
from scipy.linalg import null_space, qr

from mpsqcnn._support.arrays import Array, dagger, frozen, is_unitary
from mpsqcnn._support.errors import InputError, choose, whole_number
from mpsqcnn.operators.sites import (
    GivenSites,
    Sites,
    as_sites,
    cyclic_pattern,
    describe,
    plain_site,
)
from mpsqcnn.operators.spins import (
    PAULI_PAIRS,
    adjoint_action,
    conjugation_signs,
    hermitian_basis,
    kron,
)
from mpsqcnn.operators.strings import Operators, matrix_string

MAX_ORDER = 96
MAX_PERIOD = 12

# name: (unitary, anti-unitary) generators, on qubits and on larger spins
_NAMED: dict[str, tuple[tuple[list[str], list[str]], ...]] = {
    "time-reversal": (([], ["X"]), ([], ["Ry"])),
    "z2xz2t": ((["X"], ["I"]), (["Rx"], ["I"])),
    "z2xz2": ((["XI", "IX"], []), (["Rx", "Rz"], [])),
    "conjugation": (([], ["I"]), ([], ["I"])),
}
SYMMETRY_NAMES = tuple(_NAMED)


@dataclass(frozen=True, eq=False)
class Element:
    """(∏ u_i), times complex conjugation K on the right if anti-unitary. The u_i repeat."""

    matrices: Sequence[Array]
    antiunitary: bool = False

    def at(self, site: int) -> Array:
        return self.matrices[site % len(self.matrices)]

    def on_tensor(self, tensor: Array, site: int) -> Array:
        """The image of a (left, physical, right) tensor."""
        return self.at(site) @ (tensor.conj() if self.antiunitary else tensor)

    def on_operator(self, operator: Array, site: int, sites: int = 1) -> Array:
        """g O g⁻¹ for an operator, or a stack of them, on `sites` sites from `site`."""
        u = kron([self.at(site + k) for k in range(sites)])
        return u @ (operator.conj() if self.antiunitary else operator) @ dagger(u)

    def rotation(self, site: int) -> Array:
        """The real matrix by which it acts on the weights of a site's `hermitian_basis`."""
        dim = len(self.at(site))
        turn = adjoint_action(self.at(site), hermitian_basis(dim))
        return turn * conjugation_signs(dim) if self.antiunitary else turn

    def rotations(self) -> list[Array]:
        return [self.rotation(site) for site in range(len(self.matrices))]

    def __mul__(self, other: Element) -> Element:
        seconds = [m.conj() for m in other.matrices] if self.antiunitary else other.matrices
        products = [a @ b for a, b in zip(self.matrices, seconds, strict=True)]
        return Element(products, self.antiunitary != other.antiunitary)

    def shortest(self) -> Element:
        """The same operation on the fewest sites after which it repeats."""
        count, dims = len(self.matrices), [len(u) for u in self.matrices]
        for period in range(1, count // 2 + 1):
            first, repeats = self.matrices[:period], count // period
            if dims == dims[:period] * repeats and self.acts_like(
                Element([*first] * repeats, self.antiunitary)
            ):
                return Element(first, self.antiunitary)
        return self

    def acts_like(self, other: Element) -> bool:
        """Equal up to a phase on each site."""
        pairs = zip(self.matrices, other.matrices, strict=True)
        same = all(abs(abs(np.vdot(a, b)) - len(a)) <= 1e-8 for a, b in pairs)
        return same and self.antiunitary == other.antiunitary


class Symmetry:
    """A finite group of on-site symmetries, given by its generators.

    - `unitary`: the unitary generators. Each acts on every site: an operator's name, a matrix, or a
      pattern that repeats along the chain, such as "XI" for X on the even sites.
    - `antiunitary`: generators u in the same form, which stand for u times complex conjugation K.
    - `name`: what messages and pictures call it.
    - `dim`: the number of levels of a site, which is taken to be a spin.
    - `sites`: in place of `dim`, the kinds of site, as for `Hamiltonian`.

    `generators` holds those operations, `elements` the whole group with the identity first, and
    `period` the number of sites after which they repeat.

    >>> len(Symmetry(unitary=["X"], antiunitary=["I"]).elements)
    4
    """

    def __init__(
        self,
        unitary: Iterable[Operators] = (),
        antiunitary: Iterable[Operators] = (),
        *,
        name: str = "custom",
        dim: int = 2,
        sites: GivenSites | None = None,
    ) -> None:
        chain: Sites = (plain_site("spin", whole_number("dim", dim, 1, 4096)),)
        chain = chain if sites is None else cyclic_pattern(as_sites(sites))
        given = [
            (_pattern(generator, chain), anti)
            for group, anti in ((unitary, False), (antiunitary, True))
            for generator in (
                group if isinstance(group, Iterable) and not isinstance(group, str) else [group]
            )
        ]
        if not given or not all(len(pattern) for pattern, _ in given):
            raise InputError("a symmetry needs at least one generator, and none may be empty")
        if not all(is_unitary(matrix) for pattern, _ in given for matrix in pattern):
            raise InputError(f"a generator of the symmetry {name!r} is not a unitary matrix")
        self.name, self.dims = str(name), cyclic_pattern([site.dim for site in chain])
        self.dim = max(self.dims)
        self.period = lcm(*(len(pattern) for pattern, _ in given))
        if self.period > MAX_PERIOD:
            raise InputError(f"a symmetry may repeat over {MAX_PERIOD} sites, not {self.period}")
        self.generators = tuple(
            Element(tuple(map(frozen, pattern)) * (self.period // len(pattern)), anti)
            for pattern, anti in given
        )
        self.elements = self._closure()

    def _closure(self) -> tuple[Element, ...]:
        elements = [Element([np.eye(len(m), dtype=complex) for m in self.generators[0].matrices])]
        for element in elements:  # the list grows until nothing new appears
            for generator in self.generators:
                product = generator * element
                if not any(product.acts_like(known) for known in elements):
                    elements.append(product)
            if len(elements) > MAX_ORDER:
                raise InputError(
                    f"the symmetry {self.name!r} has more than {MAX_ORDER} elements: "
                    "give a finite subgroup"
                )
        return tuple(elements)

    def gate_generators(self, bond: int = 0) -> Array:
        """An orthogonal basis of the P for which the two-qubit gate exp(−iθP) is symmetric.

        - `bond`: the gate acts on the site with this number and the next.

        Returns a row for each P, with the weights of the 15 Pauli pairs IX, IY, …, ZZ. They solve
        the linear equations g (iP) g⁻¹ = iP, as in arXiv:2211.11786. Where plain Pauli pairs do,
        those are what is returned.
        """
        if self.dim != 2:
            raise InputError(f"gates act on qubits, but {self.name!r} acts on dimension {self.dim}")
        candidates = 1j * PAULI_PAIRS[1:]
        changes = [g.on_operator(candidates, bond, 2) - candidates for g in self.generators]
        equations = np.concatenate([change.reshape(15, 16).T for change in changes])
        solutions = null_space(np.concatenate([equations.real, equations.imag]), rcond=1e-9)
        projector = solutions @ solutions.T
        pivots = np.sort(qr(projector.round(9), pivoting=True)[2][: solutions.shape[1]])
        basis, triangle = np.linalg.qr(projector[:, pivots])
        return (basis * np.sign(np.diag(triangle))).T.round(14) + 0.0

    def to_record(self) -> dict[str, Any]:
        # Plain lists and numbers, for a file's header.
        generators = [
            {"real": [m.real.tolist() for m in g.matrices],
             "imag": [m.imag.tolist() for m in g.matrices], "antiunitary": g.antiunitary}
            for g in self.generators
        ]  # fmt: skip
        return {"name": self.name, "dim": self.dim, "generators": generators}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        groups: tuple[list[Any], list[Any]] = ([], [])
        for g in record["generators"]:
            parts = zip(g["real"], g["imag"], strict=True)
            pattern = [np.array(real) + 1j * np.array(imag) for real, imag in parts]
            groups[bool(g["antiunitary"])].append(pattern)
        return cls(
            *groups, name=record["name"], sites=[plain_site("spin", len(m)) for m in pattern]
        )

    def __eq__(self, other: object) -> bool:
        """The same group, whatever its name and generators."""
        return (
            isinstance(other, Symmetry)
            and (self.dims, self.period) == (other.dims, other.period)
            and len(self.elements) == len(other.elements)
            and all(any(g.acts_like(h) for h in other.elements) for g in self.generators)
        )

    def __hash__(self) -> int:
        return hash((self.dim, self.period, len(self.elements)))

    def __repr__(self) -> str:
        return f"<Symmetry {self.name!r} of order {len(self.elements)}>"


def as_symmetry(symmetry: str | Symmetry, sites: int | Sites = 2) -> Symmetry:
    """The symmetry with this name on these sites, or the given one, checked against them.

    A number stands for spins of that dimension.
    """
    sites = (plain_site("spin", sites),) if isinstance(sites, int) else sites
    if not isinstance(symmetry, Symmetry):
        return _named(choose("symmetry", symmetry, _NAMED), tuple(site.plain for site in sites))
    dims = [site.dim for site in sites]
    if symmetry.dims != cyclic_pattern(dims):
        theirs, ours = (
            ", ".join(map(str, found)) for found in (symmetry.dims, cyclic_pattern(dims))
        )
        raise InputError(
            f"the symmetry {symmetry.name!r} acts on sites of dimension {theirs}, not {ours}: "
            "make it with sites=state.sites"
        )
    return symmetry


@cache
def _named(name: str, sites: Sites) -> Symmetry:
    if name != "conjugation" and any(site.kind != "spin" for site in sites):
        raise InputError(
            f"{name!r} is a symmetry of spins; on {describe(sites)} sites take 'conjugation', or "
            f"give the generators, as in Symmetry(unitary=[…], sites=state.sites)"
        )
    return Symmetry(*_NAMED[name][any(site.dim != 2 for site in sites)], name=name, sites=sites)


def _pattern(generator: Operators, sites: Sites) -> list[Array]:
    """A generator's matrices, repeated until they come to the first site again."""
    matrices = matrix_string(generator, sites)
    while len(matrices) % len(sites):
        matrices += matrix_string(generator, sites, len(matrices))
    return matrices


def is_phase(unitary: Array) -> bool:
    """Whether it is a multiple of the identity."""
    return bool(abs(np.trace(unitary)) > len(unitary) - 1e-6)
