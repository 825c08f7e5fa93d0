"""Lanczos, GMRES and Arnoldi, each asked only to gain on a guess.

All three see a complex vector as a real one of twice the length. That costs nothing, since each
map here is Hermitian or has a spectrum that is its own complex conjugate.
"""

from collections.abc import Callable
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dstev, dtrtrs

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.jit import kernel

Map = Callable[[Array], Array]

_MOST_STEPS = 120  # enough to gain on couplings a thousand times weaker than the rest
_MOST_BYTES = 2**29  # of one Krylov basis
_EXHAUSTED = 1e-14  # the relative length of a new direction that is only rounding error


class Eigenpair(NamedTuple):
    """With the residual of the guess, and that of the `vector`."""

    value: float
    vector: Array
    first_residual: float
    residual: float


class _Basis:
    """Orthonormal vectors, each from the image of the one before."""

    def __init__(self, apply: Map, start: Array, steps: int = _MOST_STEPS) -> None:
        self._apply, self._dtype, flat = apply, start.dtype, start.view(float)
        self.steps = min(steps, len(flat), _MOST_BYTES // flat.nbytes)
        self.norm = sqrt(flat @ flat)
        self._vectors = np.empty((self.steps + 1, len(flat)))
        self._vectors[0] = flat / (self.norm or 1)
        self.columns = np.zeros((self.steps, self.steps + 1))  # of the Hessenberg matrix

    def extend(self, step: int) -> Array:
        image = self._apply(self._vectors[step].view(self._dtype))
        _orthonormalise(self._vectors, step + 1, image.view(float), self.columns[step])
        return self.columns[step]

    def combination(self, weights: Array) -> Array:
        return (weights @ self._vectors[: len(weights)]).view(self._dtype)


def lowest_eigenpair(apply: Map, guess: Array, gain: float, floor: float) -> Eigenpair:
    """Lanczos, until the residual has shrunk by `gain` or is below `floor`."""
    basis = _Basis(apply, guess)
    diagonal, beside = basis.columns.diagonal(), basis.columns.diagonal(1)
    for step in range(basis.steps):
        basis.extend(step)
        if beside[step] and step % (1 + step // 8) and step + 1 < basis.steps:
            continue  # the small eigenproblem would soon take longer than a step
        levels, vectors, _ = dstev(diagonal[: step + 1], beside[: max(step, 1)])
        if (residual := beside[step] * abs(vectors[-1, 0])) <= max(floor, beside[0] / gain):
            break
    lowest = vectors[:, 0] * np.copysign(1, vectors[0, 0])
    return Eigenpair(float(levels[0]), basis.combination(lowest), float(beside[0]), residual)


def solution(apply: Map, source: Array, tolerance: float, rounds: int = 1) -> Array:
    """GMRES for apply(x) = source, to an absolute `tolerance`, started at most `rounds` times."""
    basis = _Basis(apply, source)
    if basis.norm <= tolerance:
        return np.zeros_like(source)
    rotations, target = np.empty((basis.steps, 2)), np.zeros(basis.steps + 1)
    target[0] = basis.norm
    for step in range(basis.steps):
        if solved := _triangulate(basis.extend(step), rotations, target, step) <= tolerance:
            break
    size = step + 1
    found = basis.combination(dtrtrs(basis.columns[:size, :size].T, target[:size])[0])
    if not solved and rounds > 1:
        found += solution(apply, source - apply(found), tolerance, rounds - 1)
    return found


def largest_eigenvalue(apply: Map, start: Array, steps: int) -> complex:
    """The Ritz value of largest modulus after so many Arnoldi steps."""
    basis = _Basis(apply, start, steps)
    for step in range(basis.steps):
        if not basis.extend(step)[step + 1]:
            break
    values = np.linalg.eigvals(basis.columns[: step + 1, : step + 1])
    return complex(values[abs(values).argmax()])


@kernel
def _orthonormalise(vectors: Array, count: int, image: Array, column: Array) -> None:
    """Put what is new in `image` after the first `count` vectors, and its overlaps in `column`."""
    known = vectors[:count]
    whole = rest = sqrt(np.dot(image, image))
    for _ in range(2):
        overlaps = np.dot(known, image)
        explained = np.dot(overlaps, known)
        for n in range(len(image)):
            image[n] -= explained[n]
        for n in range(count):
            column[n] += overlaps[n]
        earlier, rest = rest, sqrt(np.dot(image, image))
        if 2 * rest**2 > earlier**2:  # little was cancelled, so little rounding error is left
            break
    column[count] = rest if rest > _EXHAUSTED * whole else 0
    factor = 1 / rest if column[count] else 0.0
    for n in range(len(image)):
        vectors[count, n] = factor * image[n]


@kernel
def _triangulate(column: Array, rotations: Array, target: Array, step: int) -> float:
    """Givens rotations on a new column of the Hessenberg matrix. Returns the residual."""
    for n in range(step + 1):
        upper, lower = column[n], column[n + 1]
        if n == step:
            length = hypot(upper, lower) or 1.0
            rotations[n, 0], rotations[n, 1] = upper / length, lower / length
        cos, sin = rotations[n, 0], rotations[n, 1]
        column[n], column[n + 1] = cos * upper + sin * lower, cos * lower - sin * upper
    target[step], target[step + 1] = cos * target[step], -sin * target[step]
    return abs(target[step + 1])
