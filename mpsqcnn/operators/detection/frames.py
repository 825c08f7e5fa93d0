"""The on-site bases in which a Hamiltonian's conserved charges are diagonal, and it is real."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import lcm
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, schur

from mpsqcnn._support.arrays import Array, dagger, takagi_basis
from mpsqcnn.operators.clusters import clusters_of, is_invariant
from mpsqcnn.operators.detection.equations import Equations
from mpsqcnn.operators.detection.search import Search
from mpsqcnn.operators.mpo import MPO, field_mpo
from mpsqcnn.operators.symmetry import Element

_ALIKE = 1e-7  # far above the error of a generator, and far below any of its entries
_STARTS = 32  # of the search for an anti-unitary symmetry
_LARGEST_RATIO = 1000  # of two whole-number charges on one site


class Frame(NamedTuple):
    """For each site of a period: its levels as columns, and their whole-number charges.

    `roots` has a row for each change of the charges that a non-Abelian symmetry can make.
    `order` is n if the one charge is that of Z_n, and 0 for those of U(1).
    """

    bases: list[Array]
    levels: list[Array]
    roots: Array
    order: int = 0


def charge_frame(equations: Equations, keep_basis: bool) -> Frame:
    """The most charges that are diagonal at once; in the given basis, if that has as many."""
    generators = equations.generators(equations.continuous()[0])
    bases = [np.eye(site.dim, dtype=complex) for site in equations.sites]
    weights = _diagonal_ones(generators)
    if not keep_basis and len(generators[0]):
        mixture = np.random.default_rng(0).normal(size=len(generators[0]))
        generic = [np.tensordot(mixture, stack, 1) for stack in generators]
        own = [np.linalg.eigh(matrix)[1] for matrix in generic]
        if len(own) == 2 and own[0].shape == own[1].shape:  # one basis may serve both sites
            shared = np.linalg.eigh(generic[0] + np.pi * generic[1])[1]
            own = [shared] * 2 if abs(_commutator(*generic)).max() < _ALIKE else own
        turned = [dagger(u) @ stack @ u for u, stack in zip(own, generators, strict=True)]
        if (more := _diagonal_ones(turned))[0].shape[1] > weights[0].shape[1]:
            bases, weights, generators = own, more, turned
    levels = _whole_numbers(weights)
    changes = [
        (q[:, None] - q)[abs(stack).max(axis=0, initial=0) > _ALIKE]
        for q, stack in zip(levels, generators, strict=True)
    ]
    roots = np.unique(np.concatenate(changes), axis=0)
    return Frame(bases, levels, roots[roots.any(axis=1)])


def cyclic_frame(element: Element) -> Frame:
    """That of a unitary symmetry of finite order."""
    forms = [schur(u, output="complex") for u in element.shortest().matrices]
    forms *= len(element.matrices) // len(forms)
    turns = [np.angle(form.diagonal() / form[0, 0]) / (2 * np.pi) for form, _ in forms]
    order = lcm(
        *(Fraction(x).limit_denominator(_LARGEST_RATIO).denominator for x in np.concatenate(turns))
    )
    levels = [(order * each).round().astype(int)[:, None] % order for each in turns]
    return Frame([basis for _, basis in forms], levels, np.zeros((0, 1), int), order)


def real_bases(mpo: MPO, frame: Frame) -> Iterator[list[Array]]:
    """Bases that keep the frame's charges diagonal, and in which H is real."""
    turned = rotated(mpo, frame.bases)
    conjugation = Element([np.eye(len(basis)) for basis in frame.bases], antiunitary=True)
    seen = [conjugation]
    if is_invariant(clusters_of(turned), turned, conjugation.rotations()):
        yield frame.bases
    generic = [q @ np.sqrt(2 + np.arange(q.shape[1])) for q in frame.levels]
    field = field_mpo(generic, mpo.sites)
    equations = Equations([turned, field.opened(mpo.cell) if mpo.finite else field])
    search = Search(equations, equations.continuous()[1])
    for matrices in zip(*search.solutions(equations.clusters, True, _STARTS) or (), strict=True):
        found = Element(matrices, antiunitary=True)
        if any(abs(u - u.T).max() > _ALIKE for u in matrices) or any(map(found.acts_like, seen)):
            continue
        seen.append(found)
        halves = [takagi_basis(u, q) for u, q in zip(matrices, generic, strict=True)]
        period = len(found.shortest().matrices)
        halves = halves[:period] * (len(halves) // period)
        yield [basis @ half for basis, half in zip(frame.bases, halves, strict=True)]


def rotated(mpo: MPO, bases: Sequence[Array]) -> MPO:
    """The same operator, with the columns of `bases` as the levels of each site."""
    turns = Element([dagger(basis) for basis in bases]).rotations()
    cell = mpo.cell if mpo.finite else lcm(mpo.cell, len(bases))
    weights = tuple(turns[k % len(turns)] @ mpo.weights[k % mpo.cell] for k in range(cell))
    return replace(mpo, weights=weights, parts=tuple(map(mpo.parts_on, range(cell))))


def _commutator(first: Array, second: Array) -> Array:
    return first @ second - second @ first


def _diagonal_ones(generators: Sequence[Array]) -> list[Array]:
    """For each site, (levels, combinations): the combinations of generators that are diagonal."""
    outside = np.hstack([stack[:, ~np.eye(stack.shape[1], dtype=bool)] for stack in generators])
    values, vectors = np.linalg.eigh((outside @ dagger(outside)).real)
    kept = vectors[:, values < _ALIKE**2]
    return [stack.diagonal(axis1=1, axis2=2).real.T @ kept for stack in generators]


def _whole_numbers(weights: Sequence[Array]) -> list[Array]:
    """The group is compact, so in terms of a few of the levels, the others are rational."""
    steps = np.vstack([levels - levels[0] for levels in weights])
    if count := steps.shape[1]:
        pivots = qr(steps.T, mode="r", pivoting=True)[1][:count]
        steps = steps @ np.linalg.inv(steps[pivots])
        for column in steps.T:
            column *= lcm(
                *(Fraction(x).limit_denominator(_LARGEST_RATIO).denominator for x in column)
            )
    return np.split(steps.round().astype(int), np.cumsum([len(levels) for levels in weights[:-1]]))
