"""One term of a Hamiltonian: what it is, and what it is on each starting site."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import lcm
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, real_if_all_are
from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.couplings import Coupling
from mpsqcnn.operators.notation import FAR, Expression, parse
from mpsqcnn.operators.products import MissingOperatorError, Products, multiplied_out
from mpsqcnn.operators.sites import IDENTITY, MAX_CELL, Sites, along
from mpsqcnn.operators.spins import basis_weights

MAX_RANGE = 24

Value = complex | str | Callable[[int], complex] | Coupling
Coefficient = Value | Sequence[Value] | Array


class Term(NamedTuple):
    """`coefficients` has a number for each starting site, or for a tail a `Coupling`.

    `names` spells the term in one way: a plain string has no identity at either end.
    """

    text: str
    names: tuple[str, ...]
    coefficients: Array
    expression: Expression

    @property
    def is_tail(self) -> bool:
        """Whether it couples sites at every distance r."""
        return FAR in self.expression.acting

    @property
    def span(self) -> int:
        acting = self.expression.acting or (0,)
        return 2 if self.is_tail else acting[-1] - acting[0] + 1


class Placed(NamedTuple):
    """Σ_m weights[m] ⊗_k factors[k][m] on adjacent sites, each factor in `hermitian_basis`.

    A tail has two factors, and `strings[m]` says whether a Jordan–Wigner string joins them.
    """

    weights: Array
    factors: tuple[Array, ...]
    strings: Array
    hermitian: bool

    def scaled(self, coefficient: complex, adjoint: bool = False) -> Placed:
        weights = coefficient * self.weights
        if adjoint:
            return self._replace(
                weights=weights.conj(), factors=tuple(f.conj() for f in self.factors)
            )
        return self._replace(weights=weights)


def read_term(text: str, value: Coefficient, sites: Sites) -> Term:
    """In a mixed cell, one coefficient applies wherever the sites have the term's operators."""
    expression = parse(text, sites) if isinstance(text, str) else None
    if expression is None or not (expression.width or expression.acting):
        raise InputError(f"a term must be a string of operators such as 'ZXZ', got {text!r}")
    _require_one_meaning(expression)
    is_tail, acting = FAR in expression.acting, expression.acting or (0,)
    if is_tail and acting != (FAR, 0):
        raise InputError(f"{text!r} must couple the sites 0 and r, and no others, as 'N0 Nr' does")
    if not is_tail and acting[-1] - acting[0] >= MAX_RANGE:
        raise InputError(
            f"the term {text!r} spans more than {MAX_RANGE} sites; "
            "a coupling at every distance is written like {'Z0 Zr': '1/r**3'}"
        )
    coefficients = _couplings(text, value) if is_tail else _numbers(text, value)
    is_list = len(coefficients) > 1
    if (cell := lcm(len(coefficients), len(sites))) > MAX_CELL:
        raise InputError(f"the unit cell may have {MAX_CELL} sites, not {cell}")
    if expression.string:
        names = expression.string[acting[0] : acting[-1] + 1] if expression.acting else IDENTITY[:1]
        if len(names) < len(expression.string):
            coefficients = np.roll(coefficients, acting[0])
            expression = parse(" ".join(names), sites)
    else:
        names = (" ".join(text.split()),)
    term = Term(text, names, np.resize(coefficients, cell), expression)
    return _where_possible(term, sites, is_list)


@lru_cache(maxsize=4096)
def place(expression: Expression, sites: Sites, start: int, distance: int = 0) -> Placed:
    """The term whose site 0 is `start`. For a tail, its site r is `distance` further on."""
    acting = expression.acting or (0,)
    if FAR in acting:
        window = {0: sites[start % len(sites)], FAR: sites[(start + distance) % len(sites)]}
    else:
        run = along(sites, start + acting[0], acting[-1] - acting[0] + 1)
        window = dict(enumerate(run, acting[0]))
    products = multiplied_out(expression, window)
    if products.fermionic.any():
        raise InputError(
            f"the term {expression.text!r} has an odd number of fermion operators; "
            "each product needs an even one, as 'Cd0 C1 + h.c.' has"
        )
    factors = tuple(basis_weights(products.on(k, site.dim)) for k, site in window.items())
    return Placed(products.weights, factors, _strings(products), products.is_hermitian())


def _strings(products: Products) -> Array:
    return products.odd.get(FAR, np.zeros(len(products.weights), bool))


def _where_possible(term: Term, sites: Sites, is_list: bool) -> Term:
    """The term with no coefficient on the starting sites that lack its operators."""
    coefficients, lacking = term.coefficients.copy(), []
    for start, coefficient in enumerate(term.coefficients):
        failures = []
        for distance in range(len(sites) if term.is_tail else 1):
            try:
                place(term.expression, sites, start % len(sites), distance)
            except MissingOperatorError as error:
                failures.append(error)
        if len(failures) == (len(sites) if term.is_tail else 1):
            lacking.append(failures[0])
            if (is_list and coefficient) or len(lacking) == len(coefficients):
                raise lacking[-1]
            coefficients[start] = Coupling(0) if term.is_tail else 0
    return term._replace(coefficients=coefficients)


def _require_one_meaning(expression: Expression) -> None:
    """TeNPy calls N² "NN", which in a string would just as well be N on two neighbours."""
    for name in expression.string:
        if name in ("NN", "dNdN"):
            half = name[: len(name) // 2]
            raise InputError(
                f"{name} in {expression.text!r} has two meanings: write '{half}0^2' for one site, "
                f"or '{half}0 {half}1' for neighbours"
            )


def _listed(value: Coefficient) -> list[Any]:
    if hasattr(value, "__array__"):
        return np.atleast_1d(np.asarray(value)).tolist()
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def _couplings(text: str, value: Coefficient) -> Array:
    if not (listed := _listed(value)):
        raise InputError(f"the coefficient of {text!r} must be a formula in r, such as '1/r**3'")
    return np.array([v if isinstance(v, Coupling) else Coupling(v) for v in listed], object)


def _numbers(text: str, value: Coefficient) -> Array:
    listed = _listed(value)
    if not listed or not all(isinstance(v, Number) and not isinstance(v, bool) for v in listed):
        hint = "; a formula in r goes with a term such as 'Z0 Zr'" * any(
            isinstance(v, str) or callable(v) for v in listed
        )
        raise InputError(
            f"the coefficient of {text!r} must be a number or a list of numbers, "
            f"got {value!r}{hint}"
        )
    if not all(abs(v) < 1e150 for v in listed):
        raise InputError(f"the coefficient of {text!r} is not finite: {value!r}")
    return real_if_all_are(np.array(listed, complex))
