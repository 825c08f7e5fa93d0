"""The overlap of an infinite state with its image, and whether that makes it a symmetry."""

from collections.abc import Sequence
from enum import Enum
from math import inf, log, nan
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.states.infinite import ROUGHLY, InfiniteMPS
from mpsqcnn.states.transfer import CrowdedSpectrumError, leading_eigenpairs, leftward_map

_SMALL_CHI = 48
_FALSE_ORDER = 5e-3  # a `criticality` from which truncation alone can break a symmetry
_CLEAR = 5  # infidelity·ξ: more than truncation gives
_FAINTEST = 1e-4  # infidelity·ξ: far less than any spontaneous order gives


class Verdict(Enum):
    SYMMETRIC = "symmetric"
    BROKEN = "broken"
    UNRESOLVED = "unresolved"


class Overlap(NamedTuple):
    """Σ_s Bˢ U B'ˢ† = η U across one cell, with tr(Λ² U U†) = 1.

    `infidelity` is −ln|η| per site. Errors in the state explain an infidelity up to `tolerance`.
    """

    eigenvalue: complex
    matrix: Array
    infidelity: float
    tolerance: float
    verdict: Verdict


def overlap(state: InfiniteMPS, image: Sequence[Array]) -> Overlap:
    """Compare an injective state with right-canonical tensors on the same cell.

    A state that is off by ε per site differs from its image by up to 2ε. Spontaneous breaking
    gives an infidelity near 1/2ξ, however close the transition. So the state is symmetric if its
    errors explain the infidelity and that is far below 1/ξ; if they explain one as large as that,
    it cannot be told.
    """
    shape = len(state.tensors[0]), len(image[0])
    transfer = leftward_map(state.tensors, image)
    # Far from a symmetry the eigenvalues crowd together, and at large χ digits of them are dear.
    for precision in (ROUGHLY, 1e-13) if shape[0] > _SMALL_CHI else (1e-13,):
        try:
            (value,), (matrix,) = leading_eigenpairs(transfer, shape, tolerance=precision)
        except CrowdedSpectrumError:
            return Overlap(nan, np.zeros(shape), nan, 10 * state.accuracy, Verdict.UNRESOLVED)
        if abs(value) < 0.9:
            break
    matrix = matrix / (np.linalg.norm(state.schmidt_values(0)[:, None] * matrix) or 1)
    infidelity = -log(abs(value)) / state.cell if value else inf
    tolerance = 10 * state.accuracy
    if state.accuracy == 1:
        verdict = Verdict.UNRESOLVED
    elif infidelity > tolerance:
        faint = (
            state.criticality > _FALSE_ORDER
            and infidelity * state.correlation_length(ROUGHLY) < _CLEAR
        )
        verdict = Verdict.UNRESOLVED if faint else Verdict.BROKEN
    elif abs(infidelity) < 1e-9 or abs(infidelity) * max(1, state.correlation_length()) < 0.01:
        verdict = Verdict.SYMMETRIC
    else:
        verdict = Verdict.UNRESOLVED
    return Overlap(complex(value), matrix, infidelity, tolerance, verdict)


def spontaneous(found: Overlap, state: InfiniteMPS) -> Overlap:
    """The verdict on a symmetry of the state's own Hamiltonian, which cannot be broken faintly.

    A cut through a large multiplet of Schmidt values breaks it by more than `accuracy` allows for.
    """
    is_faint = (
        found.verdict is Verdict.BROKEN
        and found.infidelity * state.cell < _FAINTEST
        and found.infidelity * state.correlation_length(ROUGHLY) < _FAINTEST
    )
    return found._replace(verdict=Verdict.SYMMETRIC) if is_faint else found
