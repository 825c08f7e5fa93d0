"""A network's distribution of bit strings on many samples, and each sample's gradient."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import whole_number
from mpsqcnn.simulation.readout import distribution_matrix
from mpsqcnn.training import lanes
from mpsqcnn.training.labelled_windows import LabelledWindows
from mpsqcnn.training.lanes import LANES
from mpsqcnn.training.losses import Loss
from mpsqcnn.training.noise import Noise
from mpsqcnn.training.pauli_basis import ROTATIONS, exponentials, transfer_matrices
from mpsqcnn.training.program import Program
from mpsqcnn.training.sample_network import (
    GATE,
    NO_NOISE,
    Ansatz,
    addresses,
    fixed_point_program,
    window_program,
)
from mpsqcnn.training.samples import Ensemble, Samples

MAX_NOISY_QUBITS = 32
_CHUNK = 8 * LANES  # samples whose noise gates are made together


class Batch(Protocol):
    @property
    def label(self) -> Array: ...


class Gradients(NamedTuple):
    """For each sample: its loss, whether its true label leads, and the loss's derivatives.

    Those by the gates, (samples, rows·15), are with respect to δ in U ← exp(−i δ·P / 2) U.
    """

    losses: Array
    right: Array
    by_gates: Array
    by_scores: Array


class Simulator[Drawn: Batch](ABC):
    """Runs one ansatz on one kind of samples, `LANES` of them at a time."""

    def __init__(
        self, ansatz: Ansatz, noise: Noise, programs: Iterable[Program], dtype: DTypeLike
    ) -> None:
        self.ansatz, self.noise, self.dtype = ansatz, noise, dtype
        self._arena = arena = lanes.new_arena(max(p.elements for p in programs), dtype)
        at = addresses(ansatz, noise)

        def matrices(start: int, end: int) -> Array:
            return arena[start:end].reshape(-1, GATE, LANES)[:, :256]

        self._gates = matrices(at.gates, at.gradients)
        self._gradients = matrices(at.gradients, at.noise)
        self._noise = matrices(at.noise, at.output)
        self._output = arena[at.output : at.output_gradient]
        self._output_gradient = arena[at.output_gradient : at.state]
        self._state = arena[at.state :]
        self._rows = np.array([slot.row for slot in ansatz.layout.slots])
        self._rotations = ROTATIONS.reshape(240, 16).astype(dtype)
        bits, flip = len(ansatz.readout), ansatz.device.readout
        self._to_distribution = distribution_matrix(bits, flip).astype(dtype)

    @property
    def bytes(self) -> int:
        """The size of the arena."""
        return self._arena.nbytes

    @abstractmethod
    def _blocks(self, samples: Drawn) -> Iterator[tuple[slice, Program]]:
        """Put each run of up to `LANES` samples that share a program into the arena."""

    def distributions(self, gates: Array, samples: Drawn) -> Array:
        """(samples, bit strings), for one unitary per row of the layout."""
        self._load(gates)
        return np.concatenate([self._forward(*block) for block in self._blocks(samples)])

    def gradients(
        self, gates: Array, scores: Array, samples: Drawn, loss: Loss, sharpness: float
    ) -> Gradients:
        tangents = (self._rotations @ self._load(gates)[self._rows]).reshape(-1, 15, 256)
        count = len(samples.label)
        losses, right = np.empty(count), np.empty(count, bool)
        by_gates = np.empty((len(self._rows), 15, count), self.dtype)
        by_scores = np.empty((count, *scores.shape), self.dtype)
        for block, program in self._blocks(samples):
            distributions, labels = self._forward(block, program), samples.label[block]
            losses[block], pull, by_scores[block] = loss(distributions, scores, labels, sharpness)
            right[block] = np.argmax(distributions @ scores, axis=1) == labels
            self._output_gradient[:, : len(labels)] = (
                pull.astype(self.dtype) @ self._to_distribution
            ).T
            lanes.run(self._arena, program.table, program.backward)
            by_gates[:, :, block] = (tangents @ self._gradients)[:, :, : len(labels)]
        if self.ansatz.layout.uniform:
            by_gates = np.add.reduceat(by_gates, np.unique(self._rows, return_index=True)[1])
        return Gradients(losses, right, by_gates.reshape(-1, count).T, by_scores)

    def _load(self, gates: Array) -> Array:
        matrices = transfer_matrices(gates.transpose(1, 2, 0)).transpose(2, 0, 1).astype(self.dtype)
        matrices[:, 1:] *= 1 - self.ansatz.device.depolarising
        self._gates[:] = matrices.reshape(-1, 256, 1)
        return matrices

    def _place(self, states: Array) -> None:
        """One row of entries for each lane that is used."""
        self._state[: states.shape[1], : len(states)] = states.T
        self._state[: states.shape[1], len(states) :] = 0

    def _forward(self, block: slice, program: Program) -> Array:
        lanes.run(self._arena, program.table, program.forward)
        return (self._to_distribution @ self._output).T[: block.stop - block.start].astype(float)


class NoiseSimulator(Simulator[Samples]):
    """On fixed points under fresh symmetric noise."""

    def __init__(
        self, ansatz: Ansatz, ensemble: Ensemble, noise: Noise, dtype: DTypeLike = np.float32
    ) -> None:
        whole_number("the number of qubits under noise", ansatz.layout.qubits, 2, MAX_NOISY_QUBITS)
        self.ensemble = ensemble
        self.programs = {
            (label, offset): fixed_point_program(ansatz, noise, tensors.shape[2], offset)
            for label, tensors in ensemble.tensors.items()
            for offset in (0, 1)
        }
        super().__init__(ansatz, noise, self.programs.values(), dtype)

    def draw(self, rng: np.random.Generator, count: int) -> Samples:
        return self.ensemble.draw(rng, count, self.noise, self.ansatz.layout.qubits)

    def _blocks(self, samples: Samples) -> Iterator[tuple[slice, Program]]:
        kind = 2 * samples.label + samples.offset
        edges = [0, *(np.flatnonzero(np.diff(kind)) + 1).tolist(), len(kind)]
        made, noise = slice(0, 0), np.empty(0)
        for first, end in pairwise(edges):
            label, offset = divmod(int(kind[first]), 2)
            tensors = self.ensemble.tensors[label]
            for start in range(first, end, LANES):
                block = slice(start, min(start + LANES, end))
                used = block.stop - start
                if self.noise.layers:
                    if block.stop > made.stop:
                        made = slice(start, start + _CHUNK)
                        noise = self._noise_matrices(samples.exponents[:, :, made])
                    self._noise[:, :, :used] = noise[:, :, start - made.start :][:, :, :used]
                self._place(tensors[samples.member[block], samples.parity[block]].reshape(used, -1))
                yield block, self.programs[label, offset]

    def _noise_matrices(self, exponents: Array) -> Array:
        weights = exponents.swapaxes(0, 1).astype(self.dtype, order="C").reshape(15, -1)
        matrices = transfer_matrices(exponentials(weights))
        return matrices.reshape(256, len(exponents), -1).swapaxes(0, 1)


class Chosen(NamedTuple):
    """Some of the `LabelledWindows` by number, in the order of their bonds."""

    label: Array
    number: Array

    def take(self, chosen: Array) -> Chosen:
        return Chosen(self.label[chosen], self.number[chosen])


class WindowSimulator(Simulator[Chosen]):
    """On labelled states."""

    def __init__(
        self, ansatz: Ansatz, windows: LabelledWindows, dtype: DTypeLike = np.float32
    ) -> None:
        self._windows = windows
        self._labels, self._bonds = np.array(windows.labels), np.array(windows.bonds)
        self._shares = np.array(windows.weights) / sum(windows.weights)
        self.programs = {bond: window_program(ansatz, bond) for bond in set(windows.bonds)}
        super().__init__(ansatz, NO_NOISE, self.programs.values(), dtype)

    def draw(self, rng: np.random.Generator, count: int) -> Chosen:
        numbers = rng.choice(len(self._shares), count, p=self._shares)
        numbers = numbers[np.argsort(self._bonds[numbers], kind="stable")]
        return Chosen(self._labels[numbers], numbers)

    def _blocks(self, samples: Chosen) -> Iterator[tuple[slice, Program]]:
        for start in range(0, len(samples.number), LANES):
            numbers = samples.number[start : start + LANES]
            largest = int(self._bonds[numbers].max())
            self._place(np.array([self._windows.entries(number, largest) for number in numbers]))
            yield slice(start, start + len(numbers)), self.programs[largest]
