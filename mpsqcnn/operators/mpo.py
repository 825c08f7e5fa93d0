"""A sum of local terms as a matrix product operator (MPO)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import lcm
from typing import Self

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import LimitError
from mpsqcnn.operators.sites import Sites, along
from mpsqcnn.operators.spins import basis_weights, from_weights

MAX_CHANNELS = 256
MAX_ROWS = 8192  # channels times dim²: the two-site update squares it


@dataclass(frozen=True, eq=False)
class MPO:
    """One (left, operator, right) tensor of weights in `hermitian_basis` for each site of a cell.

    On each bond, channel 0 carries the identity before a term, the last channel the identity after
    it, and the inner ones the terms that cross. With real weights the operator is Hermitian.

    - `span`: no term covers more sites, tails apart.
    - `has_tails`: some terms go on to any distance.
    - `finite`: the cell is a whole open chain.
    - `error`: the share of the tails' total weight that fitting them got wrong.
    - `parts`: for a `total`, which summand each inner channel of each bond comes from.
    """

    weights: tuple[Array, ...]
    sites: Sites
    span: int
    has_tails: bool = False
    finite: bool = False
    error: float = 0.0
    parts: tuple[Array, ...] | None = None

    @property
    def cell(self) -> int:
        return len(self.weights)

    @property
    def channels(self) -> int:
        return max(map(len, self.weights))

    def parts_on(self, bond: int) -> Array:
        if self.parts is None:
            return np.zeros(len(self.weights[bond % self.cell]) - 2, int)
        return self.parts[bond % self.cell]

    def matrices(self) -> tuple[Array, ...]:
        """One (left, right, out, in) tensor for each site of the cell."""
        return tuple(from_weights(tensor.swapaxes(1, 2)) for tensor in self.weights)

    def shifted(self, sites: int) -> Self:
        """The same operator, with site `sites` as its site 0."""
        if self.finite or not sites % self.cell:
            return self
        weights = tuple(self.weights[(sites + k) % self.cell] for k in range(self.cell))
        return replace(
            self, weights=weights, sites=along(self.sites, sites, len(self.sites)), parts=None
        )

    def opened(self, length: int) -> Self:
        """The terms that fit on an open chain."""
        weights = [self.weights[site % self.cell] for site in range(length)]
        weights[0] = weights[0][[0, -1]]
        weights[-1] = weights[-1][:, :, [0, -1]]
        return replace(self, weights=tuple(weights), finite=True, parts=None)

    def real_part(self) -> Self:
        """The Hermitian part, (O + O†)/2."""
        if not any(tensor.imag.any() for tensor in self.weights):
            return replace(self, weights=tuple(tensor.real for tensor in self.weights))
        doubled = []
        for tensor in self.weights:
            # Each inner channel becomes two, for the real and the imaginary part of its operator.
            whole = np.concatenate([tensor.real, tensor.imag], axis=2)
            whole = np.concatenate([whole, np.concatenate([-tensor.imag, tensor.real], axis=2)])
            rows, columns = (_doubled_channels(size) for size in tensor.shape[::2])
            doubled.append(whole[rows][:, :, columns])
        return replace(self, weights=tuple(doubled), parts=None)

    def times(self, factor: complex) -> Self:
        weights = [tensor.astype(np.result_type(tensor, factor)) for tensor in self.weights]
        for tensor in weights:
            tensor[:-1, :, -1] *= factor
        return replace(self, weights=tuple(weights))

    def checked(self) -> Self:
        """Itself, if it is within the limits."""
        require_channels(self.channels, max(site.dim for site in self.sites))
        return self


def channel_limit(dim: int) -> int:
    return min(MAX_CHANNELS, MAX_ROWS // dim**2)


def require_channels(channels: int, dim: int, slack: int = 1) -> None:
    """`slack` allows for an MPO that has yet to be compressed."""
    limit = channel_limit(dim)
    if channels > slack * limit:
        raise LimitError(
            f"the Hamiltonian's MPO has a bond of {channels} or more; the limit is {limit}"
        )


def blank_tensor(left: int, dim: int, right: int, dtype: type = complex) -> Array:
    """A tensor with so many inner channels on each side, and no terms."""
    tensor: Array = np.zeros((left + 2, dim**2, right + 2), dtype)
    tensor[0, 0, 0] = tensor[-1, 0, -1] = 1
    return tensor


def field_mpo(diagonals: Sequence[Array], sites: Sites) -> MPO:
    """Σ_i diag(d_i), with diagonals that repeat."""
    weights = [blank_tensor(0, len(diagonal), 0, float) for diagonal in diagonals]
    for tensor, diagonal in zip(weights, diagonals, strict=True):
        tensor[0, :, -1] = basis_weights(np.diag(diagonal)).real
    return MPO(tuple(weights), sites, 1)


def total(parts: Sequence[MPO]) -> MPO:
    """The sum, with the inner channels of all parts side by side."""
    first, weights, labels = parts[0], [], []
    for site in range(lcm(*(part.cell for part in parts))):
        tensors = [part.weights[site % part.cell] for part in parts]
        rows, columns = (np.cumsum([1, *(t.shape[axis] - 2 for t in tensors)]) for axis in (0, 2))
        dim = first.sites[site % len(first.sites)].dim
        whole = blank_tensor(rows[-1] - 1, dim, columns[-1] - 1, np.result_type(*tensors).type)
        for k, tensor in enumerate(tensors):
            left, right = slice(*rows[k : k + 2]), slice(*columns[k : k + 2])
            whole[left, :, right] = tensor[1:-1, :, 1:-1]
            whole[0, :, right], whole[left, :, -1] = tensor[0, :, 1:-1], tensor[1:-1, :, -1]
            whole[0, :, -1] += tensor[0, :, -1]
        weights.append(whole)
        labels.append(
            np.concatenate([k + len(parts) * p.parts_on(site) for k, p in enumerate(parts)])
        )
    return MPO(
        tuple(weights),
        first.sites,
        max(part.span for part in parts),
        any(part.has_tails for part in parts),
        first.finite,
        max(part.error for part in parts),
        tuple(np.unique(label, return_inverse=True)[1] for label in labels),
    )


def _doubled_channels(size: int) -> list[int]:
    return [*range(size - 1), *range(size + 1, 2 * size - 1), size - 1]
