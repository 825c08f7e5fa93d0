"""Couplings as sums of exponentials, which an MPO carries to any distance.

All couplings of a Hamiltonian share one set of exponentials, and only their weights differ. The
fit is then linear in the coupling, and so keeps every symmetry that maps terms onto each other.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from mpsqcnn._support.arrays import Array, thin_svd
from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.couplings import Coupling

MAX_EXPONENTIALS = 32
_NEAR = 128  # every distance up to here is sampled
_PER_OCTAVE = 4  # pairs of samples beyond that; pairs, since a sign may alternate
_OCTAVES = 33  # out to r = 10¹²
_NEGLIGIBLE = 1e-13  # an octave's share of the whole, below which the sampling ends


class Decay(NamedTuple):
    """The functions start · step^(r − 1) of r: one for a plain exponential, else several."""

    start: Array
    step: Array

    def at(self, distances: Array) -> Array:
        if len(self.start) == 1:
            return self.start * self.step[0, 0] ** (distances[:, None] - 1)
        rows, power = np.tile(self.start, (len(distances), 1)), self.step
        for bit in range(int(distances.max()).bit_length()):
            rows = np.where((distances[:, None] - 1) >> bit & 1, rows @ power, rows)
            power = power @ power
        return rows


class Fit(NamedTuple):
    """Coupling n is Σ_k decays[k].at(r) · weights[k][:, n].

    `error` is Σ_r |J − fit| over Σ_r |J|, for the coupling where that is largest.
    """

    decays: list[Decay]
    weights: list[Array]
    error: float


class Samples(NamedTuple):
    """Σ_r f(r) is about Σ counts · f(distances), plus each coupling's share `beyond` them."""

    distances: Array
    counts: Array
    values: Array
    beyond: float


