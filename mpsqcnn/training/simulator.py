"""A network's output on noisy samples, and each sample's gradient."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import whole_number
from mpsqcnn.circuits.layout import Layout
from mpsqcnn.training import lanes
from mpsqcnn.training.lanes import LANES
from mpsqcnn.training.noise import Noise
from mpsqcnn.training.pauli_basis import ROTATIONS, exponentials, transfer_matrices
from mpsqcnn.training.program import Program
from mpsqcnn.training.sample_network import GATE, addresses, sample_program
from mpsqcnn.training.samples import Ensemble, Samples

# From ⟨II⟩, ⟨IZ⟩, ⟨ZI⟩, ⟨ZZ⟩ to the probabilities of 00, 01, 10, 11. It is symmetric.
_TO_PROBABILITIES = np.kron([[1, 1], [1, -1]], [[1, 1], [1, -1]]) / 4
MAX_NOISY_QUBITS = 32
_CHUNK = 8 * LANES  # samples whose noise gates are made together


class Simulator:
    """Runs one layout on samples of one ensemble under one kind of noise."""

    def __init__(
        self, layout: Layout, ensemble: Ensemble, noise: Noise, dtype: DTypeLike = np.float32
    ) -> None:
        whole_number("the number of qubits under noise", layout.qubits, 2, MAX_NOISY_QUBITS)
        self.layout, self.ensemble, self.noise, self.dtype = layout, ensemble, noise, dtype
        self.programs = {
            (label, offset): sample_program(layout, noise, tensors.shape[2], offset)
            for label, tensors in ensemble.tensors.items()
            for offset in (0, 1)
        }
        self._arena = arena = lanes.new_arena(
            max(p.elements for p in self.programs.values()), dtype
        )
        at = addresses(layout, noise)

        def matrices(start: int, end: int) -> Array:
            return arena[start:end].reshape(-1, GATE, LANES)[:, :256]

        self._gates = matrices(at.gates, at.gradients)
        self._gradients = matrices(at.gradients, at.noise)
        self._noise = matrices(at.noise, at.output)
        self._output = arena[at.output : at.output_gradient]
        self._output_gradient = arena[at.output_gradient : at.fixed_point]
        self._fixed_point = arena[at.fixed_point :]
        self._rows = np.array([slot.row for slot in layout.slots])
        self._rotations = ROTATIONS.reshape(240, 16).astype(dtype)

    @property
    def bytes(self) -> int:
        """The size of the arena."""
        return self._arena.nbytes

    def draw(self, rng: np.random.Generator, count: int) -> Samples:
        return self.ensemble.draw(rng, count, self.noise, self.layout.qubits)

    def probabilities(self, gates: Array, samples: Samples) -> Array:
        """(samples, 4), for one unitary per row of the layout."""
        self._load(gates)
        result = np.empty((len(samples.label), 4))
        for block, _, _, probabilities in self._forward(samples):
            result[block] = probabilities.T[: block.stop - block.start]
        return result

    def gradients(self, gates: Array, samples: Samples, sharpness: float) -> tuple[Array, Array]:
        """The probabilities, and the gradient of each sample's loss, (samples, rows·15).

        The loss is the cross entropy of softmax(sharpness·p). The gradient is with respect to δ
        in U ← exp(−i δ·P / 2) U.
        """
        matrices = self._load(gates)
        tangents = (self._rotations @ matrices[self._rows]).reshape(-1, 15, 256)
        result = np.empty((len(samples.label), 4))
        slopes = np.empty((len(self._rows), 15, len(result)), self.dtype)
        for block, label, program, probabilities in self._forward(samples):
            pull = np.exp(sharpness * (probabilities - probabilities.max(axis=0)))
            pull /= pull.sum(axis=0)
            pull[label] -= 1
            pull[abs(pull) < 1e-12] = 0  # subnormal numbers are slow
            self._output_gradient[:] = sharpness * _TO_PROBABILITIES @ pull
            lanes.run(self._arena, program.table, program.backward)
            used = block.stop - block.start
            result[block] = probabilities.T[:used]
            slopes[:, :, block] = (tangents @ self._gradients)[:, :, :used]
        if self.layout.uniform:
            slopes = np.add.reduceat(slopes, np.unique(self._rows, return_index=True)[1])
        return result, slopes.reshape(-1, len(result)).T

    def _load(self, gates: Array) -> Array:
        matrices = transfer_matrices(gates.transpose(1, 2, 0)).transpose(2, 0, 1).astype(self.dtype)
        self._gates[:] = matrices.reshape(-1, 256, 1)
        return matrices

    def _forward(self, samples: Samples) -> Iterator[tuple[slice, int, Program, Array]]:
        """Run each block of up to `LANES` neighbouring samples that share a program."""
        kind = 2 * samples.label + samples.offset
        edges = [0, *(np.flatnonzero(np.diff(kind)) + 1).tolist(), len(kind)]
        made, noise = slice(0, 0), np.empty(0)
        for first, end in pairwise(edges):
            label, offset = divmod(int(kind[first]), 2)
            program, tensors = self.programs[label, offset], self.ensemble.tensors[label]
            for start in range(first, end, LANES):
                block = slice(start, min(start + LANES, end))
                used = block.stop - start
                if self.noise.layers:
                    if block.stop > made.stop:
                        made = slice(start, start + _CHUNK)
                        noise = self._noise_matrices(samples.exponents[:, :, made])
                    self._noise[:, :, :used] = noise[:, :, start - made.start :][:, :, :used]
                states = tensors[samples.member[block], samples.parity[block]].reshape(used, -1)
                self._fixed_point[: states.shape[1], :used] = states.T
                self._fixed_point[: states.shape[1], used:] = 0
                lanes.run(self._arena, program.table, program.forward)
                yield block, label, program, _TO_PROBABILITIES @ self._output

    def _noise_matrices(self, exponents: Array) -> Array:
        weights = exponents.swapaxes(0, 1).astype(self.dtype, order="C").reshape(15, -1)
        matrices = transfer_matrices(exponentials(weights))
        return matrices.reshape(256, len(exponents), -1).swapaxes(0, 1)
