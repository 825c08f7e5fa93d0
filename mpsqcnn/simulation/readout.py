"""What is asked of the measured bits, as the fewest observables that give it.

A parity is the product of the signs of a subset of the bits. Subsets are numbered as bitstrings
are, so that Hadamard's matrix turns the parities into the distribution of bitstrings.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard

from mpsqcnn._support.arrays import Array, thin_svd

_ROUNDING = 1e-14  # a singular value of a decoder that is zero but for rounding


class Readout(NamedTuple):
    """The outputs are `offset + mixing @ values`, for the values of orthonormal observables.

    Observable k is Σ_s `weights[k, s]` times parity s. With no `weights`, the only observable is
    the product of all signs, of which there may be too many to list their subsets.
    """

    weights: Array | None
    mixing: Array
    offset: Array

    @property
    def observables(self) -> int:
        return int(self.mixing.shape[1])

    def outputs(self, values: Array) -> Array:
        return self.offset + self.mixing @ values

    def error(self, errors: Array) -> float:
        """The most by which these errors of the observables can change an output."""
        return float((abs(self.mixing) @ errors).max())


def product_of_signs(bits: int, flip: float) -> Readout:
    """The mean product of the signs, if each is flipped with probability `flip`."""
    return Readout(None, np.array([[(1 - 2 * flip) ** bits]]), np.zeros(1))


def distribution_matrix(bits: int, flip: float) -> Array:
    """From the parities to the distribution of bitstrings, after each bit's flip."""
    damping = reduce(np.kron, [np.array([1, 1 - 2 * flip])] * bits)
    return np.asarray(hadamard(2**bits) * damping / 2**bits)


def label_probabilities(decoder: Array, flip: float) -> Readout:
    """The distribution of bitstrings, after each bit's flip, times `decoder`."""
    size = len(decoder)
    by_parity = decoder.T @ distribution_matrix(size.bit_length() - 1, flip)
    offset, mixing, weights = by_parity[:, 0], by_parity[:, 1:], np.eye(size)[1:]
    if decoder.shape[1] < size:  # or else the parities are as few, and each is a single string
        u, values, vh = thin_svd(mixing)
        rank = max(1, int(np.count_nonzero(values > _ROUNDING)))
        mixing, weights = u[:, :rank] * values[:rank], vh[:rank] @ weights
    return Readout(weights, mixing, offset)
