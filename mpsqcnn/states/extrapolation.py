"""The correlation length of the chain that a truncated state stands for.

The true transfer matrix has a continuum, and a finite χ shows it as discrete levels. The lowest,
ε = 1/ξ, approaches its limit in proportion to its distance δ from the next level of the same
symmetry (Rams, Czarnik and Cincio, PRX 8, 041033). The levels are those of particles of energy
m·cosh θ, with θ on a grid of half-integer steps. That gives the limit from ε and δ and the number
of particles. Cutting the state further shows that number, and what the model leaves out.
"""

from math import ceil, inf, log, sqrt
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn.states.canonical import subleading
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import joined
from mpsqcnn.states.transfer import leftward_map

_MOST_CHI = 192  # more would cost much, and move the limit by less than its error
_UNCUT = 1e-2  # a smallest Schmidt value above this is no sign of truncation
_WINDOW = 32  # levels of the sites on which the slowest correlation is measured
_STEPS = 24  # of Arnoldi, and as many again for each 3 in √ξ
_FAINT = 2e-3  # of the lowest level's weight: truncation mixes in other symmetries this much
_COMPARABLE = 0.15  # of its weight: a fainter level belongs to another continuum
_SPLIT = 0.15  # of ε: levels this close are one multiplet
_SAME_WAVE = 0.3  # radians across the cell
_CUTS = 4.0 ** np.arange(1, 6)  # times the smallest Schmidt value
_APART = 1.25  # a cut tells something once δ has grown by this factor
_SLOPES = 0.03, 0.23  # of ε against δ: 0 for a bound state, 1/8 for one particle, 5/8 for two
_MODEL_ERROR = 0.25  # of the step from the tensors' ε to the limit
_BLIND = 0.25  # of ε: the most that is usual where too few levels are left to tell


class Length(NamedTuple):
    value: float
    error: float


def extrapolated_length(state: InfiniteMPS) -> Length:
    """ξ in sites. Tensors that show no sign of truncation keep their own, with no error."""
    state = state.cut(_MOST_CHI)
    with one_blas_thread():
        own = state.correlation_length(1e-4)
        smallest = max(state.schmidt_values(bond)[-1] for bond in range(state.cell))
        if own in (0, inf) or (smallest > _UNCUT and state.accuracy < 1e-6):
            return Length(state.correlation_length(), 0.0)
        probe = _Probe(state, own)
        if not (first := probe.levels(0)):
            return Length(own, _BLIND * own)
        coarser = (probe.levels(smallest * cut) for cut in _CUTS)
        second = next((pair for pair in coarser if pair and pair[1] > _APART * first[1]), None)
    level, spacing = first
    if second is None:
        limit = _limit(level, spacing, 1)
        error = limit - _limit(level, spacing, 2)
    else:
        particles = int(np.searchsorted(_SLOPES, (second[0] - level) / (second[1] - spacing)))
        limit, other = _limit(*first, particles), _limit(*second, particles)
        error = _MODEL_ERROR * (level - limit) + (second[0] - level) * (not particles)
        limit -= np.clip((other - limit) * spacing / (second[1] - spacing), 0, error / 2)
    return Length(float(1 / limit), float(error / limit**2))


def _limit(level: float, spacing: float, particles: int) -> float:
    """The continuum's edge, from the lowest level and the one in which a particle is a step up."""
    if not particles:
        return level
    lowest = np.arange(particles) + 0.5
    raised = lowest + np.eye(particles)[-1]

    def mismatch(step: float) -> float:
        return np.cosh(raised * step).sum() / np.cosh(lowest * step).sum() - 1 - spacing / level

    return level / np.cosh(lowest * brentq(mismatch, 0, 2 + log(1 + spacing / level))).mean()


class _Probe:
    """The correlation function of the local operator that the slowest mode shows in."""

    def __init__(self, state: InfiniteMPS, length: float) -> None:
        sites = max(2, int(log(_WINDOW + 1, max(state.dim, 2))))
        start = -sites % state.cell
        left, right = joined(state.window(sites, start)), joined(state.segment(sites, start))
        mode = subleading(state.canonical[0], tolerance=1e-4)[1][0]
        operator = np.tensordot(left @ mode, left.conj(), ((0, 2), (0, 2))).conj()
        self._reader = np.tensordot(operator.T @ left, left.conj(), ((0, 1), (0, 1)))
        source = np.tensordot(operator.conj() @ right, right.conj(), ((1, 2), (1, 2)))
        source = leftward_map(state.tensors[:start], state.tensors[:start])(source)
        self._source = source / (np.linalg.norm(source) or 1) + np.eye(len(source)) / sqrt(
            len(source)
        )
        self._state, self._steps = state, ceil(_STEPS * (1 + sqrt(length / state.cell) / 3))

    def levels(self, cut: float) -> tuple[float, float] | None:
        """ε and δ per site, once the Schmidt values below `cut` are dropped."""
        state = self._state
        sizes = [int((state.schmidt_values(bond) > cut).sum()) for bond in range(state.cell + 1)]
        if min(sizes) < 2:
            return None
        tensors = [t[: sizes[k], :, : sizes[k + 1]] for k, t in enumerate(state.tensors)]
        corner = np.s_[: sizes[0], : sizes[0]]
        values, weights = _poles(tensors, self._source[corner], self._reader[corner], self._steps)
        values, weights = values[1:] / values[0], weights[1:]
        if not len(values):
            return None
        # The slowest mode may be faint beside fast ones, but not beside those as slow as itself.
        seen = weights > _FAINT * weights[abs(values) >= abs(values[0]) ** 3].max()
        slowest, weight = values[seen][0], weights[seen][0]
        for value in values[weights > _COMPARABLE * weight]:
            apart = 1e-12 < abs(value) < abs(slowest) ** (1 + _SPLIT)
            if apart and abs(np.angle(value / slowest)) < _SAME_WAVE:
                return -log(abs(slowest)) / state.cell, log(abs(slowest / value)) / state.cell
        return None


def _poles(tensors: list[Array], source: Array, reader: Array, steps: int) -> tuple[Array, Array]:
    """The eigenvalues in ⟨reader|Tʳ|source⟩, largest first, and the weight of each.

    Unlike ARPACK's, this iteration is never restarted, so it keeps to the symmetry of its source.
    """
    transfer, steps = leftward_map(tensors, tensors), min(steps, source.size)
    basis, projected = (
        np.zeros((steps + 1, source.size), complex),
        np.zeros((steps + 1, steps), complex),
    )
    basis[0] = source.ravel() / np.linalg.norm(source)
    for size in range(1, steps + 1):
        image = transfer(basis[size - 1].reshape(source.shape)).ravel()
        for _ in range(2):
            overlaps = (basis[:size] @ image.conj()).conj()
            image, projected[:size, size - 1] = (
                image - overlaps @ basis[:size],
                projected[:size, size - 1] + overlaps,
            )
        if (rest := np.linalg.norm(image)) < 1e-10:
            break
        basis[size], projected[size, size - 1] = image / rest, rest
    values, vectors = np.linalg.eig(projected[:size, :size])
    weights = abs((basis[:size] @ reader.ravel()) @ vectors * np.linalg.pinv(vectors)[:, 0])
    order = np.argsort(-abs(values))
    return values[order], weights[order]
