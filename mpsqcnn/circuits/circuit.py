"""Circuits on a window of a chain."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mpsqcnn._support import archive
from mpsqcnn._support.arrays import Array, frozen, is_unitary
from mpsqcnn._support.errors import (
    InputError,
    choose,
    finite_array,
    flag,
    real_number,
    whole_number,
)
from mpsqcnn._support.files import PathLike
from mpsqcnn.circuits.shots import Vote, majority_vote
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.simulation.evaluation import METHODS, Output, probabilities_from_parities, windows
from mpsqcnn.simulation.light_cone import DeviceNoise, light_cone
from mpsqcnn.states.mps import MPS

if TYPE_CHECKING:
    from mpsqcnn.simulation.routes import Router

MAX_QUBITS = 10_000
MAX_BITS = 8
_KEPT_ROUTERS = 4


class Gate(NamedTuple):
    """A unitary on one to three qubits, the first of them as the most significant bit."""

    qubits: tuple[int, ...]
    unitary: Array


class Circuit:
    """Gates on `qubits` adjacent sites of a chain, and then a measurement of some of them.

    `readout` lists the measured qubits and `basis` their Pauli matrices, Z by default. Bit 0
    stands for the eigenvalue +1. If the circuit has a `symmetry`, its output is averaged over the
    state's images under it. `CircuitBuilder` adds pooling and measurement-controlled gates.
    """

    def __init__(
        self,
        qubits: int,
        gates: Iterable[tuple[Sequence[int], ArrayLike]],
        readout: Sequence[int],
        basis: str | None = None,
        symmetry: str | Symmetry | None = None,
    ) -> None:
        self.qubits = whole_number("qubits", qubits, 1, MAX_QUBITS)
        checked: dict[bytes, Array] = {}
        self._gates = [self._gate(number, *gate, checked) for number, gate in enumerate(gates)]
        self.readout = self._distinct("the read-out", readout)
        self.basis = "".join(("Z" * len(self.readout) if basis is None else basis).upper().split())
        if len(self.basis) != len(self.readout) or set(self.basis) - set("XYZ"):
            raise InputError(
                f"the basis must give X, Y or Z for each of {len(self.readout)} measured qubits, "
                f"got {basis!r}"
            )
        self.symmetry = None if symmetry is None else as_symmetry(symmetry)
        self._routers: dict[tuple[bool, DeviceNoise], Router] = {}

    def _distinct(self, what: str, qubits: Sequence[int]) -> tuple[int, ...]:
        listed = np.ravel(qubits).tolist()
        found = tuple(whole_number(f"a qubit of {what}", q, 0, self.qubits - 1) for q in listed)
        if not found or len(set(found)) < len(found):
            raise InputError(f"{what} must list different qubits, got {list(found)}")
        return found

    def _gate(
        self, number: int, qubits: Sequence[int], unitary: ArrayLike, checked: dict[bytes, Array]
    ) -> Gate:
        acting, matrix = (
            self._distinct(f"gate {number}", qubits),
            finite_array(f"gate {number}", unitary),
        )
        if len(acting) > 3 or matrix.shape != (2 ** len(acting),) * 2:
            raise InputError(
                f"gate {number} must act on 1 to 3 qubits with a matrix of 2, 4 or 8 rows, "
                f"got {len(acting)} qubits and shape {matrix.shape}"
            )
        if (key := matrix.tobytes()) not in checked:
            if not is_unitary(matrix):
                raise InputError(f"gate {number} is not unitary")
            checked[key] = frozen(matrix)
        return Gate(acting, checked[key])

    @property
    def gates(self) -> list[Gate]:
        """(qubits, unitary) for each gate, in the order in which they act."""
        return list(self._gates)

    @property
    def labels(self) -> tuple[str, ...]:
        """The name of each outcome, in the order of `probabilities`."""
        return tuple(map("".join, product("01", repeat=self._bits())))

    def _bits(self) -> int:
        return whole_number("the number of bits in an outcome", len(self.readout), 1, MAX_BITS)

    def probabilities(self, state: MPS, **options: Any) -> Array:
        """The probability of each bit string. The options are those of `evaluate`."""
        return self.evaluate(state, "probabilities", **options).value

    def expectation(self, state: MPS, **options: Any) -> float:
        """The mean product of the measured signs. The options are those of `evaluate`."""
        return self.evaluate(state, "expectation", **options).value

    def vote(self, state: MPS, shots: int, seed: int = 0, **options: Any) -> Vote:
        """Measure `shots` times, and take the most frequent outcome."""
        return majority_vote(self.probabilities(state, **options), self.labels, shots, seed)

    def evaluate(
        self,
        state: MPS,
        quantity: str = "probabilities",
        *,
        start: int | None = None,
        average_symmetry: bool = True,
        average_offsets: bool = True,
        noise: DeviceNoise | None = None,
        method: str = "auto",
        tolerance: float = 1e-9,
        memory: float = 4.0,
    ) -> Output:
        """The "probabilities" or the "expectation", with an error estimate.

        Only the light cone is simulated; the rest of the chain enters exactly, through its two
        boundary bonds. Qubit 0 sits on site `start`, by default so that the circuit is in the
        middle of a finite chain. On an infinite one, the output is averaged over the offsets in
        the unit cell.

        `method` is "dense", "exact", "evolution" (the observable as a truncated MPO), or "auto"
        for the cheapest mixture. A job that cannot meet `tolerance` in `memory` GB is refused.
        """
        from mpsqcnn.simulation.routes import Router  # quimb takes a second to import

        every_parity = (
            choose("quantity", quantity, ("probabilities", "expectation")) != "expectation"
        )
        if every_parity:
            self._bits()
        limits = (
            real_number("tolerance", tolerance, 1e-12, 1),
            real_number("memory", memory, 1e-3, 1e4),
        )
        if not isinstance(noise := DeviceNoise() if noise is None else noise, DeviceNoise):
            raise InputError(f"noise must be a DeviceNoise, got {noise!r}")
        if (every_parity, noise) not in self._routers:
            if len(self._routers) == _KEPT_ROUTERS:
                del self._routers[next(iter(self._routers))]
            cone = light_cone(self.gates, self.readout, self.basis, every_parity, noise)
            self._routers[every_parity, noise] = Router(cone)
        router = self._routers[every_parity, noise]
        symmetry = self.symmetry if flag("average_symmetry", average_symmetry) else None
        chosen = windows(
            state,
            self.qubits,
            router.cone,
            start,
            symmetry,
            flag("average_offsets", average_offsets),
        )
        found = router.values(
            chosen, choose("method", method, METHODS), limits[0], limits[1] * 2**30
        )
        value = (
            probabilities_from_parities(found.values) if every_parity else float(found.values[0])
        )
        return Output(value, float(found.errors.mean()), found.method, found.bond)

    def save(self, path: PathLike) -> None:
        """Write a versioned .npz file of plain arrays, which `load_circuit` reads."""
        distinct = {gate.unitary.tobytes(): gate.unitary for gate in self.gates}
        number = {key: k for k, key in enumerate(distinct)}
        header = {
            "qubits": self.qubits,
            "gates": [[gate.qubits, number[gate.unitary.tobytes()]] for gate in self.gates],
            "unitaries": len(distinct),
            "readout": self.readout,
            "basis": self.basis,
            "symmetry": self.symmetry and self.symmetry.to_record(),
        }
        archive.write(path, "circuit", header, archive.numbered("unitary", distinct.values()))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_routers": {}}

    def __repr__(self) -> str:
        return f"<Circuit: {self.qubits} qubits, {len(self.gates)} gates, measures {self.basis}>"
