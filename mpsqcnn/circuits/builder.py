"""Write a circuit level by level, with pooling and measurement-controlled corrections."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, choose, finite_array, whole_number
from mpsqcnn.circuits.circuit import MAX_QUBITS, Circuit
from mpsqcnn.circuits.gates import SWAP
from mpsqcnn.operators.sites import as_sites
from mpsqcnn.operators.spins import PAULI_NAMES, PAULIS, kron
from mpsqcnn.operators.strings import matrix_string
from mpsqcnn.operators.symmetry import Symmetry

_NAMED = {
    "H": np.array([[1, 1], [1, -1]]) / np.sqrt(2),
    "CZ": np.diag([1, 1, 1, -1]),
    "CNOT": np.eye(4)[[0, 1, 3, 2]],
    "SWAP": SWAP,
}
_OUTCOMES = [sign + letter for letter in "XYZ" for sign in "+-"]


class CircuitBuilder:
    """Writes a `Circuit` level by level, with pooling and measurement-controlled gates.

    - `qubits`: the number of qubits at the start.

    The methods address a qubit by its position among those that pooling has left, which `live`
    lists. Each returns the builder, so that calls chain, until `measure` returns the circuit. A
    unitary is a matrix, a string of Paulis, or one of "H", "CZ", "CNOT" and "SWAP".

    >>> builder = CircuitBuilder(3).layer("CZ").layer("CZ", first=1)
    >>> builder.correct("Z", 1, when={0: "-X"}).pool(3, keep=1).measure("X")
    <Circuit: 3 qubits, 3 gates, measures X>
    """

    def __init__(self, qubits: int) -> None:
        self._qubits = whole_number("qubits", qubits, 1, MAX_QUBITS)
        self.live = list(range(qubits))
        self._gates: list[tuple[list[int], Array]] = []
        self._measured: dict[int, str] = {}

    def gate(self, unitary: str | ArrayLike, *positions: int) -> Self:
        """Apply `unitary` to the qubits at `positions`: up to three, at any distance."""
        self._gates.append(([self._unmeasured(p) for p in positions], _matrix(unitary)))
        return self

    def layer(self, unitary: str | ArrayLike, first: int = 0, step: int | None = None) -> Self:
        """Apply the same gate to adjacent qubits all along the row.

        - `unitary`: the gate.
        - `first`: the position at which the first copy starts.
        - `step`: the distance from one copy to the next; by default the gate's width.
        """
        matrix = _matrix(unitary)
        width = max(1, len(matrix).bit_length() - 1)
        step = width if step is None else whole_number("step", step, 1, MAX_QUBITS)
        for left in range(
            whole_number("first", first, 0, MAX_QUBITS), len(self.live) - width + 1, step
        ):
            self.gate(matrix, *range(left, left + width))
        return self

    def correct(self, unitary: str | ArrayLike, *positions: int, when: Mapping[int, str]) -> Self:
        """Measure some qubits, and apply a gate to others if each gave a certain outcome.

        - `unitary`, `positions`: as for `gate`.
        - `when`: the outcome for each measured position, such as `{0: "-X"}` for X = −1.

        The measurement is deferred, which is exact because those qubits take no further gate.
        """
        controls, projectors = [], []
        for position, outcome in when.items():
            sign, letter = list(choose("outcome", outcome, _OUTCOMES))
            controls.append(self._measure(position, letter))
            projectors.append((np.eye(2) + int(sign + "1") * PAULIS[PAULI_NAMES.index(letter)]) / 2)
        matrix, met = _matrix(unitary), kron(projectors)
        controlled = np.kron(met, matrix) + np.kron(np.eye(len(met)) - met, np.eye(len(matrix)))
        self._gates.append((controls + [self._unmeasured(p) for p in positions], controlled))
        return self

    def pool(self, factor: int = 2, keep: int | None = None) -> Self:
        """Of every `factor` qubits keep one: number `keep`, by default the last."""
        whole_number("the pooling factor", factor, 1, len(self.live))
        keep = factor - 1 if keep is None else whole_number("keep", keep, 0, factor - 1)
        self.live = self.live[keep::factor]
        return self

    def measure(
        self,
        basis: str | None = None,
        symmetry: str | Symmetry | None = None,
        *,
        decoder: ArrayLike | None = None,
        labels: Sequence[str] | None = None,
        spin: float = 0.5,
    ) -> Circuit:
        """Measure the qubits that remain, and return the finished `Circuit`.

        - `basis`: X, Y or Z for each of them, or I to skip one. By default, Z on each.
        - `symmetry`, `decoder`, `labels`, `spin`: as for `Circuit`.
        """
        letters = "".join(("Z" * len(self.live) if basis is None else basis).upper().split())
        if len(letters) != len(self.live):
            raise InputError(f"{len(self.live)} qubits remain, but {basis!r} names {len(letters)}")
        readout = [self._measure(k, letter) for k, letter in enumerate(letters) if letter != "I"]
        return Circuit(
            self._qubits,
            self._gates,
            readout,
            letters.replace("I", ""),
            symmetry,
            decoder=decoder,
            labels=labels,
            spin=spin,
        )

    def _qubit(self, position: int) -> int:
        return self.live[whole_number("a qubit's position", position, 0, len(self.live) - 1)]

    def _unmeasured(self, position: int) -> int:
        if (qubit := self._qubit(position)) in self._measured:
            raise InputError(f"the qubit at position {position} was measured, and can take no gate")
        return qubit

    def _measure(self, position: int, letter: str) -> int:
        qubit = self._qubit(position)
        if self._measured.setdefault(qubit, letter) != letter:
            raise InputError(
                f"the qubit at position {position} was measured in {self._measured[qubit]}, "
                f"so it cannot be measured in {letter}"
            )
        return qubit


def _matrix(unitary: str | ArrayLike) -> Array:
    if not isinstance(unitary, str):
        return np.atleast_2d(finite_array("a gate", unitary))
    name = unitary.strip().upper()
    return (
        _NAMED[name] if name in _NAMED else kron(matrix_string(unitary, as_sites("spin-1/2"))[:4])
    )
