"""Operators on adjacent sites, as order parameters, gates and symmetries take them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, finite_array, whole_number
from mpsqcnn.operators.notation import FAR, parse
from mpsqcnn.operators.products import MissingOperatorError, Products, added, multiplied_out
from mpsqcnn.operators.sites import Site, Sites, along

Operators = str | ArrayLike | Sequence[str | ArrayLike]

MAX_WIDTH = 20_000  # sites


def placed(operators: Operators, sites: Sites, start: int = 0) -> tuple[Products, int]:
    """The operators from site `start` on, and the number of sites that they take.

    They are text, one matrix, or a list of either. Matrices act as they stand, with no
    Jordan–Wigner string.
    """
    if isinstance(operators, str):
        return _from_text(operators, sites, start)
    listed = _listed(operators)
    if all(isinstance(item, str) for item in listed):
        return _from_text(" ".join(map(str, listed)), sites, start)
    factors: dict[int, Array] = {}
    for item in listed:
        at = start + len(factors)
        for matrix in matrix_string(item, sites, at) if isinstance(item, str) else [item]:
            dim = sites[(start + len(factors)) % len(sites)].dim
            if matrix.shape != (dim, dim):
                raise MissingOperatorError(
                    f"an on-site operator must have shape ({dim}, {dim}), got {matrix.shape}"
                )
            factors[len(factors)] = matrix[None]
    return Products(np.ones(1, complex), factors, {}), len(factors)


def matrix_string(operators: Operators, sites: Sites, start: int = 0) -> list[Array]:
    """One matrix for each site, of operators that are a single product."""
    products, width = placed(operators, sites, start)
    if len(products.weights) > 1 or products.fermionic.any():
        raise InputError(f"{operators!r} must be a product of on-site operators with no JW string")
    matrices = [products.on(k, site.dim)[0] for k, site in enumerate(along(sites, start, width))]
    return [products.weights[0] * matrices[0], *matrices[1:]] if matrices else []


def _from_text(text: str, sites: Sites, start: int) -> tuple[Products, int]:
    expression = parse(text, sites)
    if FAR in expression.acting:
        raise InputError(f"{text!r} has a site r, which only a Hamiltonian's term may have")
    width = whole_number("the operator's length", expression.width, 0, MAX_WIDTH)
    window: dict[int, Site] = dict(enumerate(along(sites, start, width)))
    products = multiplied_out(expression, window)
    return added(products, products.adjoint()) if expression.plus_adjoint else products, width


def _listed(operators: Operators) -> list[str | Array]:
    """Text and single matrices, out of any nesting of lists and stacks."""
    if isinstance(operators, str):
        return [operators]
    if isinstance(operators, list | tuple) and all(map(_is_operator, operators)):
        return [item for operator in operators for item in _listed(operator)]
    stack = finite_array("an operator", operators)
    return list(stack) if stack.ndim == 3 or not stack.size else [stack]


def _is_operator(item: object) -> bool:
    return isinstance(item, str) or finite_array("an operator", item).ndim > 1
