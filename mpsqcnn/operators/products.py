"""An expression on given sites, multiplied out into products of on-site matrices."""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.notation import Adjoint, Expression, Node, Operator, Product
from mpsqcnn.operators.sites import IDENTITY, Site

MAX_PRODUCTS = 20_000
_PROBES = 4


class Products(NamedTuple):
    """Σ_m weights[m] ⊗_k factors[k][m], with the identity on each site k that is left out.

    Jordan–Wigner strings are included from the first site of the window on. `odd[k][m]` says
    whether the product changes the fermion parity of site k.
    """

    weights: Array
    factors: Mapping[int, Array]
    odd: Mapping[int, Array]

    def on(self, place: int, dim: int) -> Array:
        """Each product's matrix on one site."""
        if place in self.factors:
            return self.factors[place]
        return np.broadcast_to(np.eye(dim, dtype=complex), (len(self.weights), dim, dim))

    @property
    def fermionic(self) -> Array:
        """Whether each product has an odd number of fermion operators."""
        return reduce(np.logical_xor, self.odd.values(), np.zeros(len(self.weights), bool))

    def adjoint(self) -> Products:
        return Products(
            self.weights.conj(), {k: dagger(m) for k, m in self.factors.items()}, self.odd
        )

    def is_hermitian(self) -> bool:
        """Whether its trace with random products of Hermitian matrices is real."""
        rng, values = np.random.default_rng(0), np.tile(self.weights[:, None], _PROBES)
        for matrices in self.factors.values():
            probes = rng.normal(size=(_PROBES, *matrices.shape[1:], 2)) @ [1, 1j]
            probes += dagger(probes)
            values = values * (matrices.reshape(len(matrices), -1) @ probes.reshape(_PROBES, -1).T)
        return bool((abs(values.sum(axis=0).imag) <= 1e-13 * abs(values).sum(axis=0)).all())


class MissingOperatorError(InputError):
    """An expression names an operator that the site in its place does not have."""


def multiplied_out(expression: Expression, window: Mapping[int, Site]) -> Products:
    """`window` gives the site for each of the expression's, in their order along the chain.

    The adjoint of a final "+ h.c." is left to the caller.
    """
    places = list(window)

    def value(node: Node) -> Products:
        if isinstance(node, float):
            return Products(np.array([node], complex), {}, {})
        if isinstance(node, Operator):
            return on_site(node)
        if isinstance(node, Adjoint):
            return value(node.inner).adjoint()
        distinct = {key: value(part) for key, part in {id(p): p for p in node[0]}.items()}
        parts = [distinct[id(part)] for part in node[0]]
        return reduce(times, parts) if isinstance(node, Product) else plus(*parts)

    def on_site(operator: Operator) -> Products:
        if operator.name in IDENTITY:
            return value(1.0)
        site = window[operator.site]
        if operator.name not in site.operators:
            raise MissingOperatorError(
                f"{expression.text!r} puts {operator.name} on a {site.name} site, "
                f"which has {', '.join(site.operators)}"
            )
        matrix = site.operators[operator.name]
        factors, odd = {operator.site: matrix[None]}, {}
        if site.is_fermionic(matrix):
            odd[operator.site] = np.ones(1, bool)
            for place in places[: places.index(operator.site)]:
                if (parity := window[place].parity) is not None:
                    factors[place] = parity[None]
        return Products(np.ones(1, complex), factors, odd)

    def times(first: Products, second: Products) -> Products:
        rows, columns = len(first.weights), len(second.weights)
        require_few(rows * columns)
        if rows * columns > 1:
            first = _taken(first, np.repeat(np.arange(rows), columns))
            second = _taken(second, np.tile(np.arange(columns), rows))
        factors, odd = dict(first.factors), dict(first.odd)
        for place, matrices in second.factors.items():
            factors[place] = factors[place] @ matrices if place in factors else matrices
        for place, flags in second.odd.items():
            odd[place] = odd.get(place, False) ^ flags
        return Products(first.weights * second.weights, factors, odd)

    def require_few(count: int) -> None:
        if count > MAX_PRODUCTS:
            raise InputError(f"{expression.text!r} multiplies out to over {MAX_PRODUCTS} products")

    def plus(*parts: Products) -> Products:
        require_few(sum(len(part.weights) for part in parts))
        return added(*parts)

    with np.errstate(over="ignore", invalid="ignore"):
        products = value(expression.tree)
    if not all(
        (abs(part) < 1e150).all() for part in (products.weights, *products.factors.values())
    ):
        raise InputError(f"{expression.text!r} is not finite")
    return products


def added(*parts: Products) -> Products:
    dims = {k: matrices.shape[1] for part in parts for k, matrices in part.factors.items()}
    factors = {k: np.concatenate([part.on(k, dim) for part in parts]) for k, dim in dims.items()}
    odd = {
        k: np.concatenate([p.odd.get(k, np.zeros(len(p.weights), bool)) for p in parts])
        for k in {k for part in parts for k in part.odd}
    }
    return Products(np.concatenate([part.weights for part in parts]), factors, odd)


def _taken(products: Products, chosen: Array) -> Products:
    factors, odd = ({k: rows[chosen] for k, rows in part.items()} for part in products[1:])
    return Products(products.weights[chosen], factors, odd)
