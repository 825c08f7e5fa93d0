"""A state sandwiched around an MPO: its environments and its energy.

An environment is indexed (bra, channel, ket). A right one is a left one of the mirrored chain.
"""

from functools import cached_property
from math import ceil

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS
from mpsqcnn.states.transfer import mirrored


class Environments:
    """A state's isometries and the MPO, read from the left or, mirrored, from the right."""

    def __init__(self, state: MPS, mpo: ScaledMPO, from_right: bool) -> None:
        count = len(state.tensors)
        w_tensors = mpo.sites(0, count)
        schmidt = [state.schmidt_values(bond) for bond in range(count)]
        if from_right:
            self.tensors = mirrored(state.tensors)
            self.w_tensors = [mirrored_site(tensor) for tensor in reversed(w_tensors)]
            self.schmidt = [schmidt[-bond] for bond in range(count)]
        else:
            self.tensors = list(state.left_tensors)
            self.w_tensors, self.schmidt = w_tensors, schmidt
        self.is_ring, self._reach = isinstance(state, InfiniteMPS), mpo.reach
        self._has_tails = mpo.has_tails and self.is_ring

    def environments(self, extra_sites: float = 0) -> tuple[list[Array], float]:
        """The environment before each site of the cell, and the energy per site.

        Terms that are still open are exact. The energy of the sites already passed, less its
        mean, reaches back `extra_sites`: its error falls as exp(−extra_sites/ξ).
        """
        environment = boundary(len(self.tensors[0]), len(self.w_tensors[0]))
        identity = environment[:, 0].copy()
        if self._has_tails and environment.shape[1] > 2:
            environment[:, 1:-1] = self._open_terms
        earlier_cells = ceil((self._reach - 1 + extra_sites) / len(self.tensors))
        for _ in range(1 + self.is_ring * earlier_cells):
            found = []
            for tensor, site in zip(self.tensors, self.w_tensors, strict=True):
                found.append(environment)
                environment = grow(environment, tensor, site)
            gained = float(self.schmidt[0] ** 2 @ environment[:, -1].diagonal().real)
            environment[:, -1] -= gained * identity
        return found, gained / len(self.tensors)

    @cached_property
    def _open_terms(self) -> Array:
        """The inner channels where they reach back for ever: the solution of x = T(x) + source.

        The slowest exponentials would stall an iteration, and drown it in rounding. They act on
        multiples of the identity, where the equation is small enough to be solved outright.
        """
        empty = boundary(len(self.tensors[0]), len(self.w_tensors[0]))
        identity, shape = empty[:, :1].copy(), empty[:, 1:-1].shape
        traces, dressed = np.eye(shape[1]), np.zeros(shape[1], bool)
        for site in reversed(self.w_tensors):
            inner, dim = site[1:-1, 1:-1], site.shape[2]
            trace = np.trace(inner, axis1=2, axis2=3) / dim
            traceless = abs(inner - np.multiply.outer(trace, np.eye(dim))).max(axis=(1, 2, 3))
            # A dressed channel puts more than the identity on some site of the cell.
            traces, dressed = trace @ traces, (traceless > 1e-13) | ((trace != 0) @ dressed)
        summed = np.linalg.inv(np.eye(shape[1]) - traces)

        def around(inner: Array, opened: int) -> Array:
            environment = opened * empty
            environment[:, 1:-1] = inner
            for tensor, site in zip(self.tensors, self.w_tensors, strict=True):
                environment = grow(environment, tensor, site)
            return environment[:, 1:-1]

        def parted(vector: Array) -> tuple[Array, Array]:
            """The part of x with no mean, and its means, from x − x·traces."""
            means = np.einsum("a,aca->c", self.schmidt[0] ** 2, vector.reshape(shape))
            return vector.reshape(shape) - identity * means[:, None], means @ summed

        def equation(vector: Array) -> Array:
            rest, means = parted(vector)
            means = means * dressed
            image = (
                around(rest + identity * means[:, None], 0) - identity * (means @ traces)[:, None]
            )
            return vector - image.ravel()

        source = around(np.zeros(shape), 1).ravel()
        operator = LinearOperator((source.size,) * 2, equation, dtype=complex)
        rest, means = parted(gmres(operator, source, rtol=1e-11, restart=40, maxiter=15)[0])
        return rest + identity * means[:, None]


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


def energy_per_site(state: MPS, mpo: ScaledMPO) -> float:
    """⟨H⟩ per site. An infinite state's cell must be a multiple of the chain's."""
    return Environments(state, mpo, from_right=True).environments()[1]
