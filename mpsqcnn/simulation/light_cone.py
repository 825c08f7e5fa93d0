"""The part of a circuit that can reach its read-out, as real maps on Pauli coefficients.

In the Pauli basis a gate and its noise are one real matrix, a circuit has one layer instead of a
ket and a bra, and a discarded qubit is index 0.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import real_number
from mpsqcnn.operators.spins import PAULI_NAMES, PAULIS, adjoint_action, kron


@dataclass(frozen=True)
class DeviceNoise:
    """The errors of a device.

    After each gate, its qubits are replaced by the maximally mixed state with probability
    `depolarising`. Each measured bit is flipped with probability `readout`.
    """

    depolarising: float = 0.0
    readout: float = 0.0

    def __post_init__(self) -> None:
        real_number("the depolarising probability", self.depolarising, 0, 1)
        real_number("the read-out error", self.readout, 0, 1)


class Channel(NamedTuple):
    """A noisy gate: `matrix[outputs…, inputs…]`, with one axis of I, X, Y, Z for each qubit."""

    qubits: tuple[int, ...]
    matrix: Array


class LightCone(NamedTuple):
    """Channels on `width` adjacent sites, the first of which is the circuit's qubit `first`.

    `strings[k, j]` holds the four Pauli weights of observable k on read-out qubit j.
    """

    first: int
    width: int
    channels: tuple[Channel, ...]
    readout: tuple[int, ...]
    strings: Array


def causal_gates[Label](
    gates: Sequence[tuple[Sequence[int], Label]], readout: Iterable[int]
) -> list[tuple[Sequence[int], Label]]:
    """The (qubits, label) pairs that can influence the read-out, from the last to the first."""
    reached, kept = set(readout), []
    for gate in reversed(gates):
        if reached.intersection(gate[0]):
            reached.update(gate[0])
            kept.append(gate)
    return kept


def light_cone(
    gates: Iterable[tuple[tuple[int, ...], Array]],
    readout: Sequence[int],
    basis: str,
    every_parity: bool,
    noise: DeviceNoise,
) -> LightCone:
    """The observables are the product of all measured bits, or of each subset but the empty one."""
    matrices: dict[bytes, Array | None] = {}
    acting = []
    for qubits, unitary in gates:
        if (key := unitary.tobytes()) not in matrices:
            matrices[key] = _pauli_matrix(unitary, len(qubits), noise.depolarising)
        if (matrix := matrices[key]) is not None:
            acting.append((qubits, matrix))
    kept = causal_gates(acting, readout)
    reached = {*readout, *(qubit for qubits, _ in kept for qubit in qubits)}
    first = min(reached)
    channels = tuple(Channel(tuple(q - first for q in qubits), m) for qubits, m in reversed(kept))
    measured = (1 - 2 * noise.readout) * np.eye(4)[[PAULI_NAMES.index(letter) for letter in basis]]
    subsets = list(product((0, 1), repeat=len(basis)))[1:] if every_parity else [[1] * len(basis)]
    strings = np.where(np.array(subsets)[:, :, None], measured, np.eye(4)[0])
    shifted = tuple(qubit - first for qubit in readout)
    return LightCone(first, max(reached) - first + 1, channels, shifted, strings)


def _pauli_matrix(unitary: Array, qubits: int, depolarising: float) -> Array | None:
    """None if it does nothing, as most gates of a freshly grown network."""
    matrix = adjoint_action(unitary, _pauli_strings(qubits))
    matrix[1:] *= 1 - depolarising
    if abs(matrix - np.eye(len(matrix))).max() < 1e-15:
        return None
    return matrix.reshape((4, 4) * qubits)


@cache
def _pauli_strings(qubits: int) -> Array:
    return np.array([kron(factors) for factors in product(PAULIS, repeat=qubits)])
