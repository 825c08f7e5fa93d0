"""Dense environments, for networks whose bra and ket need not share any charges.

An environment is indexed (bra, channel, ket). A right one is a left one of the mirrored chain.
"""

import numpy as np

from mpsqcnn._support.arrays import Array, dagger


def mirrored_site(site: Array) -> Array:
    """An MPO tensor read from the right, with the two identity channels still first and last."""
    return site.swapaxes(0, 1)[::-1, ::-1]


def boundary(chi: int, channels: int) -> Array:
    """The environment at an open end, where no term has begun."""
    environment = np.zeros((chi, channels, chi), complex)
    environment[:, 0] = np.eye(chi)
    return environment


def absorb(environment: Array, ket: Array, site: Array) -> Array:
    """(…, bra·physical, channel·ket): the environment times one ket tensor and one MPO tensor."""
    *batch, bra, channels, chi = environment.shape
    dim = ket.shape[1]
    product = environment.reshape(-1, chi) @ ket.reshape(chi, -1)
    acting = site.transpose(2, 1, 0, 3).reshape(-1, channels * dim)
    product = acting @ product.reshape(-1, channels * dim, ket.shape[2])
    return product.reshape(*batch, bra * dim, -1)


def grow(environment: Array, ket: Array, site: Array, bra: Array | None = None) -> Array:
    """The environment one site further."""
    bra = ket if bra is None else bra
    grown = dagger(bra.reshape(-1, bra.shape[2])) @ absorb(environment, ket, site)
    return grown.reshape(*grown.shape[:-1], -1, ket.shape[2])


def closing(right: Array) -> Array:
    """A right environment as the matrix (channel·ket, bra) that follows `absorb`."""
    return right[:, ::-1].reshape(len(right), -1).T
