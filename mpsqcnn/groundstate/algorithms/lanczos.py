"""The lowest eigenvector of DMRG's two-site problem, on plain arrays."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from scipy.linalg.lapack import dstev

from mpsqcnn._support.arrays import Array
from mpsqcnn.states.environments import closing

PENALTY = 50.0  # in units of the energy scale, far above any of the first few levels
_MAX_STEPS = 30
_GAIN = 10
_SINGLE_FROM = 1000  # entries of the wave function


def pair_matrix(first: Array, second: Array) -> Array:
    """Two MPO tensors as the matrix (out·out·right, left·in·in)."""
    pair = np.tensordot(first, second, (1, 0)).transpose(1, 4, 3, 0, 2, 5)
    return pair.reshape(len(first) * first.shape[2] * second.shape[2], -1)


class TwoSiteProblem:
    """Two environments, and the two MPO tensors between them as one matrix."""

    def __init__(self, left: Array, pair: Array, right: Array) -> None:
        self._parts = left.reshape(-1, len(left)), pair, closing(right)
        self._left, self._right = left, right

    def __call__(self, vector: Array) -> Array:
        left, pair, right = self._parts
        chi, chi_right = left.shape[1], right.shape[1]
        product = left @ vector.astype(left.dtype, copy=False).reshape(chi, -1)
        product = pair @ product.reshape(chi, -1, chi_right)
        return (product.reshape(-1, len(right)) @ right).ravel()

    def in_single_precision(self) -> tuple["TwoSiteProblem", float]:
        """The same problem less a constant, and that constant: the energy of all other sites."""
        sides, shift = [], 0.0
        for side in (self._left, self._right):
            energy, rounded = side[0, -1, 0].real, side.astype(np.complex64)
            rounded[:, -1] = side[:, -1] - energy * side[:, 0]
            sides.append(rounded)
            shift += energy
        return TwoSiteProblem(sides[0], self._parts[1].astype(np.complex64), sides[1]), shift


def lowest_eigenpair(
    problem: TwoSiteProblem, guess: Array, tolerance: float, avoided: Sequence[Array] = ()
) -> tuple[float, Array]:
    """Lanczos iteration, until the residual is below `tolerance` or has shrunk by `_GAIN`.

    DMRG comes back to every bond, so an update need only gain on its guess. Only the guess's own
    residual needs double precision: the later vectors make a small correction to it.

    Overlap with an `avoided` vector costs energy. Projecting it out instead would forbid its
    direction even where the rest of the chain has all but removed the overlap.
    """
    basis = np.empty((_MAX_STEPS + 1, guess.size), complex)
    basis[0] = guess.ravel() / sqrt(np.vdot(guess, guess).real)
    diagonal, beside, shift = np.empty(_MAX_STEPS), np.empty(_MAX_STEPS), 0.0
    for step in range(_MAX_STEPS):
        if step == 1 and guess.size >= _SINGLE_FROM:
            problem, shift = problem.in_single_precision()
        known = basis[: step + 1]
        image = problem(known[-1])
        for vector in avoided:
            image = image + PENALTY * np.vdot(vector, known[-1]) * vector
        overlap = np.vdot(known[-1], image).real
        image = image - overlap * known[-1]  # large, so it goes first, and its rounding after it
        image -= (known @ image.conj()).conj() @ known
        diagonal[step], beside[step] = overlap + shift, sqrt(np.vdot(image, image).real)
        levels, vectors, _ = dstev(diagonal[: step + 1], beside[: max(step, 1)])
        residual = beside[step] * abs(vectors[-1, 0])
        wanted = max(tolerance, beside[0] / (_GAIN * (PENALTY if avoided else 1)))
        if beside[step] < 1e-11 or (step >= 2 and residual < wanted):
            break
        np.multiply(image, 1 / beside[step], out=basis[step + 1])
    return float(levels[0]), vectors[:, 0] @ known
