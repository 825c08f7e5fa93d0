"""Product states of low energy, which suggest unit cells and starting points."""

from math import lcm
from typing import Any, NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.jit import kernel
from mpsqcnn.groundstate.algorithms.base import WEAK, Run
from mpsqcnn.groundstate.blocks.conversion import product_state
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.checks.variance import variance
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.operators.sites import MAX_CELL

_STARTS = 6
_STEPS = 120
_FIRST_STEP = 0.15  # safe at unit scale; later ones follow the curvature, however weak
_LONGEST_MOVE = 0.3  # of one step, so that a start stays in its own valley
_STATIONARY = 1e-7  # the force at a minimum, in units of the weakest coupling
_NOISE = 0.05  # of a start's vectors
_FLUCTUATIONS = 0.25  # of the scale: the most that entanglement gains on one state over another
_GAIN = 1.5  # the same, in standard deviations of the state's own energy
_ALIKE = 0.1  # in the looks: more than a descent that stopped early leaves
_DISTINCT = 3e-3  # in energy per site, of the weakest coupling


class ProductState(NamedTuple):
    """Its `looks` are the same for partners under a symmetry."""

    energy: float
    vectors: Array
    looks: Array

    def resembles(self, other: ProductState, unit: float) -> bool:
        is_as_low = abs(self.energy - other.energy) <= _DISTINCT * unit
        return is_as_low and bool(abs(self.looks - other.looks).max() < _ALIKE)


def _looks(vectors: Array, mpo: ScaledMPO) -> Array:
    """How near neighbours align, and the energy in H's fields."""
    overlaps = abs(vectors.conj() @ vectors.T) ** 2
    alignments = [np.roll(overlaps, distance, 0).diagonal().mean() for distance in (1, 2, 3)]
    return np.append(alignments, mpo.field_energy(vectors[:, :, None] * vectors[:, None].conj()))


def local_minima(
    mpo: ScaledMPO, cell: int | None, unit: float, rng: np.random.Generator
) -> list[ProductState]:
    """Distinct minima of the energy over product states, each on the smallest cell that has it."""
    minima = []
    for size in _trial_cells(mpo, cell):
        found = _relaxed(mpo, rng.normal(size=(_STARTS, size, mpo.dim, 2)) @ [1, 1j], unit)
        minima += sorted(found, key=lambda minimum: minimum.energy)
    kept: list[ProductState] = []
    for state in minima:
        if not any(state.resembles(other, unit) for other in kept):
            kept.append(state)
    return kept


def _trial_cells(mpo: ScaledMPO, cell: int | None) -> list[int]:
    """The unit cells to consider."""
    if cell is None:
        periods = range(2, (12 if mpo.has_tails else min(max(6, 2 * mpo.reach - 2), 12)) + 1)
        cells = {lcm(mpo.cell, period) for period in (mpo.cell, *periods)}
        return sorted(size for size in cells if size <= max(MAX_CELL, mpo.cell))
    return [cell]


def _relaxed(mpo: ScaledMPO, starts: Array, unit: float) -> list[ProductState]:
    cell, channels = starts.shape[1], len(mpo.tensors[0])
    # The smaller sites of a mixed cell are padded with levels that nothing leads to.
    w_tensors = np.zeros((cell, channels, channels, mpo.dim, mpo.dim), complex)
    for k, (tensor, dim) in enumerate(zip(mpo.sites(0, cell), mpo.dims(cell), strict=True)):
        w_tensors[k, :, :, :dim, :dim], starts[:, k, dim:] = tensor, 0
    entries = np.argwhere(w_tensors.any(axis=0))
    return [
        ProductState(
            _relax(v, w_tensors, entries, mpo.reach, _STATIONARY * unit), v, _looks(v, mpo)
        )
        for v in starts
    ]


def _product_run(vectors: Array, mpo: BlockMPO, is_ring: bool) -> Run[Any]:
    cut = [vector[:dim] for vector, dim in zip(vectors, mpo.plain.dims(len(vectors)), strict=True)]
    return Run(mpo, product_state(cut, mpo, is_ring))


def _spread(vectors: Array, mpo: BlockMPO, is_ring: bool) -> float:
    """The root of a product state's energy variance per site."""
    return float(np.sqrt(sum(variance(_product_run(vectors, mpo, is_ring)))))


def may_be_lowest(state: ProductState, lowest: float, mpo: BlockMPO) -> bool:
    """Whether entanglement could take it below a product state of the `lowest` energy."""
    excess = state.energy - lowest
    return excess <= 0 or (
        excess < _FLUCTUATIONS and excess < _GAIN * _spread(state.vectors, mpo, True)
    )


def shaken(
    vectors: Array, mpo: BlockMPO, unit: float, is_ring: bool, rng: np.random.Generator
) -> Run[Any]:
    """A run from near a product state, since a start with a symmetry would keep it.

    An eigenstate is left alone: where only a weak field holds it, it would be slow to come back.
    """
    noise = _NOISE * (min(1, _spread(vectors, mpo, is_ring) / unit) if unit < WEAK else 1)
    moved = vectors + rng.normal(size=(*vectors.shape, 2)) @ [noise, 1j * noise]
    return _product_run(moved, mpo, is_ring)


@kernel
def _relax(vectors: Array, w_tensors: Array, entries: Array, reach: int, tolerance: float) -> float:
    """Descent in place, by the steps of Barzilai and Borwein. Returns the energy per site."""
    cell, channels, _, dim, _ = w_tensors.shape
    means = np.zeros((cell, channels, channels), np.complex128)
    left = np.zeros((cell, channels), np.complex128)
    right = np.zeros((cell, channels), np.complex128)
    forces, earlier = np.zeros((cell, dim), np.complex128), np.zeros((cell, dim), np.complex128)
    energy, length = 0.0, _FIRST_STEP
    for iteration in range(_STEPS):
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
        energy = size = before = overlap = 0.0
        for i in range(cell):
            force = forces[i]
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
                force[s] -= mean * vectors[i, s]
                size += abs(force[s]) ** 2
                before += abs(earlier[i, s]) ** 2
                overlap += (earlier[i, s].conjugate() * force[s]).real
                earlier[i, s] = force[s]
        if size < tolerance**2 or iteration == _STEPS - 1:
            break
        if before > overlap:
            length *= (before - overlap) / (before - 2 * overlap + size)
        elif iteration:  # the energy curves downwards
            length = np.inf
        length = min(length, _LONGEST_MOVE * np.sqrt(cell / size))
        for i in range(cell):
            for s in range(dim):
                vectors[i, s] -= length * forces[i, s]
    return energy
