"""The whole lowest band at once, at a χ so small that hopping matrices can be written out."""

from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.groundstate.excitations.background import Background
from mpsqcnn.states.environments import absorb, closing
from mpsqcnn.states.infinite import InfiniteMPS

_MOMENTA = 8  # whose lowest states span those of all others well enough
_MAX_HOP = 600  # sites
_ROWS = 256  # of a hopping matrix that is still quick to diagonalise
_NO_HOP = 0.01  # of the resolution: the sum of all longer hops is then below that
_GRID, _ZOOMS = 24, 6  # momenta up to π, and the most times that the grid is made five times finer


class Minimum(NamedTuple):
    """The bottom of a band, and its momentum across one cell."""

    energy: float
    momentum: float


def largest_chi(state: InfiniteMPS) -> int:
    """That of a copy of the state whose bands are still quick to find."""
    return max(2, isqrt(_ROWS // (state.cell * max(state.dim - 1, 1))))


def band_minimum(left: Background, right: Background, resolution: float) -> Minimum:
    energy, momentum = _lowest(_hoppings(left, right, _NO_HOP * resolution), resolution)
    return Minimum(energy - (left.offset + right.offset) / 2, momentum)


def _hoppings(left: Background, right: Background, negligible: float) -> Array:
    """T[r][bra, ket] between excitations r cells apart, with one state on each side of them.

    The sum of T[r] e^{−ikr} and its adjoint is the Hamiltonian at momentum k.
    """
    cell, nulls = len(left.sites), left.complements()
    widths = [tensor.shape[2] for tensor in right.right]
    edges = np.cumsum([0, *(null.shape[1] * n for null, n in zip(nulls, widths, strict=True))])
    hops = [np.zeros((edges[-1], edges[-1]), complex)]
    carried = np.zeros((edges[-1], *left.before[0].shape[:2], len(right.right[0])), complex)
    for position in range(_MAX_HOP):
        site = position % cell
        if position and not site:
            if position > cell + left.reach and abs(hops[-1]).max(initial=0) < negligible:
                break
            hops.append(np.zeros_like(hops[0]))
        null, rows = nulls[site], slice(edges[site], edges[site + 1])
        opened = absorb(carried, right.right[site], left.sites[site])
        if position < cell and null.size:
            kets = np.einsum("am,bc->mbac", null, np.eye(widths[site]))
            kets = kets.reshape(-1, len(left.before[site]), left.sites[site].shape[2], widths[site])
            acting = np.tensordot(left.before[site], left.sites[site], (1, 0))
            acted = np.tensordot(kets, acting, ((1, 2), (1, 4))).transpose(0, 2, 4, 3, 1)
            opened[rows] = acted.reshape(opened[rows].shape)
        closed = dagger(null) @ (opened @ closing(right.after[site]))
        hops[-1][rows] = closed.reshape(len(closed), rows.stop - rows.start).T
        if position < cell:
            hops[0][rows, rows] /= 2
        bra = left.left[site]
        carried = dagger(bra.reshape(-1, bra.shape[2])) @ opened
        carried = carried.reshape(len(carried), bra.shape[2], len(left.sites[site]), widths[site])
    return np.array(hops)


def _lowest(hops: Array, resolution: float) -> Minimum:
    """The lowest eigenvalue over all momenta, in the span of the lowest states at a few."""

    def hamiltonians(matrices: Array, momenta: Array) -> Array:
        half = np.tensordot(np.exp(-1j * np.outer(momenta, range(len(matrices)))), matrices, 1)
        return half + dagger(half)

    if hops.shape[1] > 3 * _MOMENTA:
        coarse = hamiltonians(hops, np.linspace(0, 2 * np.pi, _MOMENTA, endpoint=False))
        lowest = [eigh(matrix, subset_by_index=(0, 1))[1] for matrix in coarse]
        basis = np.linalg.qr(np.hstack(lowest))[0]
        hops = dagger(basis) @ hops @ basis
    best, step = 0.0, np.pi / _GRID
    for count in (_GRID, *[4] * _ZOOMS):
        momenta = best + step * np.arange(-count, count + 1)
        band = np.linalg.eigvalsh(hamiltonians(hops, momenta))[:, 0]
        best, step = momenta[np.argmin(band)], step / 5
        if np.partition(band, 2)[2] - band.min() < _NO_HOP * resolution:
            break
    return Minimum(float(band.min()), float(best))
