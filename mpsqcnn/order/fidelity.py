"""The overlap of two states, and whether that of a state with its image makes it a symmetry."""

from collections.abc import Sequence
from enum import Enum
from math import exp, inf, lcm, log, nan
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.states.infinite import ROUGHLY, InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_state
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


def fidelity(first: MPS, second: MPS) -> float:
    """The fidelity per site: the factor by which each site lowers the overlap of two states.

    - `first`, `second`: two infinite states, of any cells and χ, or two open chains of one length.

    Returns a number from 0 to 1. It is |η|^(1/cell), where η is the leading eigenvalue of the mixed
    transfer matrix, or on L sites |⟨first|second⟩|^(1/L). Of cat states, the closest two branches
    count.

    >>> up, tilted = InfiniteMPS([[[[1], [0]]]]), InfiniteMPS([[[[3], [4]]]])
    >>> round(fidelity(up, tilted), 6)
    0.6
    """
    counts = [len(checked_state(state).tensors) for state in (first, second)]
    infinite = isinstance(first, InfiniteMPS)
    if infinite != isinstance(second, InfiniteMPS) or not (infinite or counts[0] == counts[1]):
        raise InputError(
            "a fidelity needs two infinite states, or two open chains of one length; "
            f"got {first!r} and {second!r}"
        )
    sites = lcm(*counts)
    kets, bras = first.segment(sites, 0), second.segment(sites, 0)
    if [ket.shape[1] for ket in kets] != [bra.shape[1] for bra in bras]:
        raise InputError(f"the sites of {first!r} and {second!r} do not match")
    shape = len(kets[0]), len(bras[0])
    start = np.random.default_rng(0).normal(size=shape) if infinite else np.ones(shape)
    per_site = _growth(kets, bras, start)
    if infinite and per_site:  # rescaled by that estimate, a small η is not lost in rounding
        transfer = leftward_map([ket / per_site for ket in kets], bras)
        per_site *= float(abs(leading_eigenpairs(transfer, shape)[0][0])) ** (1 / sites)
    return min(per_site, 1.0)


def _growth(kets: Sequence[Array], bras: Sequence[Array], matrix: Array) -> float:
    """The mean factor by which a site changes the norm of `matrix`, free of underflow."""
    total = 0.0
    for ket, bra in zip(reversed(kets), reversed(bras), strict=True):
        matrix = leftward_map([ket], [bra])(matrix / np.linalg.norm(matrix))
        if not (norm := np.linalg.norm(matrix)):
            return 0.0
        total += log(norm)
    return exp(total / len(kets))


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
