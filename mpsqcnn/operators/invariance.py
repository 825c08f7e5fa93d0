"""Whether a Hamiltonian has a given symmetry, and which term is to blame if not."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.linalg import qr

from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.clusters import TOLERANCE, change, clusters_of, is_invariant, norm, sketch
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.sites import cyclic_pattern, kind_period
from mpsqcnn.operators.symmetry import Element, Symmetry
from mpsqcnn.operators.tails import tails_of

_MAX_ENTRIES = 2**24


def breaking_term(hamiltonian: Hamiltonian, symmetry: Symmetry | Iterable[Element]) -> str | None:
    """The term that does most to break the symmetry, or None if H has it.

    Terms that the symmetry maps onto each other, such as XX and YY, are judged together.
    """
    mpo = hamiltonian.leading_terms
    clusters = clusters_of(mpo)
    for element in symmetry.generators if isinstance(symmetry, Symmetry) else symmetry:
        rotations = element.rotations()
        if not is_invariant(clusters, mpo, rotations):
            if not hamiltonian.terms:
                return "H_MPO"
            whole, blame = change(clusters, mpo, rotations), []
            for term in hamiltonian.terms:
                own = change(clusters_of(hamiltonian.partial_mpo([term])), mpo, rotations)
                blame.append(sum(own[place] @ whole[place] for place in own.keys() & whole.keys()))
            return hamiltonian.terms[
                int(np.argmax(np.array(blame) >= max(blame) * (1 - 1e-9)))
            ].text
    return None


def has_symmetry(mpo: MPO, symmetry: Symmetry) -> bool:
    clusters = clusters_of(mpo)
    return all(is_invariant(clusters, mpo, element.rotations()) for element in symmetry.generators)


def require_symmetry(mpo: MPO | None, symmetry: Symmetry | None, user: str) -> None:
    """Refuse a label that rests on a symmetry which a state's Hamiltonian lacks."""
    fits = mpo and symmetry and symmetry.dims == cyclic_pattern([s.dim for s in mpo.sites])
    if mpo and symmetry and fits and not has_symmetry(mpo, symmetry):
        raise InputError(
            f"this state's Hamiltonian breaks the symmetry {symmetry.name!r} of {user}, so that "
            "label would mean nothing: `identify` uses the symmetries that it does have"
        )


def shortest_translation(mpo: MPO) -> int:
    """The fewest sites by which the operator can be moved onto itself."""
    if mpo.cell == 1:
        return 1
    clusters, step = clusters_of(mpo), kind_period(mpo.sites)
    sketches, limit = {p: sketch(c) for p, c in clusters.items()}, TOLERANCE * norm(clusters)
    return next(
        shift
        for shift in range(step, mpo.cell + 1, step)
        if all(
            abs(own - sketches.get(((start + shift) % mpo.cell, length), 0)).max() <= limit
            for (start, length), own in sketches.items()
        )
    )


def spanning(hamiltonians: Sequence[Hamiltonian]) -> list[int]:
    """The positions of a few Hamiltonians of which all the others are linear combinations.

    What holds for these and is linear, as a symmetry is, holds for all.
    """
    if not all(hamiltonian.terms for hamiltonian in hamiltonians):  # TeNPy's are bare MPOs
        return list(range(len(hamiltonians)))
    columns: dict[object, int] = {}
    entries = []
    for row, hamiltonian in enumerate(hamiltonians):
        for term in hamiltonian.terms:
            values = term.coefficients
            if term.is_tail:
                tails = tails_of([term], hamiltonian.sites)
                values = np.concatenate([[], *(tail.leading_values() for tail in tails)])
            key = hamiltonian.sites, term.text, len(values)
            for k, value in enumerate(np.append(values.real, values.imag).tolist()):
                if value:
                    entries.append((row, columns.setdefault((key, k), len(columns)), value))
    if not entries:
        return [0]
    if len(columns) * len(hamiltonians) > _MAX_ENTRIES:  # each has terms of its own
        return list(range(len(hamiltonians)))
    matrix = np.zeros((len(columns), len(hamiltonians)))
    rows, places, values = np.transpose(entries)
    matrix[places.astype(int), rows.astype(int)] = values
    for axis in (1, 0):  # so that neither a weak term nor a weak Hamiltonian is overlooked
        matrix /= np.maximum(abs(matrix).max(axis=axis, keepdims=True), 1e-300)
    triangle, pivots = qr(matrix, mode="r", pivoting=True)
    return sorted(pivots[: np.count_nonzero(abs(triangle.diagonal()) > 1e-12)].tolist())
