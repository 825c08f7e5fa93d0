"""Whether a Hamiltonian has a symmetry, and which term is to blame if not."""

from collections import defaultdict
from functools import lru_cache
from itertools import product
from math import lcm, prod

import numpy as np

from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.hamiltonian import Hamiltonian, Term
from mpsqcnn.operators.spins import hermitian_basis, site_operator
from mpsqcnn.operators.symmetry import Element, Symmetry

_MAX_STRINGS = 2**18

# Weights of orthogonal operator strings, each keyed by its first site in the cell
_Expansion = dict[tuple[int, tuple[int, ...]], float]


def breaking_term(hamiltonian: Hamiltonian, symmetry: Symmetry) -> str | None:
    """The term that does most to break the symmetry, or None if H has it.

    Terms that the symmetry maps onto each other, such as XX and YY, are judged together.
    """
    cell = lcm(hamiltonian.cell, symmetry.period)
    largest = max(abs(term.coefficients).max() for term in hamiltonian.terms)
    for element in symmetry.generators:
        changes = [_change(term, element, cell) for term in hamiltonian.terms]
        total: _Expansion = defaultdict(float)
        for change in changes:
            for key, weight in change.items():
                total[key] += weight
        if any(abs(weight) > 1e-11 * largest for weight in total.values()):
            blame = [sum(w * total[key] for key, w in change.items()) for change in changes]
            return hamiltonian.terms[int(np.argmax(blame))].text
    return None


def _change(term: Term, element: Element, cell: int) -> _Expansion:
    change: _Expansion = defaultdict(float)
    for start in range(cell):
        for key, weight in _string_change(term.names, element, start, cell).items():
            change[key] += weight * term.coefficients[start % len(term.coefficients)]
    return change


@lru_cache(maxsize=4096)
def _string_change(names: tuple[str, ...], element: Element, start: int, cell: int) -> _Expansion:
    """g h g⁻¹ − h for one string at one place."""
    dim = element.matrices.shape[1]
    plain = [site_operator(name, dim) for name in names]
    image = [element.on_operator(matrix, start + k) for k, matrix in enumerate(plain)]
    change: _Expansion = defaultdict(float)
    for sign, matrices in ((1, image), (-1, plain)):
        weights = np.einsum("aij,nji->na", hermitian_basis(dim), np.array(matrices)).real / dim
        choices = [np.flatnonzero(abs(row) > 1e-12).tolist() for row in weights]
        if prod(map(len, choices)) > _MAX_STRINGS:
            raise InputError(f"the term {' '.join(names)} is too long to check for symmetry")
        for string in product(*choices):
            if len(acting := np.flatnonzero(string)):
                key = int(start + acting[0]) % cell, string[acting[0] : acting[-1] + 1]
                change[key] += sign * weights[range(len(string)), string].prod()
    return {key: weight for key, weight in change.items() if abs(weight) > 1e-14}
