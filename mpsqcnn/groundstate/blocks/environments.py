"""Environments, indexed (bra, channel, ket), and the local Hamiltonians between two of them.

A right environment is a left one of the mirrored chain. Those of an infinite chain are exact:
each geometric series is one linear solve.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.blocks.krylov import Map, solution
from mpsqcnn.groundstate.blocks.layout import Layout, layout_of
from mpsqcnn.groundstate.blocks.mpo import BlockMPO, MPOSite
from mpsqcnn.groundstate.blocks.states import OpenMPS, UniformMPS
from mpsqcnn.groundstate.blocks.tensor import Tensor

EXACT = 1e-13  # the residual of a linear solve that is as good as rounding allows
_MEASURED = 1e-10  # one that is enough to measure with: an energy's error is far smaller still
_TAIL_GAIN = 1e3  # an error in an open term goes straight into the energy, over the tail's length
_TAIL_ROUNDS = 5  # of GMRES; tails have slow modes of their own


class Environments(NamedTuple):
    """Those on the left and on the right of each site, and the energy per site.

    That is the energy of the right isometries. `mismatch` is how far the left ones' lies above it.
    """

    left: list[Tensor]
    right: list[Tensor]
    energy: float
    mismatch: float = 0.0


def environments(
    state: UniformMPS | OpenMPS,
    mpo: BlockMPO,
    tolerance: float = _MEASURED,
    guess: Environments | None = None,
) -> Environments:
    sites = mpo.sites(len(state))
    mirrored = [site.mirrored for site in reversed(sites)]
    if isinstance(state, OpenMPS):
        *left, whole = open_side(state.left, sites)
        right = open_side([tensor.T for tensor in state.right[:0:-1]], mirrored)
        return Environments(left, right[::-1], float(whole.data[-1].real) / len(state))
    first, last = (guess.left[0], guess.right[-1]) if guess else (None, None)
    left, energy = _uniform_side(state, sites, mpo, tolerance, first)
    right, other = _uniform_side(state.mirrored, mirrored, mpo, tolerance, last)
    return Environments(left, right[::-1], other, energy - other)


def open_side(isometries: Sequence[Tensor], sites: Sequence[MPOSite]) -> list[Tensor]:
    """The environment on each bond, from an open end."""
    found = [boundary(isometries[0], sites[0])]
    for tensor, site in zip(isometries, sites, strict=False):
        found.append(grown(found[-1], tensor, site))
    return found


def boundary(tensor: Tensor, site: MPOSite) -> Tensor:
    """The environment on the left of a tensor, if no term has begun."""
    layout = layout_of(tensor.left, site.left, tensor.left)
    data = np.zeros(layout.size, tensor.data.dtype)
    data[layout.diagonals[-1 if site.before else 0]] = 1
    return Tensor(layout, data)


def grown(environment: Tensor, tensor: Tensor, site: MPOSite) -> Tensor:
    return tensor.project(site.acting(environment @ tensor))


def transferred(matrix: Tensor, bra: Tensor, ket: Tensor | None = None) -> Tensor:
    """Σ_s Aˢ† M Bˢ."""
    product = matrix @ (ket or bra)
    return bra.project(product.reshaped(bra.layout.matrix.left, matrix.layout.middle))


def transfer_map(isometries: Sequence[Tensor], layout: Layout) -> Map:
    return lambda data: reduce(transferred, isometries, Tensor(layout, data)).data


def summed_transfers(state: UniformMPS, source: Tensor, weights: Array, tolerance: float) -> Tensor:
    """The x with x − T(x) = source, both up to a multiple of the identity."""
    transfer, (diagonal,) = transfer_map(state.left, source.layout), source.layout.diagonals

    def equation(data: Array) -> Array:
        image = data - transfer(data)
        image[diagonal] += weights @ data[diagonal]  # removes the eigenvalue 1, and moves no other
        return image

    return source.with_data(solution(equation, source.data, tolerance))


def local_hamiltonian(left: Tensor, sites: Sequence[MPOSite], right: Tensor, like: Tensor) -> Map:
    """On the entries of a bond matrix, or of the centre tensor of one or two sites."""
    layout = like.layout

    def apply(data: Array) -> Array:
        product = left @ Tensor(layout, data)
        for site in sites:
            product = site.acting(product)
        return product.closed(right).data

    return apply


def _uniform_side(
    state: UniformMPS,
    sites: Sequence[MPOSite],
    mpo: BlockMPO,
    tolerance: float,
    guess: Tensor | None,
) -> tuple[list[Tensor], float]:
    tensors, count = state.left, len(state)
    density = state.bonds[0].gram(state.bonds[0])
    (diagonal,) = density.layout.diagonals
    weights = density.data[diagonal].real
    start = 0 if mpo.plain.has_tails else 1 - mpo.plain.reach
    first = boundary(tensors[start % count], sites[start % count])
    for site in range(start, 0):
        first = grown(first, tensors[site % count], sites[site % count])
    guess = guess if guess and guess.left == first.left else None
    if mpo.plain.has_tails:
        first = _with_tails(
            first, tensors, sites, weights, max(tolerance / _TAIL_GAIN, EXACT), guess
        )
    ended = first.layout.indices == sites[0].after
    first.data[ended] = guess.data[ended] if guess else 0

    found = [first]
    for tensor, w in zip(tensors, sites, strict=True):
        found.append(grown(found[-1], tensor, w))
    gained = density.with_data(found.pop().data[ended] - first.data[ended])
    energy = np.vdot(density.data, gained.data).real
    gained.data[diagonal] -= energy
    correction = summed_transfers(state, gained, weights, tolerance)
    carried = correction
    for environment, tensor, w in zip(found, tensors, sites, strict=True):
        environment.data[environment.layout.indices == w.after] += carried.data
        carried = transferred(carried, tensor)
    # What is left is a product of two errors: the solve's, and that of C C† as the fixed point.
    energy += np.vdot(density.data, gained.data + carried.data - correction.data).real
    return found, float(energy) / count


def _with_tails(
    empty: Tensor,
    tensors: Sequence[Tensor],
    sites: Sequence[MPOSite],
    weights: Array,
    tolerance: float,
    guess: Tensor | None,
) -> Tensor:
    """The inner channels where they reach back for ever: the solution of x = T(x) + source.

    The slowest exponentials would stall an iteration, and drown it in rounding. They act on
    multiples of the identity, where the equation is small enough to be solved outright.
    """
    layout, width = empty.layout, len(sites[0].left) - 2
    inner = (layout.indices > 0) & (layout.indices <= width)
    diagonals, neutral = layout.diagonals[1:-1], np.equal(layout.middle[1:-1], 0)
    traces, dressed = np.eye(width), np.zeros(width, bool)
    for site in reversed(sites):
        block, dim = site.tensor[1:-1, 1:-1], len(site.levels)
        trace = np.trace(block, axis1=2, axis2=3) / dim
        traceless = abs(block - np.multiply.outer(trace, np.eye(dim))).max((1, 2, 3), initial=0)
        # A dressed channel puts more than the identity on some site of the cell.
        traces, dressed = trace @ traces, (traceless > EXACT) | ((trace != 0) @ dressed)
    traces, dressed = traces[np.ix_(neutral, neutral)], dressed[neutral]
    summed = np.linalg.inv(np.eye(len(traces)) - traces)

    def around(data: Array) -> Array:
        environment = Tensor(layout, data)
        for tensor, site in zip(tensors, sites, strict=True):
            environment = grown(environment, tensor, site)
        return environment.data * inner

    def parted(vector: Array) -> tuple[Array, Array]:
        """The part of x with no mean, and its means, from x − x·traces."""
        means, rest = vector[diagonals] @ weights, vector.copy()
        rest[diagonals] -= means[:, None]
        return rest, means @ summed

    def equation(vector: Array) -> Array:
        rest, means = parted(vector)
        rest[diagonals] += (means * dressed)[:, None]
        image = vector - around(rest)
        image[diagonals] += ((means * dressed) @ traces)[:, None]
        return image

    vector = np.zeros_like(empty.data)
    if guess:
        vector = guess.data * inner
        vector[diagonals] -= (vector[diagonals] @ weights @ traces)[:, None]
    vector += solution(equation, around(empty.data) - equation(vector), tolerance, _TAIL_ROUNDS)
    rest, means = parted(vector)
    rest[diagonals] += means[:, None]
    return empty.with_data(empty.data + rest)
