"""Overlaps and sums of states of an open chain. A partial one is indexed (bra, ket)."""

from collections.abc import Sequence

import numpy as np

from mpsqcnn._support.arrays import Array, thin_svd
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.environments import boundary, grow
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.transfer import leftward_map


def overlaps(bras: Sequence[Array], kets: Sequence[Array]) -> Array:
    """One for each value of the two chains' last bonds."""
    partial = np.ones((1, 1))
    for bra, ket in zip(bras, kets, strict=True):
        partial = _extended(partial, bra, ket)
    return partial


def matrix_element(bra: FiniteMPS, mpo: ScaledMPO, ket: FiniteMPS) -> complex:
    environment = boundary(1, len(mpo.tensors[0]))
    for site, tensor in enumerate(mpo.sites(0, ket.length)):
        environment = grow(environment, ket.tensors[site], tensor, bra.tensors[site])
    return complex(environment[0, -1, 0])


def superposition(
    states: Sequence[Sequence[Array]], weights: Sequence[complex], cutoff: float
) -> FiniteMPS:
    """The weighted sum of left-orthonormal states, less singular values below `cutoff`."""
    carried, tensors = [np.full((1, 1), weight) for weight in weights], []
    for site in reversed(range(len(states[0]))):
        parts = [state[site] @ matrix for state, matrix in zip(states, carried, strict=True)]
        block = np.concatenate(parts) if site else sum(parts[1:], parts[0])
        u, values, vh = thin_svd(block.reshape(len(block), -1))
        kept = values > cutoff * values[0]
        tensors.append(vh[kept].reshape(-1, *block.shape[1:]))
        carried = np.split(u[:, kept] * values[kept], np.cumsum([len(p) for p in parts[:-1]]))
    return FiniteMPS(tensors[::-1], "spin")


def _extended(partial: Array, bra: Array, ket: Array) -> Array:
    return leftward_map([ket.T], [bra.T])(partial.T).T
