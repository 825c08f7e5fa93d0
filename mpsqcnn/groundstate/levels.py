"""H among the levels that sweeps have found on an open chain, and how far off each may be."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.superpositions import matrix_element, overlaps, superposition

_INDEPENDENT = 0.5  # the least eigenvalue of the levels' overlaps, unless a run repeated one
_ROUNDING = 1e-13  # of an energy, for each site
_UNSEEN = 3  # a mixture is within this many standard deviations of any level that has a tenth of it


class Level(NamedTuple):
    """The energy and its variance are those of the whole chain, in units of the scale."""

    state: FiniteMPS
    energy: float
    variance: float


class Separated(NamedTuple):
    lowest: FiniteMPS
    energies: list[float]
    errors: list[float]


def separated(levels: Sequence[Level], mpo: ScaledMPO, beyond: float, svd_min: float) -> Separated:
    """Diagonalise H among the levels, since sweeps alone leave nearly equal ones mixed.

    Each result lies above its true level. If all other levels are above `beyond`, it does so by no
    more than the summed variances over its distance from there, and else by about their root. If a
    run has repeated a level, the errors are infinite.
    """
    states, length = [level.state for level in levels], levels[0].state.length
    gram = np.eye(len(levels), dtype=complex)
    matrix = gram * [level.energy for level in levels]
    for (row, bra), (column, ket) in combinations(enumerate(states), 2):
        gram[row, column] = overlaps(bra.tensors, ket.tensors).item()
        matrix[row, column] = matrix_element(bra, mpo, ket)
    best = min(levels, key=lambda level: level.energy)
    if np.linalg.eigvalsh(gram, "U")[0] < _INDEPENDENT:
        return Separated(
            best.state, sorted(level.energy for level in levels), [np.inf] * len(levels)
        )
    energies, weights = eigh(matrix, gram, lower=False)
    lowest = best.state
    if energies[0] < best.energy - length * svd_min**2:
        lowest = superposition(
            [state.left_tensors for state in states], weights[:, 0], svd_min / 10
        )
    spread = np.sqrt(sum(level.variance for level in levels))
    errors = spread**2 / np.maximum(beyond - energies, max(spread / _UNSEEN, _ROUNDING))
    return Separated(lowest, energies.tolist(), (errors + length * _ROUNDING).tolist())
