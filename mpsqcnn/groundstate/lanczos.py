"""The lowest eigenvector of DMRG's two-site problem, on plain arrays."""

from collections.abc import Callable, Sequence
from math import sqrt

import numpy as np
from scipy.linalg.lapack import dstev

from mpsqcnn.arrays import Array

_MAX_STEPS = 30


def lowest_eigenpair(
    apply: Callable[[Array], Array],
    guess: Array,
    tolerance: float,
    orthogonal_to: Sequence[Array] = (),
) -> tuple[float, Array]:
    """Lanczos iteration, until the residual is below `tolerance` or has shrunk thirtyfold.

    DMRG comes back to every bond, so an update need only gain on its guess.
    """
    excluded = len(orthogonal_to)
    basis = np.empty((excluded + _MAX_STEPS + 1, guess.size), complex)
    vector = guess.ravel()
    if excluded:
        basis[:excluded] = np.linalg.qr(np.array(orthogonal_to).T)[0].T
        for _ in range(2):
            vector = vector - (basis[:excluded] @ vector.conj()).conj() @ basis[:excluded]
    basis[excluded] = vector / sqrt(np.vdot(vector, vector).real)
    diagonal, beside = np.empty(_MAX_STEPS), np.empty(_MAX_STEPS)
    for step in range(_MAX_STEPS):
        known = basis[: excluded + step + 1]
        image = apply(known[-1]).ravel()
        diagonal[step] = np.vdot(known[-1], image).real
        image -= diagonal[step] * known[-1]  # large, so it goes first, and its rounding after it
        image -= (known @ image.conj()).conj() @ known
        beside[step] = norm = sqrt(np.vdot(image, image).real)
        levels, vectors, _ = dstev(diagonal[: step + 1], beside[: max(step, 1)])
        residual = norm * abs(vectors[-1, 0])
        if norm < 1e-11 or (step >= 2 and residual < max(tolerance, beside[0] / 30)):
            break
        np.multiply(image, 1 / norm, out=basis[excluded + step + 1])
    return float(levels[0]), vectors[:, 0] @ known[excluded:]
