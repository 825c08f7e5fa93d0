"""Hamiltonians as sums of terms that repeat along the chain."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import lcm
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mpsqcnn._support.arrays import Array, frozen
from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.assembly import short_range_mpo
from mpsqcnn.operators.clusters import TOLERANCE, clusters_of, constant_of, norm
from mpsqcnn.operators.compression import compressed
from mpsqcnn.operators.detection.group import SymmetryGroup, group_of
from mpsqcnn.operators.exponentials import sampled
from mpsqcnn.operators.mpo import MPO, channel_limit, total
from mpsqcnn.operators.sites import (
    MAX_CELL,
    GivenSites,
    Sites,
    as_sites,
    cyclic_pattern,
    spin_site,
    with_operators,
)
from mpsqcnn.operators.tails import fitted_mpo, leading_mpo, open_mpo, tails_of
from mpsqcnn.operators.terms import Coefficient, Term, place, read_term

MAX_TERMS = 1024
_BLAMED = 12  # terms that are tried as the cause of an error
USUAL_FIT = 1e-6  # the error that a fit of the tails aims at


class Hamiltonian:
    """The Hamiltonian of a chain, H = Σ_i Σ_terms c_i O_i: each term starts on every site i.

    - `terms`: each operator with its coefficient. An operator is a string such as "ZXZ" or
      "Sz^2", or has numbered sites, as in "(S0.S1)^2" and "Cd0 C1 + h.c.". A coefficient is a
      number, or a list with one for each starting site of a unit cell. With the sites 0 and r, as
      in "N0 Nr", the term is summed over all r ≥ 1, and its coefficient is a formula in r or a
      function of it.
    - `spin`: of every site; ½ by default.
    - `sites`: in place of `spin`, one of "spin-S", "fermion", "spinful-fermion", "boson-NMAX",
      "clock-Q" and "qudit-D", or a list of them for one cell.
    - `operators`: on-site matrices of your own, by name.

    The sum must be Hermitian, though a single term need not be. The attribute `cell` is the
    number of sites after which H repeats, and `sites` holds each kind of `Site`.

    >>> Hamiltonian({"ZXZ": 1.0, "ZZ": -0.5, "X": [-0.3, 0.3]}).cell
    2
    >>> Hamiltonian({"Cd0 C1 + h.c.": -1, "N0 N1": 2}, sites="fermion").sites
    (<Site fermion>,)
    """

    length: int | None = None  # of the open chain that it is bound to, as a TeNPy model may be

    def __init__(
        self,
        terms: Mapping[str, Coefficient],
        spin: float | str | None = None,
        *,
        sites: GivenSites | None = None,
        operators: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        self.sites = chain_sites(spin, sites, operators)
        if not isinstance(terms, Mapping) or not 0 < len(terms) <= MAX_TERMS:
            raise InputError(
                f'a Hamiltonian is a dict of 1 to {MAX_TERMS} terms, such as {{"ZZ": -1, "X": 0.5}}'
            )
        read = [read_term(text, value, self.sites) for text, value in terms.items()]
        self.cell = lcm(*(len(term.coefficients) for term in read))
        if self.cell > MAX_CELL:
            raise InputError(f"the unit cell may have {MAX_CELL} sites, not {self.cell}")
        self.terms = tuple(
            term._replace(coefficients=frozen(np.resize(term.coefficients, self.cell)))
            for term in read
        )
        self.range = max(term.span for term in self.terms)
        self.dim = max(site.dim for site in self.sites)
        self.spin = (self.dim - 1) / 2
        self._tails = tails_of([term for term in self.terms if term.is_tail], self.sites)
        self._check()

    @cached_property
    def mpo(self) -> tuple[Array, ...]:
        """H as a matrix product operator: a (left, right, out, in) tensor for each site of a cell.

        It is compressed to its rank (Parker, Cao and Zaletel, arXiv:1909.06341). Index 0 of a bond
        carries the identity before a term, and the last index the identity after it.
        """
        return tuple(map(frozen, self.as_mpo().matrices()))

    @cached_property
    def fit_error(self) -> float:
        """Σ_r |J − fit| / Σ_r |J|: how well exponentials fit the long-range couplings in `mpo`."""
        return self.as_mpo().error

    def symmetries(self) -> SymmetryGroup:
        """Find the on-site, anti-unitary and spatial symmetries, in whatever basis H is written.

        Returns a `SymmetryGroup`, which prints in words.

        >>> Hamiltonian({"XX": 1, "YY": 1, "ZZ": 0.5}).symmetries().dimension
        1
        """
        return group_of(self.leading_terms)

    def as_mpo(self, length: int | None = None, fit_tolerance: float = USUAL_FIT) -> MPO:
        # Only the tails depend on the length. Without them, one cell serves any open chain.
        if not self._tails:
            return self._short_range
        if length is None:
            tails = fitted_mpo(self._tails, self.sites, fit_tolerance)
            return total([self._short_range, tails]).checked()
        tails = open_mpo(self._tails, self.sites, length)
        return total([self._short_range.opened(length), tails]).checked()

    def weakest_beside_tails(self) -> float:
        # The weakest short-range coupling against the strongest long-range one, and at most 1.
        strongest = max((float(abs(t.leading_values()).max()) for t in self._tails), default=0.0)
        sizes = [float(abs(term.coefficients).max()) for term in self.terms if not term.is_tail]
        return min([1.0, *(size / strongest for size in sizes if 0 < size < strongest)])

    @cached_property
    def leading_terms(self) -> MPO:
        # What symmetries are judged on: exact, with each tail cut off.
        if not self._tails:
            return self._short_range
        return compressed(self.partial_mpo(self.terms).real_part())

    def partial_mpo(self, terms: Sequence[Term]) -> MPO:
        # Some of the terms as they stand, Hermitian or not, with each tail cut off.
        short = short_range_mpo([t for t in terms if not t.is_tail], self.sites, self.cell)
        tails = tails_of([term for term in terms if term.is_tail], self.sites)
        return total([short, leading_mpo(tails, self.sites, self.cell)])

    def completed(self, options: Mapping[str, Any]) -> dict[str, Any]:
        # The solver's options, with those that the Hamiltonian itself sets.
        return dict(options)

    def fingerprint(self, length: int | None) -> list[Any]:
        # Plain values that determine the operator, for the key of a stored result.
        def plain(term: Term) -> Any:
            values = term.coefficients
            if term.is_tail:
                return [c(range(1, length)) if length else sampled([c]).values for c in values]
            return values + 0.0 if np.iscomplexobj(values) else (values + 0.0).tolist()

        ordered = sorted(
            self.terms, key=lambda t: (t.names, [] if t.is_tail else t.coefficients.real.tolist())
        )
        sites = [{**site.to_record(), "origin": None} for site in self.sites]
        equal_spins = self.sites == (spin_site(self.spin),)
        return [[(term.names, plain(term)) for term in ordered], self.dim if equal_spins else sites]

    @cached_property
    def _short_range(self) -> MPO:
        terms = [term for term in self.terms if not term.is_tail]
        return compressed(short_range_mpo(terms, self.sites, self.cell).real_part()).checked()

    def _check(self) -> None:
        """A study builds many Hamiltonians, so no MPO is made where a glance is enough."""
        doubtful, most_channels = [], 2
        for term in self.terms:
            if term.is_tail:
                own = tails_of([term], self.sites)
                real = all(np.isrealobj(t.leading_values()) and t.pair.hermitian for t in own)
            else:
                starts = {k % len(self.sites) for k in np.flatnonzero(term.coefficients).tolist()}
                placed = [place(term.expression, self.sites, start) for start in starts]
                real = np.isrealobj(term.coefficients) and all(p.hermitian for p in placed)
                most_channels += (
                    2 * (term.span - 1) * max((len(p.weights) for p in placed), default=0)
                )
            if not (real or term.expression.plus_adjoint):
                doubtful.append(term)
        if most_channels > channel_limit(self.dim):
            self._short_range.checked()
        if doubtful:
            self._require_hermitian(doubtful)

    def _require_hermitian(self, doubtful: Sequence[Term]) -> None:
        def antihermitian(terms: Sequence[Term]) -> tuple[float, float]:
            whole = self.partial_mpo(terms)
            constant = abs(constant_of(whole).imag)
            return norm(clusters_of(whole.times(-1j))) + constant, norm(clusters_of(whole))

        excess, size = antihermitian(doubtful)
        size += max(abs(t.coefficients).max() if not t.is_tail else 0 for t in doubtful)
        if excess > TOLERANCE * size:
            # Terms may make up for each other, so blame the one whose absence helps most.
            few = doubtful[:_BLAMED]
            culprit = min(few, key=lambda t: antihermitian([o for o in doubtful if o is not t])[0])
            raise InputError(
                f"the term {culprit.text!r} is not Hermitian, and no other makes up for it: write "
                f"{culprit.text + ' + h.c.'!r}, or use real numbers and Hermitian operators"
            )

    def __repr__(self) -> str:
        terms = {}
        for term in self.terms:
            values = term.coefficients.tolist()
            terms[" ".join(term.names)] = values if self.cell > 1 else values[0]
        names = [site.name for site in self.sites]
        sites = f"sites={names if len(names) > 1 else names[0]!r}"
        equal_spins = [site.kind for site in self.sites] == ["spin"]
        return f"Hamiltonian({terms}, {f'spin={self.spin:g}' if equal_spins else sites})"


def chain_sites(
    spin: float | str | None, sites: GivenSites | None, operators: Mapping[str, ArrayLike] | None
) -> Sites:
    """The pattern of sites that these arguments of `Hamiltonian` describe."""
    if spin is not None and sites is not None:
        raise InputError("give either spin or sites, and not both")
    pattern = (spin_site(0.5 if spin is None else spin),) if sites is None else as_sites(sites)
    if len(pattern) > MAX_CELL:
        raise InputError(f"the unit cell may have {MAX_CELL} sites, not {len(pattern)}")
    pattern = cyclic_pattern(pattern)
    return pattern if operators is None else with_operators(pattern, operators)
