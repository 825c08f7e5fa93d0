"""The problem as the solver sees it: a dense MPO in units of its own energy scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError

MAX_CHANNELS = 256
_MAX_REACH = 400


class ScaledMPO(NamedTuple):
    """H = scale · (the MPO) + offset per site.

    Each tensor is (left, right, out, in). Channel 0 is the identity before a term, and the last
    channel the identity after it. No term spans more than `reach` sites, to rounding.
    """

    tensors: tuple[Array, ...]
    scale: float
    offsets: tuple[float, ...]
    reach: int

    @property
    def cell(self) -> int:
        return len(self.tensors)

    @property
    def dim(self) -> int:
        return self.tensors[0].shape[2]

    def sites(self, start: int, stop: int) -> list[Array]:
        return [self.tensors[site % self.cell] for site in range(start, stop)]

    def mean_offset(self, sites: int) -> float:
        return float(np.resize(self.offsets, sites).mean())


def scaled_mpo(mpo: Sequence[Array]) -> ScaledMPO:
    """Scale H to unit variance per site at infinite temperature, so tolerances are relative."""
    channels = max(len(tensor) for tensor in mpo)
    if channels > MAX_CHANNELS:
        raise InputError(f"the Hamiltonian's MPO has bond {channels}; the limit is {MAX_CHANNELS}")
    dim = mpo[0].shape[2]
    tensors = np.zeros((len(mpo), channels, channels, dim, dim), complex)
    for padded, tensor in zip(tensors, mpo, strict=True):
        rows, columns = ([*range(size - 1), -1] for size in tensor.shape[:2])
        padded[np.ix_(rows, columns)] = tensor
    offsets = np.trace(tensors[:, 0, -1], axis1=1, axis2=2).real / dim
    tensors[:, 0, -1] -= offsets[:, None, None] * np.eye(dim)
    largest = abs(tensors[:, :-1, -1]).max() or 1.0
    tensors[:, :-1, -1] /= largest  # first, so that the squares below neither under- nor overflow

    variance, reach = 0.0, 1
    for start in range(len(tensors)):
        # The Gram matrix of the operators that each channel carries, for terms that begin here.
        row = tensors[start, 0, 1:].reshape(channels - 1, -1)
        gram = row @ row.conj().T / dim
        variance += gram[-1, -1].real
        first, length = abs(gram[:-1, :-1]).max(initial=0), 1
        while abs(gram[:-1, :-1]).max(initial=0) > 1e-22 * first:
            if length == _MAX_REACH:
                raise InputError(f"the Hamiltonian has terms that span over {_MAX_REACH} sites")
            inner = tensors[(start + length) % len(tensors), 1:-1, 1:]
            half = np.tensordot(gram[:-1, :-1], inner, (0, 0))
            gram = np.tensordot(half, inner.conj(), ((0, 2, 3), (0, 2, 3))) / dim
            variance, length = variance + gram[-1, -1].real, length + 1
        reach = max(reach, length)
    spread = np.sqrt(variance / len(tensors)) or 1.0
    tensors[:, :-1, -1] /= spread
    return ScaledMPO(tuple(tensors), float(largest * spread), tuple(offsets.tolist()), reach)
