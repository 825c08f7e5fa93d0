"""What correlations say of a phase: their wave vector, and the Luttinger parameter."""

from collections.abc import Sequence
from math import pi, remainder

import numpy as np
from scipy.linalg import hankel

from mpsqcnn._support.arrays import Array
from mpsqcnn.operators.sites import Site
from mpsqcnn.operators.spins import hermitian_basis
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS
from mpsqcnn.states.transfer import leftward_map

_DISTANCES = 64  # at which correlations are taken, to find the waves in them
_STARTS = 12  # of an open chain, over which its correlations are averaged
_RANK = 1e-5  # of the correlations' Hankel matrix: a wave this faint is not resolved
_FAINT = 1e-3  # of the strongest wave, at a distance ξ
_COMMENSURATE = 0.02  # radians from 0 or π
_MOST_CHANNELS = 8
_WAVE_NUMBERS = 12 * np.geomspace(1, 4, 9)  # over ξ: long waves that a finite χ still describes
_REACH = 3  # times ξ; a conserved density's correlations end well before the longest do
_UMKLAPP = 0.5  # the K at which it turns marginal


def wave_vector(state: MPS, length: float, cell: int | None = None) -> float | None:
    """That of the longest correlations, from 0 to π.

    In a gapless chain all are long, so one that is incommensurate with H's `cell` comes first.
    """
    waves, weights = _waves(_correlations(state))
    strengths = weights * np.minimum(abs(waves), 1) ** min(max(2 * length, 4), _DISTANCES)
    if not len(waves):
        return None
    angles = abs(np.angle(waves))
    apart = (strengths > _FAINT * strengths.max()) & [
        is_incommensurate(q, cell or 1) for q in angles
    ]
    if cell and apart.any():
        strengths *= apart
    return float(angles[strengths.argmax()])


def is_incommensurate(wave: float | None, cell: int) -> bool:
    """Whether it is no multiple of π over the Hamiltonian's cell."""
    return wave is not None and abs(remainder(wave, pi / cell)) > _COMMENSURATE


def luttinger_parameter(state: InfiniteMPS, charges: Sequence[Array], length: float) -> float:
    """K, from the structure factor K|k|/2π of a conserved charge that comes in whole units.

    Umklapp scattering adds a power 8K − 4 of k, which is fitted with it.
    """
    state = state.with_cell(len(charges))
    distances = np.arange(round(_REACH * length))
    rows = [_connected(state, charges, start, len(distances)) for start in range(state.cell)]
    numbers = _WAVE_NUMBERS / length
    factor = np.cos(np.outer(numbers, distances)) @ (np.mean(rows, axis=0) * (2 - (distances == 0)))
    running = 2 * pi * factor / numbers
    value = float(running[0])
    for _ in range(20):
        power = np.clip(8 * (value - _UMKLAPP), 0.25, 2)
        value = (value + np.polyfit(numbers**power, running, 1)[1]) / 2
    return value


def _connected(state: InfiniteMPS, charges: Sequence[Array], start: int, count: int) -> Array:
    """⟨q_start q_{start−r}⟩ for each r, with the means taken out."""
    sites = range(state.cell)
    means = [np.vdot(state.density_matrix(1, k), charges[k % len(charges)]).real for k in sites]
    centred = [charges[k % len(charges)] - means[k] * np.eye(state.sites[k].dim) for k in sites]
    square = np.vdot(state.density_matrix(1, start), centred[start] @ centred[start]).real
    rest = _two_point(state, start, [matrix[None] for matrix in centred], count - 1)
    return np.append(square, rest[:, 0, 0])


def _correlations(state: MPS) -> Array:
    """(distance, channel): the strongest combinations of one-site operators' correlations."""
    count = len(state.tensors)
    middle = (count + _DISTANCES) // 2
    starts = range(count) if isinstance(state, InfiniteMPS) else range(middle, middle + _STARTS)
    operators = [_observables(site, state.dim) for site in state.sites]
    found = np.mean([_two_point(state, start, operators, _DISTANCES) for start in starts], axis=0)
    found = np.diff(found.reshape(_DISTANCES, -1), axis=0)  # a constant is no wave
    u, values, _ = np.linalg.svd(found, full_matrices=False)
    return (u * values)[:, :_MOST_CHANNELS]


def _observables(site: Site, dim: int) -> Array:
    """A basis of those that need no Jordan–Wigner string, padded to the largest site's number."""
    basis = hermitian_basis(site.dim)[1:]
    if site.parity is not None:
        basis = (basis + site.parity @ basis @ site.parity) / 2
    return np.pad(basis, ((0, dim**2 - site.dim**2), (0, 0), (0, 0)))


def _two_point(state: MPS, start: int, operators: Sequence[Array], count: int) -> Array:
    """(r − 1, a, b): ⟨O_a on site start − r, O_b on site start⟩, for r up to `count`."""
    cell, readers = len(state.tensors), {}
    tensor = state.tensors[start % cell]
    identity = np.eye(tensor.shape[2])
    carried = [leftward_map([o @ tensor], [tensor])(identity) for o in operators[start % cell]]
    found = []
    for site in ((start - distance) % cell for distance in range(1, count + 1)):
        if site not in readers:
            tensor, (centre,) = state.tensors[site], state.window(1, site)
            reading = [
                np.tensordot(o @ centre, centre.conj(), ((0, 1), (0, 1))) for o in operators[site]
            ]
            readers[site] = (
                np.reshape(reading, (len(reading), -1)),
                leftward_map([tensor], [tensor]),
            )
        reader, transfer = readers[site]
        found.append((reader @ np.reshape(carried, (len(carried), -1)).T).real)
        carried = list(map(transfer, carried))
    return np.array(found)


def _waves(signals: Array) -> tuple[Array, Array]:
    """The λ in a sum of λ^r, and the weight of each, by the matrix pencil (Hua and Sarkar)."""
    half = len(signals) // 2
    u, values, _ = np.linalg.svd(
        np.hstack([hankel(signal[:half], signal[half - 1 :]) for signal in signals.T]),
        full_matrices=False,
    )
    u = u[:, values > max(_RANK * values[0], _RANK**2)]
    waves = np.linalg.eigvals(np.linalg.lstsq(u[:-1], u[1:])[0]).astype(complex)
    waves /= np.maximum(abs(waves), 1)
    amplitudes = np.linalg.lstsq(waves ** np.arange(len(signals))[:, None], signals)[0]
    return waves, np.linalg.norm(amplitudes, axis=1) / np.maximum(abs(1 - waves), _COMMENSURATE)
