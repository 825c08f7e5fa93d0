"""The continuous part of an on-site group: its name, and which operations it joins.

An operation on all sites of the period is held as one block-diagonal matrix.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import lcm

import numpy as np
from scipy.linalg import qr
from scipy.sparse.csgraph import connected_components

from mpsqcnn._support.arrays import Array, dagger

_ALIKE = 1e-4  # far above the error of a solution, and far below what parts two components
_NEWTON_STEPS = 60
_SIMPLE = {(10, 2): "SO(5)", (14, 2): "G2", (21, 3): "SO(7) or Sp(6)"}  # by dimension and rank


class ConnectedGroup:
    """exp of the Hermitian `generators`, times a phase on each site; `dims` are the sites'."""

    def __init__(self, generators: Array, dims: Sequence[int]) -> None:
        rng, size = np.random.default_rng(0), sum(dims)
        rows = np.linalg.qr(_real_rows(generators).T)[0].T
        self._generators = (rows[:, : size**2] + 1j * rows[:, size**2 :]).reshape(-1, size, size)
        self._generic = np.tensordot(rng.normal(size=len(rows)), self._generators, 1)
        self._moved_generic = _real_rows(_commutator(self._generators, self._generic))
        values, directions = np.linalg.eigh(self._moved_generic @ self._moved_generic.T)
        self._cartan = np.tensordot(directions[:, values < _ALIKE**3].T, self._generators, 1)
        sites = np.repeat(np.eye(len(dims)), dims, axis=0)
        self._basis = np.linalg.eigh(self._generic + np.diag(sites @ rng.normal(size=len(dims))))[1]
        weights = np.einsum("aj,kab,bj->jk", self._basis.conj(), self._cartan, self._basis).real
        self._relations = _integer_relations(np.hstack([weights, abs(self._basis.T) ** 2 @ sites]))

    def standard(self, unitary: Array) -> Array:
        """A member of the same component that keeps the maximal torus, in the basis of weights.

        Two of these are in one component only if they differ by an element of that torus, and
        their products are again of this kind.
        """
        for _ in range(_NEWTON_STEPS * (len(self._cartan) < len(self._generators))):
            # The overlap with a generic generator has one maximum on the orbit of its image.
            image = unitary @ self._generic @ dagger(unitary)
            moved = _real_rows(_commutator(self._generators, image))
            slope, curvature = (
                moved @ _real_rows(self._generic[None])[0],
                moved @ self._moved_generic.T,
            )
            if np.linalg.norm(slope) < _ALIKE**2.5:
                break
            values, axes = np.linalg.eigh(curvature + curvature.T)
            step = axes @ (2 * slope @ axes / (abs(values) + np.linalg.norm(slope) / 2))
            levels, vectors = np.linalg.eigh(np.tensordot(step, self._generators, 1))
            unitary = (vectors * np.exp(1j * levels)) @ dagger(vectors) @ unitary
        return dagger(self._basis) @ unitary @ self._basis

    def position(self, standard: Array, known: Array) -> int | None:
        """Which of a stack of standard forms is in the same component as this one."""
        diagonals = (known.conj() * standard).sum(axis=2)
        near = np.flatnonzero(abs(diagonals).min(axis=1) > 1 - _ALIKE)
        characters = np.exp(1j * np.angle(diagonals[near]) @ self._relations.T)
        same = near[abs(characters - 1).max(axis=1, initial=0) < 100 * _ALIKE]
        return int(same[0]) if len(same) else None

    def factors(self) -> list[str]:
        """The simple factors and the U(1)s, from how the roots hang together."""
        count, rows = len(self._generators), _real_rows(self._generators)
        if not count:
            return []
        actions = np.array(
            [rows @ _real_rows(_commutator(h, self._generators)).T for h in self._cartan]
        )
        values, vectors = np.linalg.eigh(1j * rows @ self._moved_generic.T)
        vectors = vectors[:, values > _ALIKE**1.5]
        roots = np.einsum("aj,kab,bj->jk", vectors.conj(), 1j * actions, vectors).real
        ideals, member = (
            connected_components(abs(roots @ roots.T) > _ALIKE) if len(roots) else (0, [])
        )
        names, used = [], 0
        for ideal in range(ideals):
            own = roots[member == ideal]
            rank = int(np.linalg.matrix_rank(own, _ALIKE))
            names.append(_simple_name(2 * len(own) + rank, rank))
            used += rank
        return [*sorted(names, reverse=True), *["U(1)"] * (len(self._cartan) - used)]


def _simple_name(dimension: int, rank: int) -> str:
    if dimension == rank * (rank + 2):
        return f"SU({rank + 1})"
    if dimension == rank * (2 * rank - 1):
        return f"SO({2 * rank})"
    return _SIMPLE.get((dimension, rank), f"a simple group of dimension {dimension}")


def _commutator(first: Array, second: Array) -> Array:
    return 1j * (first @ second - second @ first)


def _real_rows(matrices: Array) -> Array:
    flat = matrices.reshape(len(matrices), matrices.shape[1] ** 2)
    return np.hstack([flat.real, flat.imag])


def _integer_relations(weights: Array) -> Array:
    """A basis of the whole-number rows n with n·weights = 0: the characters that a torus lacks."""
    size, rank = weights.shape
    pivots = qr(weights.T, mode="r", pivoting=True)[1][:rank]
    # The torus is compact, so in terms of a few of the weights, the others are rational.
    ratios = [
        [Fraction(x).limit_denominator(1000) for x in row]
        for row in weights @ np.linalg.inv(weights[pivots])
    ]
    scale = lcm(*(x.denominator for row in ratios for x in row))
    rows = [
        [int(scale * x) for x in row] + [int(j == k) for j in range(size)]
        for k, row in enumerate(ratios)
    ]
    for column in range(rank):  # Euclid's algorithm, until one row alone has an entry here
        while len(live := sorted((r for r in rows if r[column]), key=lambda r: abs(r[column]))) > 1:
            for row in live[1:]:
                times = row[column] // live[0][column]
                row[:] = [a - times * b for a, b in zip(row, live[0], strict=True)]
        rows = [row for row in rows if not row[column]]
    return np.array([row[rank:] for row in rows], float).reshape(-1, size)
