"""The windows of a state that a circuit's output is averaged over."""

from collections.abc import Sequence
from math import lcm
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.spins import kron
from mpsqcnn.operators.symmetry import Element, Symmetry
from mpsqcnn.simulation.embedding import TRIPLET, as_qubits, qubits_per_site
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_state, window_density_matrix


class Mixture(NamedTuple):
    """A window from each of the `starts`, and its image under each of the `elements`.

    The windows are Λ·B … B on the chain's own sites. The `distinct` ones repeat along the starts,
    and so do the elements, after `period` sites.
    """

    distinct: list[list[Array]]
    starts: range
    elements: Sequence[Element]
    period: int

    @property
    def size(self) -> int:
        return len(self.starts) * (1 + len(self.elements))

    def on_qubits(self) -> list[list[Array]]:
        """Every member, with one tensor for each qubit."""
        found = []
        for offset, site in enumerate(self.starts):
            found.append(window := self.distinct[offset % len(self.distinct)])
            for element in self.elements:
                found.append([element.on_tensor(t, site + k) for k, t in enumerate(window)])
        return [as_qubits(window) for window in found]

    def density_matrix(self) -> Array:
        """The mean, on qubits. Images and the embedding come last, where χ no longer counts."""
        matrices = [window_density_matrix(window) for window in self.distinct]
        sites, total = len(self.distinct[0]), np.zeros(matrices[0].shape, complex)
        for first, site in enumerate(self.starts[: self.period]):
            alike = range(first, len(self.starts), self.period)
            rho = np.sum([matrices[offset % len(matrices)] for offset in alike], axis=0)
            total += rho
            for element in self.elements:
                factors = [element.at(site + k) for k in range(sites)]
                total += _conjugated(rho.conj() if element.antiunitary else rho, factors)
        if self.distinct[0][0].shape[1] == 3:
            total = _conjugated(total, [TRIPLET] * sites)
        return total / self.size


def _conjugated(rho: Array, factors: Sequence[Array]) -> Array:
    """U ρ U† for Hermitian ρ and a product U, which is applied as two halves and never formed."""
    middle = len(factors) // 2
    left, right = kron(factors[:middle]), kron(factors[middle:])

    def applied(matrix: Array) -> Array:
        partly = (left @ matrix.reshape(left.shape[1], -1)).reshape(len(left), right.shape[1], -1)
        return (right @ partly).reshape(len(left) * len(right), -1)

    return applied(dagger(applied(rho)))


def mixture_of(
    state: MPS,
    qubits: int,
    spin: float,
    symmetry: Symmetry | None,
    start: int | None = None,
    average_offsets: bool = True,
    part: range | None = None,
) -> Mixture:
    """The state under a circuit, for each offset in the unit cell and each image under `symmetry`.

    It covers all the `qubits`, or those in `part`, which must be whole sites. `start` counts sites.
    """
    per_site, part = qubits_per_site(spin, qubits), part or range(qubits)
    dims = sorted({tensor.shape[1] for tensor in checked_state(state).tensors})
    if dims != [per_site + 1]:
        raise InputError(
            f"this circuit acts on {'qubits' if per_site == 1 else 'spins 1'}, but the state's "
            f"sites have dimension {' and '.join(map(str, dims))}"
            + ": make the circuit with spin=1"
            * (dims == [3])
        )
    first = state.locate(qubits // per_site, start) + part.start // per_site
    elements, period = (symmetry.elements[1:], symmetry.period) if symmetry else ((), 1)
    cell = offsets = 1
    if average_offsets and isinstance(state, InfiniteMPS):
        cell, offsets = state.cell, lcm(state.cell, period)
    distinct = [state.window(len(part) // per_site, first + k) for k in range(cell)]
    return Mixture(distinct, range(first, first + offsets), elements, period)
