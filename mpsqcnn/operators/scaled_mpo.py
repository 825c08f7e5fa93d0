"""The problem as the solver sees it: a dense MPO in units of its own energy scale."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.sites import Sites

_TAIL_REACH = 3  # sites over which a tail counts as a local term, in checks that cost χ³ for each
_ENDLESS = 2**30  # cells, in which any tail dies out
_TAIL_SCALE = 32  # sites of a tail that count towards the energy scale


class ScaledMPO(NamedTuple):
    """H = scale · (the MPO) + offset per site.

    Each tensor is (left, right, out, in), with one number of channels. Channel 0 is the identity
    before a term, and the last channel the identity after it. Tails apart, no term spans more than
    `reach` sites.
    """

    tensors: tuple[Array, ...]
    scale: float
    offsets: tuple[float, ...]
    reach: int
    has_tails: bool
    pattern: Sites
    parts: tuple[Array, ...]  # as in `MPO`

    @property
    def cell(self) -> int:
        return len(self.tensors)

    @property
    def dim(self) -> int:
        """That of the largest site."""
        return max(site.dim for site in self.pattern)

    def dims(self, count: int) -> list[int]:
        return [tensor.shape[2] for tensor in self.sites(0, count)]

    def sites(self, start: int, stop: int) -> list[Array]:
        return [self.tensors[site % self.cell] for site in range(start, stop)]

    def field_energy(self, views: Array) -> float:
        """The mean of H's one-site part, in density matrices padded to `dim`.

        That part is what tracing out all other sites leaves, so every symmetry keeps it.
        """
        traced = [np.trace(w, axis1=2, axis2=3) / w.shape[2] for w in self.tensors]
        energy = 0.0
        for site, tensor in enumerate(self.tensors):
            left, right = (
                np.linalg.matrix_power(reduce(np.matmul, traced[k:] + traced[:k]), _ENDLESS)
                for k in (site, site + 1)
            )
            field = np.einsum("a,abst,b->st", left[0, :-1], tensor[:-1, 1:], right[1:, -1])
            view = views[site :: self.cell, : len(field), : len(field)].mean(axis=0)
            energy += np.vdot(view - np.eye(len(field)) / len(field), field).real
        return energy / self.cell

    def mean_offset(self, sites: int) -> float:
        return float(np.resize(self.offsets, sites).mean())


def scaled_mpo(mpo: MPO, scale: float | None = None) -> ScaledMPO:
    """By default to unit variance per site at infinite temperature, so tolerances are relative."""
    scale = scale or _spread(mpo) or 1.0
    offsets = tuple(float(tensor[0, 0, -1].real) for tensor in mpo.weights)
    traceless = mpo.times(1 / scale)
    for weights in traceless.weights:
        weights[0, 0, -1] = 0
    tensors = []
    for tensor in traceless.matrices():
        padded = np.zeros((mpo.channels, mpo.channels, *tensor.shape[2:]), complex)
        rows, columns = ([*range(size - 1), -1] for size in tensor.shape[:2])
        padded[np.ix_(rows, columns)] = tensor
        tensors.append(padded)
    reach = max(mpo.span, _TAIL_REACH * mpo.has_tails)
    parts = [mpo.parts_on(bond) for bond in range(mpo.cell)]
    parts = [np.pad(p, (0, mpo.channels - 2 - len(p)), constant_values=-1) for p in parts]
    return ScaledMPO(tuple(tensors), scale, offsets, reach, mpo.has_tails, mpo.sites, tuple(parts))


def _spread(mpo: MPO) -> float:
    """The root of the summed squares of the terms that end on a site."""
    ends = [np.append(tensor[0, 1:, -1], tensor[1:-1, :, -1]) for tensor in mpo.weights]
    largest = float(abs(np.concatenate(ends)).max()) or 1.0  # so that no square overflows
    earlier = 0 if mpo.finite else max(mpo.span, _TAIL_SCALE * mpo.has_tails)
    gram, variance = np.zeros((len(mpo.weights[-earlier % mpo.cell]) - 2,) * 2), 0.0
    for site in range(-earlier, mpo.cell):
        tensor = mpo.weights[site % mpo.cell][:-1, :, 1:].copy()
        tensor[0, 0, -1] = 0
        tensor[:, :, -1] /= largest
        weighted = np.concatenate([tensor[:1], np.tensordot(gram, tensor[1:], 1)])
        gram = np.tensordot(tensor.conj(), weighted, ((0, 1), (0, 1)))
        variance, gram = variance + (site >= 0) * gram[-1, -1].real, gram[:-1, :-1]
    return largest * float(np.sqrt(variance / mpo.cell))
