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
from mpsqcnn.simulation.readout import Readout, label_probabilities, product_of_signs


@dataclass(frozen=True)
class DeviceNoise:
    """The errors of a quantum device, for the `noise` argument of a circuit's methods.

    - `depolarising`: the probability that, after a gate, its qubits are replaced by the maximally
      mixed state.
    - `readout`: the probability that a measured bit is flipped.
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

    Qubit `measured[j]` gives bit j, in the Pauli matrix of index `paulis[j]`.
    `unitaries` holds each channel's gate, unless noise makes the channels more than gates.
    """

    first: int
    width: int
    channels: tuple[Channel, ...]
    unitaries: tuple[Array, ...] | None
    measured: tuple[int, ...]
    paulis: tuple[int, ...]
    readout: Readout

    def projector(self, bit: int) -> Array:
        """(2, 4): the Pauli weights of the identity, and of this bit's sign."""
        return np.eye(4)[[0, self.paulis[bit]]]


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
    *,
    decoder: Array | None = None,
    per_site: int = 1,
) -> LightCone:
    """The cone, widened to whole sites of `per_site` qubits.

    With `every_parity`, its outputs are the probabilities of the bitstrings, or of the labels of a
    `decoder`. Without, the only output is the mean product of the measured signs.
    """
    matrices: dict[bytes, Array | None] = {}
    acting = []
    for qubits, unitary in gates:
        if (key := unitary.tobytes()) not in matrices:
            matrices[key] = _pauli_matrix(unitary, len(qubits), noise.depolarising)
        if (matrix := matrices[key]) is not None:
            acting.append((qubits, (matrix, unitary)))
    kept = causal_gates(acting, readout)[::-1]
    reached = {*readout, *(qubit for qubits, _ in kept for qubit in qubits)}
    first, end = min(reached) // per_site * per_site, (max(reached) // per_site + 1) * per_site
    channels = tuple(Channel(tuple(q - first for q in qubits), m) for qubits, (m, _) in kept)
    unitaries = None if noise.depolarising else tuple(unitary for _, (_, unitary) in kept)
    asked = product_of_signs(len(basis), noise.readout)
    if every_parity:
        decoder = np.eye(2 ** len(basis)) if decoder is None else decoder
        asked = label_probabilities(decoder, noise.readout)
    measured = tuple(qubit - first for qubit in readout)
    paulis = tuple(map(PAULI_NAMES.index, basis))
    return LightCone(first, end - first, channels, unitaries, measured, paulis, asked)


def _pauli_matrix(unitary: Array, qubits: int, depolarising: float) -> Array | None:
    """None if it does nothing, as most gates of a freshly grown network."""
    matrix = adjoint_action(unitary, pauli_strings(qubits))
    matrix[1:] *= 1 - depolarising
    if abs(matrix - np.eye(len(matrix))).max() < 1e-15:
        return None
    return matrix.reshape((4, 4) * qubits)


@cache
def pauli_strings(qubits: int) -> Array:
    """The matrix of each string on this many qubits, in the order of a channel's indices."""
    return np.array([kron(factors) for factors in product(PAULIS, repeat=qubits)])
