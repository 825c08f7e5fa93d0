"""Product states of low energy, which suggest unit cells and starting points."""

from collections.abc import Iterable
from math import lcm
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.jit import kernel
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.operators.sites import MAX_CELL

_STARTS = 6
_STEPS = 60
_DISTINCT = 3e-3  # in energy per site


class ProductState(NamedTuple):
    energy: float
    vectors: Array

    def resembles(self, other: "ProductState") -> bool:
        """Equal in energy and in how near neighbours align, as partners under a symmetry are."""
        if abs(self.energy - other.energy) > _DISTINCT:
            return False
        return bool(abs(self._alignment() - other._alignment()).max() < 0.1)

    def _alignment(self) -> Array:
        overlaps = abs(self.vectors.conj() @ self.vectors.T) ** 2
        return np.array(
            [np.roll(overlaps, distance, 0).diagonal().mean() for distance in (1, 2, 3)]
        )


def local_minima(
    mpo: ScaledMPO, cell: int | None, rng: np.random.Generator
) -> dict[int, list[ProductState]]:
    """Minima of the energy over product states, lowest first, for each cell from the smallest."""
    minima = {
        size: _relaxed(mpo, rng.normal(size=(_STARTS, size, mpo.dim, 2)) @ [1, 1j])
        for size in _trial_cells(mpo, cell)
    }
    return {
        size: distinct(sorted(found, key=lambda minimum: minimum.energy))
        for size, found in minima.items()
    }


def _trial_cells(mpo: ScaledMPO, cell: int | None) -> list[int]:
    """The unit cells to consider. TeNPy's two-site update needs at least two sites."""
    if cell is None:
        periods = range(2, (12 if mpo.has_tails else min(max(6, 2 * mpo.reach - 2), 12)) + 1)
        cells = {lcm(mpo.cell, period) for period in (mpo.cell, *periods)} - {1}
        return sorted(size for size in cells if size <= max(MAX_CELL, mpo.cell))
    return [max(cell, 2)]


def _relaxed(mpo: ScaledMPO, starts: Array) -> list[ProductState]:
    cell, channels = starts.shape[1], len(mpo.tensors[0])
    # The smaller sites of a mixed cell are padded with levels that nothing leads to.
    w_tensors = np.zeros((cell, channels, channels, mpo.dim, mpo.dim), complex)
    for k, (tensor, dim) in enumerate(zip(mpo.sites(0, cell), mpo.dims(cell), strict=True)):
        w_tensors[k, :, :, :dim, :dim], starts[:, k, dim:] = tensor, 0
    entries = np.argwhere(w_tensors.any(axis=0))
    return [ProductState(_relax(v, w_tensors, entries, mpo.reach), v) for v in starts]


def distinct(states: Iterable[ProductState]) -> list[ProductState]:
    """Those that resemble no earlier one."""
    kept: list[ProductState] = []
    for state in states:
        if not any(map(state.resembles, kept)):
            kept.append(state)
    return kept


def roughened(
    vectors: Array, mpo: ScaledMPO, rng: np.random.Generator, chi: int = 4
) -> list[Array]:
    """Tensors near a product state, with no symmetry and a little of every fluctuation.

    A symmetric start leads to cat states and entangled edges, and an unentangled one hides
    the terms of range three and more from a two-site update.
    """
    tensors = 0.1 * rng.normal(size=(len(vectors), chi, vectors.shape[1], chi, 2)) @ [1, 1j]
    tensors[:, 0, :, 0] += vectors
    return [t[:, :dim] for t, dim in zip(tensors, mpo.dims(len(tensors)), strict=True)]


@kernel
def _relax(vectors: Array, w_tensors: Array, entries: Array, reach: int) -> float:
    """Gradient descent in place. Returns the energy per site."""
    cell, channels, _, dim, _ = w_tensors.shape
    means = np.zeros((cell, channels, channels), np.complex128)
    left = np.zeros((cell, channels), np.complex128)
    right = np.zeros((cell, channels), np.complex128)
    force = np.zeros(dim, np.complex128)
    energy = 0.0
    for _ in range(_STEPS):
        means[:] = 0
        for i in range(cell):
            norm = 0.0
            for s in range(dim):
                norm += abs(vectors[i, s]) ** 2
            for s in range(dim):
                vectors[i, s] /= np.sqrt(norm)
            for k in range(len(entries)):
                a, b, s, t = entries[k, 0], entries[k, 1], entries[k, 2], entries[k, 3]
                means[i, a, b] += (
                    vectors[i, s].conjugate() * w_tensors[i, a, b, s, t] * vectors[i, t]
                )
            left[i, 0] = right[i, -1] = 1
        for step in range(cell + reach):  # the terms that are open on each side of each site
            i, j = step % cell, (-step - 1) % cell
            for b in range(1, channels - 1):
                ahead = behind = 0j
                for a in range(channels):
                    ahead += left[i, a] * means[i, a, b]
                    behind += means[j, b, a] * right[j, a]
                left[(i + 1) % cell, b], right[j - 1, b] = ahead, behind
        energy = 0.0
        for i in range(cell):
            force[:] = 0
            for k in range(len(entries)):
                a, b, s, t = entries[k, 0], entries[k, 1], entries[k, 2], entries[k, 3]
                force[s] += left[i, a] * w_tensors[i, a, b, s, t] * right[i, b] * vectors[i, t]
            for a in range(channels - 1):
                energy += (left[i, a] * means[i, a, -1]).real / cell
            mean = 0j
            for s in range(dim):
                mean += vectors[i, s].conjugate() * force[s]
            for s in range(dim):
                vectors[i, s] -= 0.15 * (force[s] - mean * vectors[i, s])
    return energy
