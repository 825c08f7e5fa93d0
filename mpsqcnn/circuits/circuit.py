"""Circuits on a window of a chain."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, Unpack, overload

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
from mpsqcnn.simulation.embedding import qubits_per_site
from mpsqcnn.simulation.evaluation import METHODS, Output
from mpsqcnn.simulation.light_cone import DeviceNoise, LightCone, light_cone
from mpsqcnn.simulation.windows import Mixture, mixture_of
from mpsqcnn.states.mps import MPS

if TYPE_CHECKING:
    from mpsqcnn.simulation.evaluator import Evaluator

MAX_QUBITS = 10_000
MAX_BITS = 8
MAX_LABELS = 8
QUANTITIES = ("probabilities", "bitstrings", "expectation")
_KEPT_EVALUATORS = 4
_MAX_SAMPLED = 2**28  # bits, each of which takes a byte
_ROW_SUM = 1e-6  # how far from 1 a row of a decoder may sum, as after single precision


class Gate(NamedTuple):
    """One gate of a circuit.

    - `qubits`: the one to three qubits that it acts on.
    - `unitary`: its matrix, with the first of those qubits as the most significant bit.
    """

    qubits: tuple[int, ...]
    unitary: Array


class EvaluationOptions(TypedDict, total=False):
    """The keyword arguments of `Circuit.evaluate`."""

    start: int | None
    average_symmetry: bool
    average_offsets: bool
    noise: DeviceNoise | None
    method: str
    tolerance: float
    memory: float


class Circuit:
    """A quantum circuit on adjacent sites of a chain: gates, and then a measurement.

    - `qubits`: their number.
    - `gates`: (qubits, unitary) for each gate, in the order in which they act.
    - `readout`: the qubits that are measured. Bit 0 stands for the eigenvalue +1.
    - `basis`: X, Y or Z for each of those; by default Z.
    - `symmetry`: a name or a `Symmetry`. The output is averaged over the state's images under it.
    - `decoder`: weights of shape (2**len(readout), labels), which share each bitstring out among
      the labels, with `readout[0]` as the most significant bit. Without one, each bitstring is a
      label.
    - `labels`: the name of each outcome.
    - `spin`: ½, or 1 for a spin-1 chain. Its site k is then the triplet of qubits 2k and 2k + 1, so
      the circuit covers `sites` = `qubits` / 2 sites, and `symmetry` is one of spins 1.

    `CircuitBuilder` writes circuits with pooling and measurement-controlled gates.
    """

    def __init__(
        self,
        qubits: int,
        gates: Iterable[tuple[Sequence[int], ArrayLike]],
        readout: Sequence[int],
        basis: str | None = None,
        symmetry: str | Symmetry | None = None,
        *,
        decoder: ArrayLike | None = None,
        labels: Sequence[str] | None = None,
        spin: float = 0.5,
    ) -> None:
        self.qubits = whole_number("qubits", qubits, 1, MAX_QUBITS)
        per_site = qubits_per_site(spin, self.qubits)
        self.spin, self.sites = (0.5, 1)[per_site - 1], self.qubits // per_site
        checked: dict[bytes, Array] = {}
        self._gates = [self._gate(number, *gate, checked) for number, gate in enumerate(gates)]
        self.readout = self._distinct("the read-out", readout)
        self.basis = "".join(("Z" * len(self.readout) if basis is None else basis).upper().split())
        if len(self.basis) != len(self.readout) or set(self.basis) - set("XYZ"):
            raise InputError(
                f"the basis must give X, Y or Z for each of {len(self.readout)} measured qubits, "
                f"got {basis!r}"
            )
        self.symmetry = None if symmetry is None else as_symmetry(symmetry, per_site + 1)
        self._decoder = None if decoder is None else _checked_decoder(decoder, self._bits())
        self._labels = None if labels is None else _checked_labels(labels, self.decoder.shape[1])
        self._evaluators: dict[tuple[str, DeviceNoise], Evaluator] = {}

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
    def decoder(self) -> Array:
        """(bitstring, label): the weights of each bitstring, which sum to 1."""
        return frozen(np.eye(2 ** self._bits()) if self._decoder is None else self._decoder)

    @property
    def labels(self) -> tuple[str, ...]:
        """The name of each outcome, in the order of `probabilities`.

        By default they are the bitstrings, or the numbers of a decoder's columns.
        """
        if self._labels is not None:
            return self._labels
        if self._decoder is not None:
            return tuple(map(str, range(self._decoder.shape[1])))
        return tuple(map("".join, product("01", repeat=self._bits())))

    def _bits(self) -> int:
        return whole_number("the number of bits in an outcome", len(self.readout), 1, MAX_BITS)

    def probabilities(self, state: MPS, **options: Unpack[EvaluationOptions]) -> Array:
        """The probability of each label on `state`. The `options` are those of `evaluate`."""
        return self.evaluate(state, "probabilities", **options).value

    def bitstring_probabilities(self, state: MPS, **options: Unpack[EvaluationOptions]) -> Array:
        """The probability of each bitstring on `state`, with the `options` of `evaluate`."""
        return self.evaluate(state, "bitstrings", **options).value

    def expectation(self, state: MPS, **options: Unpack[EvaluationOptions]) -> float:
        """The mean product of the measured signs on `state`, with the `options` of `evaluate`."""
        return self.evaluate(state, "expectation", **options).value

    def vote(
        self, state: MPS, shots: int, seed: int = 0, **options: Unpack[EvaluationOptions]
    ) -> Vote:
        """Simulate an experiment, and take the label that gathers the most weight.

        - `state`, `options`: as for `evaluate`.
        - `shots`: the number of measurements.
        - `seed`: of their random outcomes.

        Returns a `Vote`.
        """
        distribution = self.bitstring_probabilities(state, **options)
        return majority_vote(distribution, self.decoder, self.labels, shots, seed)

    @overload
    def evaluate(
        self,
        state: MPS,
        quantity: Literal["probabilities", "bitstrings"] = "probabilities",
        **options: Unpack[EvaluationOptions],
    ) -> Output[Array]: ...
    @overload
    def evaluate(
        self, state: MPS, quantity: Literal["expectation"], **options: Unpack[EvaluationOptions]
    ) -> Output[float]: ...
    @overload
    def evaluate(
        self, state: MPS, quantity: str, **options: Unpack[EvaluationOptions]
    ) -> Output[float | Array]: ...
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
    ) -> Output[float | Array]:
        """Run the circuit on a state.

        Only the gates and sites that can reach the read-out are simulated. The rest of the chain
        enters exactly, through the two bonds at their ends.

        - `state`: infinite, or an open chain.
        - `quantity`: "probabilities" of the labels, those of the "bitstrings", or the "expectation"
          of the product of the measured signs.
        - `start`: the site of qubit 0. By default it is 0, or on an open chain so that the circuit
          is centred.
        - `average_symmetry`: whether to average over the state's images under `symmetry`.
        - `average_offsets`: whether to average over the positions in an infinite chain's unit cell.
        - `noise`: a `DeviceNoise`.
        - `method`: "dense", "exact", "evolution" (the observable as a truncated MPO), "mps" (the
          gates on a truncated MPS), or "auto" for the cheapest.
        - `tolerance`: the estimated error that truncation may cause.
        - `memory`: in GB. A job that cannot meet the tolerance within it is refused.

        Returns an `Output`, with the value and an estimate of its error.
        """
        from mpsqcnn.simulation.evaluator import Evaluator  # Numba is slow to import

        quantity = choose("quantity", quantity, QUANTITIES)
        if quantity == "probabilities" and self._decoder is None:
            quantity = "bitstrings"
        limits, noise = _checked_limits(tolerance, memory), _checked_noise(noise)
        if (quantity, noise) not in self._evaluators:
            if len(self._evaluators) == _KEPT_EVALUATORS:
                del self._evaluators[next(iter(self._evaluators))]
            self._evaluators[quantity, noise] = Evaluator(self._cone(quantity, noise))
        evaluator = self._evaluators[quantity, noise]
        mixture = self._mixture(state, evaluator.cone, start, average_symmetry, average_offsets)
        found = evaluator.output(mixture, choose("method", method, METHODS), *limits)
        if quantity == "expectation":
            return Output(float(found.value[0]), found.error, found.method, found.bond)
        probabilities = np.clip(found.value, 0, None)
        return Output(probabilities / probabilities.sum(), found.error, found.method, found.bond)

    def sample(
        self,
        state: MPS,
        shots: int,
        seed: int = 0,
        *,
        start: int | None = None,
        average_symmetry: bool = True,
        average_offsets: bool = True,
        noise: DeviceNoise | None = None,
        tolerance: float = 1e-4,
        memory: float = 4.0,
    ) -> Array:
        """Run the whole circuit on a state, and draw measurements of all its qubits.

        The read-out's qubits are measured in their basis, and the others in Z. Each shot draws its
        own offset and image of the state.

        - `shots`: the number of measurements.
        - `seed`: of their random outcomes.
        - `noise`: a `DeviceNoise` without depolarising. Its read-out error applies to every bit.
        - `tolerance`: the estimated error that truncation may cause in the chance of any event.
        - `state`, `start`, `average_symmetry`, `average_offsets`, `memory`: as for `evaluate`.

        Returns the bits, with shape (shots, qubits).
        """
        from mpsqcnn.simulation.gated_state import gated_state, sampled_bits
        from mpsqcnn.simulation.routes import MAX_WORK

        shots = whole_number("shots", shots, 1, _MAX_SAMPLED // self.qubits)
        rng = np.random.default_rng(whole_number("seed", seed, 0, 2**63))
        limits, noise = _checked_limits(tolerance, memory), _checked_noise(noise)
        letters = dict(zip(self.readout, self.basis, strict=True))
        basis = "".join(letters.get(qubit, "Z") for qubit in range(self.qubits))
        cone = light_cone(self.gates, range(self.qubits), basis, False, noise)
        windows = self._mixture(state, cone, start, average_symmetry, average_offsets).on_qubits()
        chosen = rng.integers(len(windows), size=shots)
        bits = np.empty((shots, self.qubits), np.uint8)
        for number, count in zip(*np.unique(chosen, return_counts=True), strict=True):
            after = gated_state(cone, windows[number], *limits, MAX_WORK).window
            bits[chosen == number] = sampled_bits(cone, after, count, noise.readout, rng)
        return bits

    def _mixture(
        self, state: MPS, cone: LightCone, start: int | None, images: bool, offsets: bool
    ) -> Mixture:
        return mixture_of(
            state,
            self.qubits,
            self.spin,
            self.symmetry if flag("average_symmetry", images) else None,
            start,
            flag("average_offsets", offsets),
            range(cone.first, cone.first + cone.width),
        )

    def _cone(self, quantity: str, noise: DeviceNoise) -> LightCone:
        if every_parity := quantity != "expectation":
            self._bits()
        return light_cone(
            self.gates,
            self.readout,
            self.basis,
            every_parity,
            noise,
            decoder=self._decoder if quantity == "probabilities" else None,
            per_site=self.qubits // self.sites,
        )

    def save(self, path: PathLike) -> None:
        """Write the circuit to `path`, a versioned .npz file that `load_circuit` reads."""
        distinct = {gate.unitary.tobytes(): gate.unitary for gate in self.gates}
        number = {key: k for k, key in enumerate(distinct)}
        header = {
            "qubits": self.qubits,
            "gates": [[gate.qubits, number[gate.unitary.tobytes()]] for gate in self.gates],
            "unitaries": len(distinct),
            "readout": self.readout,
            "basis": self.basis,
            "symmetry": self.symmetry and self.symmetry.to_record(),
            "labels": self._labels,
            "spin": self.spin,
        }
        arrays = archive.numbered("unitary", distinct.values())
        if self._decoder is not None:
            arrays["decoder"] = self._decoder
        archive.write(path, "circuit", header, arrays)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_evaluators": {}}

    def __repr__(self) -> str:
        return f"<Circuit: {self.qubits} qubits, {len(self.gates)} gates, measures {self.basis}>"


def _checked_limits(tolerance: float, memory: float) -> tuple[float, float]:
    """The tolerance, and the memory in bytes."""
    gigabytes = real_number("memory", memory, 1e-3, 1e4)
    return real_number("tolerance", tolerance, 1e-12, 1), gigabytes * 2**30


def _checked_noise(noise: DeviceNoise | None) -> DeviceNoise:
    if noise is not None and not isinstance(noise, DeviceNoise):
        raise InputError(f"noise must be a DeviceNoise, got {noise!r}")
    return noise or DeviceNoise()


def _checked_decoder(given: ArrayLike, bits: int) -> Array | None:
    """None for the identity, which decodes nothing."""
    decoder = finite_array("the decoder", given)
    if np.array_equal(decoder, np.eye(2**bits)):
        return None
    if decoder.ndim != 2 or len(decoder) != 2**bits or not 2 <= decoder.shape[1] <= MAX_LABELS:
        raise InputError(
            f"the decoder needs a row for each of {2**bits} bitstrings and a column for each of "
            f"2 to {MAX_LABELS} labels, got shape {decoder.shape}"
        )
    if decoder.imag.any() or (decoder.real < 0).any():
        raise InputError("the decoder's weights must be real and not negative")
    sums = decoder.real.sum(axis=1)
    if abs(sums[worst := int(abs(sums - 1).argmax())] - 1) > _ROW_SUM:
        raise InputError(
            f"each row of the decoder must sum to 1, but that of {worst:0{bits}b} sums to "
            f"{sums[worst]:.7g}"
        )
    return frozen(decoder.real)


def _checked_labels(given: Sequence[str], count: int) -> tuple[str, ...]:
    labels = tuple(map(str, given)) if np.iterable(given) and not isinstance(given, str) else ()
    if len(labels) != count or len(set(labels)) != count:
        raise InputError(f"{count} outcomes need {count} different labels, got {given!r}")
    return labels