def sampled(couplings: Sequence[Coupling]) -> Samples:
    """The couplings at every short distance and some long ones, until nothing is left of them."""
    distances, counts = np.arange(1, _NEAR + 1), np.ones(_NEAR)
    values = np.array([coupling(distances) for coupling in couplings]).T
    share = abs(values[_NEAR // 2 :]).sum(axis=0)
    for octave in range(_OCTAVES):
        if (share <= _NEGLIGIBLE * (counts @ abs(values))).all():
            return Samples(distances, counts, values, 0.0)
        edges = _NEAR * 2.0 ** (octave + np.arange(_PER_OCTAVE + 1) / _PER_OCTAVE)
        far = (np.sqrt(edges[1:] * edges[:-1]).astype(np.int64)[:, None] + [0, 1]).ravel()
        widths = np.repeat(np.diff(edges) / 2, 2)
        more = np.array([coupling(far) for coupling in couplings]).T
        share = widths @ abs(more)
        distances, counts = np.append(distances, far), np.append(counts, widths)
        values = np.concatenate([values, more])
    whole = counts @ abs(values) + 1e-300
    rows = 20 * _PER_OCTAVE  # ten octaves, over which oscillations average out
    last, before = (
        counts[part] @ abs(values[part]) for part in (np.s_[-rows:], np.s_[-2 * rows : -rows])
    )
    ratio = last / (before + 1e-300)
    if ratio.max() > 0.9:
        raise InputError(
            f"the coupling {couplings[int(ratio.argmax())]!r} falls no faster than 1/r, so an "
            "infinite chain has no energy per site: give a length"
        )
    return Samples(distances, counts, values, float((last * ratio / (1 - ratio) / whole).max()))


def fit(samples: Samples, tolerance: float) -> Fit:
    """With the fewest exponentials that meet `tolerance`, or else the best that was found."""
    sizes = samples.counts @ abs(samples.values)
    shapes = samples.values / np.where(sizes, sizes, 1)
    # The exponents depend on the shapes alone, so a sweep of the strengths finds them once.
    real = np.hstack([shapes.real, shapes.imag])
    real = real[:, real.any(axis=0)]
    signs = np.sign(real[abs(real).argmax(axis=0), range(real.shape[1])])
    distinct = np.unique((real * signs).astype(np.float32), axis=1, return_index=True)[1]
    mantissas, exponents = np.frexp((real * signs)[:, distinct])
    columns = np.ascontiguousarray(np.ldexp(mantissas.round(11), exponents))
    decays = _decays(
        samples.distances.tobytes(), samples.counts.tobytes(), columns.tobytes(), tolerance
    )
    weights, error = _projected(decays, samples._replace(values=shapes))
    edges = np.cumsum([len(decay.start) for decay in decays])[:-1]
    return Fit(decays, np.split(weights * sizes, edges), error + samples.beyond)


@lru_cache(maxsize=64)
def _decays(distances: bytes, counts: bytes, values: bytes, tolerance: float) -> list[Decay]:
    at = np.frombuffer(distances, np.int64)
    samples = Samples(at, np.frombuffer(counts), np.frombuffer(values).reshape(len(at), -1), 0.0)
    best, least = [Decay(np.ones(1), np.zeros((1, 1)))], np.inf
    if not samples.values.size:
        return best
    for candidates in (_by_shift_invariance(samples), _by_least_squares(samples)):
        for decays in candidates:
            if least <= tolerance and _size(decays) >= _size(best):
                break
            error = _projected(decays, samples)[1]
            if error < least or error <= tolerance:
                best, least = decays, error
            if error <= tolerance:
                break
    return best


def _size(decays: Sequence[Decay]) -> int:
    return sum(len(decay.start) for decay in decays)


def _scales(samples: Samples) -> Array:
    """Row weights under which least squares comes close to the least sum of moduli."""
    return np.sqrt(samples.counts * samples.distances)[:, None]


def _projected(decays: Sequence[Decay], samples: Samples) -> tuple[Array, float]:
    basis, scales = np.hstack([decay.at(samples.distances) for decay in decays]), _scales(samples)
    norms = np.linalg.norm(scales * basis, axis=0) + 1e-300
    weights = np.linalg.lstsq(scales * basis / norms, scales * samples.values, 1e-13)[0]
    weights /= norms[:, None]
    return weights, float((samples.counts @ abs(basis @ weights - samples.values)).max())


def _by_shift_invariance(samples: Samples) -> Iterator[list[Decay]]:
    """Ho and Kalman's realisation: exact for sums of exponentials, oscillating or cut off."""
    half = np.arange(_NEAR // 2)
    hankel = samples.values[half[:, None] + half].reshape(len(half), -1)
    u, values, _ = thin_svd(hankel)
    for rank in range(1, min(MAX_EXPONENTIALS, int(np.sum(values > 1e-15 * values[0]))) + 1):
        step = np.linalg.lstsq(u[:-1, :rank], u[1:, :rank])[0]
        if abs(np.linalg.eigvals(step)).max() < 1:
            yield [Decay(u[0, :rank], step)]


def _by_least_squares(samples: Samples) -> Iterator[list[Decay]]:
    """Rates spread over many decades, as a power law needs, each added to the best so far."""
    scales, r = _scales(samples), samples.distances[:, None] - 1
    target = scales * samples.values
    near = samples.values[_NEAR // 2 : _NEAR]
    parts = {1: abs(near[1:] + near[:-1]).sum(), -1: abs(near[1:] - near[:-1]).sum()}
    signs = [sign for sign, part in parts.items() if part > 0.1 * max(parts.values())] or [1]

    def solved(logs: Array) -> tuple[Array, Array]:
        basis = np.hstack([scales * sign**r * np.exp(-np.exp(logs) * r) for sign in signs])
        basis /= np.linalg.norm(basis, axis=0)
        return basis, np.linalg.lstsq(basis, target, 1e-13)[0]

    def residual(logs: Array) -> Array:
        basis, weights = solved(logs)
        return (basis @ weights - target).ravel()

    def jacobian(logs: Array) -> Array:  # Kaufman's, with the weights projected out
        basis, weights = solved(logs)
        q = np.linalg.qr(basis)[0]
        slopes = (-np.tile(np.exp(logs), len(signs)) * r * basis)[:, None] * weights.T
        slopes = slopes.reshape(len(r), -1, len(signs), len(logs)).sum(axis=2)
        return (slopes - np.tensordot(q, np.tensordot(q, slopes, (0, 0)), 1)).reshape(-1, len(logs))

    logs, bounds = np.array([-1.0, 0.5]), (-np.log(10.0 * r.max()), 3.0)
    while len(logs) * len(signs) <= MAX_EXPONENTIALS:
        start = logs.clip(bounds[0] + 1e-6, bounds[1] - 1e-6)
        found = least_squares(residual, start, jacobian, bounds, gtol=None, ftol=1e-3, max_nfev=25)
        logs = np.sort(found.x)
        yield [
            Decay(np.ones(1), np.full((1, 1), s * np.exp(-np.exp(x)))) for s in signs for x in logs
        ]
        ends = np.append(1.4 * logs[0] - 0.4 * logs[1], logs[1:])
        logs = np.interp(np.linspace(0, 1, len(logs) + 1), np.linspace(0, 1, len(logs)), ends)
