"""Whether an excitation would lower a state's energy.

iDMRG can settle on an exact eigenstate that is not the ground state: the vacuum of quasiparticles
whose band dips below zero over a narrow range of momenta. No local update sees that. The band
comes from the tangent-space ansatz (Haegeman et al., arXiv:1103.2286), on a copy of the state
with so small a χ that the hopping matrices can be written out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.groundstate.checks.images import Image
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.environments import Environments, absorb, closing
from mpsqcnn.states.infinite import InfiniteMPS

_MOMENTA = 8
_MAX_HOP = 160  # sites


class Gap(NamedTuple):
    value: float
    error: float


def lowest_excitation(
    state: InfiniteMPS, mpo: ScaledMPO, partners: Sequence[Image], weight: float, chi: int
) -> Gap:
    """The lowest quasiparticle, or pair of domain walls to one of the degenerate `partners`."""
    small, discarded = _coarse(state, weight, chi)
    own = _Background(small, mpo)
    gaps = [_band_minimum(_hoppings(own, own)) - own.energy]
    for partner in partners:
        other = _Background(partner.of(small), mpo)
        walls = _band_minimum(_hoppings(own, other)) + _band_minimum(_hoppings(other, own))
        gaps.append(walls - own.energy - other.energy)
    return Gap(min(gaps), 1e-6 + np.sqrt(discarded + state.accuracy))


def _coarse(state: InfiniteMPS, weight: float, chi: int) -> tuple[InfiniteMPS, float]:
    """The state cut to discard `weight`, or else to at most `chi`, between multiplets."""
    sizes, discarded = [], 0.0
    for bond in range(state.cell):
        values = np.append(state.schmidt_values(bond), 0)
        tails = np.cumsum(values[::-1] ** 2)[::-1][1:]
        cuts = np.flatnonzero((values[1:] < 0.9 * values[:-1])[:chi])
        enough = cuts[tails[cuts] < weight]
        last = enough[0] if len(enough) else cuts[-1] if len(cuts) else chi - 1
        sizes.append(last + 1)
        discarded = max(discarded, tails[last])
    tensors = [t[: sizes[k], :, : sizes[(k + 1) % state.cell]] for k, t in enumerate(state.tensors)]
    return InfiniteMPS(tensors, 0, state.sites).branches[0], discarded


class _Background:
    """A uniform state's environments, and its energy as any one site sees it in them."""

    def __init__(self, state: InfiniteMPS, mpo: ScaledMPO) -> None:
        reach = min(14 * state.correlation_length() + state.chi, 4 * _MAX_HOP)
        left = Environments(state, mpo, from_right=False)
        self.before = left.environments(reach)[0]
        self.after = Environments(state, mpo, from_right=True).environments(reach)[0][::-1]
        self.left_tensors, self.right_tensors, self.w_tensors = (
            left.tensors,
            state.tensors,
            left.w_tensors,
        )
        self.reach = mpo.reach
        centre = state.window(1)[0]
        closed = absorb(self.before[0], centre, self.w_tensors[0]) @ closing(self.after[0])
        self.energy = np.vdot(centre, closed).real


def _hoppings(left: _Background, right: _Background) -> Array:
    """T[r][bra, ket] between excitations r cells apart, with one state on each side of them.

    An excitation replaces one tensor by one that is orthogonal to the left state's. The sum of
    T[r] e^{ikr} and its adjoint is the Hamiltonian at momentum k.
    """
    cell = len(left.w_tensors)
    nulls = []
    for tensor in left.left_tensors:
        matrix = tensor.reshape(-1, tensor.shape[2])
        nulls.append(np.linalg.qr(matrix, mode="complete")[0][:, matrix.shape[1] :])
    widths = [tensor.shape[2] for tensor in right.right_tensors]
    edges = np.cumsum([0, *(null.shape[1] * n for null, n in zip(nulls, widths, strict=True))])
    hops = [np.zeros((edges[-1], edges[-1]), complex)]
    carried = np.zeros((edges[-1], *left.before[0].shape[:2], len(right.right_tensors[0])), complex)
    for position in range(_MAX_HOP):
        site = position % cell
        if position and not site:
            if position > cell + left.reach and abs(hops[-1]).max(initial=0) < 1e-5:
                break
            hops.append(np.zeros_like(hops[0]))
        null, rows = nulls[site], slice(edges[site], edges[site + 1])
        opened = absorb(carried, right.right_tensors[site], left.w_tensors[site])
        if position < cell and null.size:
            kets = np.einsum("am,bc->mbac", null, np.eye(widths[site]))
            shape = len(left.before[site]), -1, widths[site]
            opened[rows] = [
                absorb(left.before[site], ket.reshape(shape), left.w_tensors[site])
                for ket in kets.reshape(-1, len(null), widths[site])
            ]
        closed = dagger(null) @ (opened @ closing(right.after[site]))
        hops[-1][rows] = closed.reshape(len(closed), rows.stop - rows.start).T
        if position < cell:
            hops[0][rows, rows] /= 2
        bra = left.left_tensors[site]
        carried = dagger(bra.reshape(-1, bra.shape[2])) @ opened
        carried = carried.reshape(
            len(carried), bra.shape[2], len(left.w_tensors[site]), widths[site]
        )
    return np.array(hops)


def _band_minimum(hops: Array) -> float:
    """The lowest eigenvalue over all momenta, in the span of the lowest states at a few."""

    def hamiltonians(matrices: Array, momenta: Array) -> Array:
        half = np.tensordot(np.exp(1j * np.outer(momenta, range(len(matrices)))), matrices, 1)
        return half + dagger(half)

    if hops.shape[1] > 3 * _MOMENTA:
        coarse = hamiltonians(hops, np.linspace(0, 2 * np.pi, _MOMENTA, endpoint=False))
        lowest = [eigh(matrix, subset_by_index=(0, 1))[1] for matrix in coarse]
        basis = np.linalg.qr(np.hstack(lowest))[0]
        hops = dagger(basis) @ hops @ basis
    best, step = 0.0, np.pi / 24
    for count in (24, 4, 4, 4):
        momenta = best + step * np.arange(-count, count + 1)
        band = np.linalg.eigvalsh(hamiltonians(hops, momenta))[:, 0]
        best, step = momenta[np.argmin(band)], step / 5
    return float(band.min())
