"""Labelled states, and fresh noisy samples of them."""

from collections.abc import Mapping, Sequence
from math import lcm
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.training.noise import Noise
from mpsqcnn.training.pauli_basis import pauli_tensor


class Samples(NamedTuple):
    """One entry per sample; in `exponents`, (gates, 15, samples), it is the last axis.

    The first layer of noise starts on site `parity` of the chain and on qubit `offset` of the
    network's window. `member` says which of the label's states is used.
    """

    label: Array
    member: Array
    parity: Array
    offset: Array
    exponents: Array

    def take(self, chosen: Array) -> Samples:
        return Samples(*(field[..., chosen] for field in self))


class Ensemble:
    """The states of each output bit string, with the symmetry that their noise respects."""

    def __init__(self, symmetry: Symmetry, states: Mapping[int, Sequence[InfiniteMPS]]) -> None:
        self.labels = np.array(sorted(states))
        self.generators = [symmetry.gate_generators(bond) for bond in range(symmetry.period)]
        self.period = lcm(symmetry.period, *(s.cell for group in states.values() for s in group))
        self.tensors = {label: self._stack(group) for label, group in states.items()}
        self._sizes = np.array([len(states.get(label, ())) for label in range(max(states) + 1)])

    def _stack(self, states: Sequence[InfiniteMPS]) -> Array:
        """(member, parity, left, 4, 4, right), padded to one bond dimension."""
        tensors = [pauli_tensor(state, start) for state in states for start in range(self.period)]
        bond = max(map(len, tensors))
        stack = np.zeros((len(tensors), bond, 4, 4, bond))
        for padded, tensor in zip(stack, tensors, strict=True):
            padded[: len(tensor), :, :, : len(tensor)] = tensor
        return stack.reshape(len(states), self.period, *stack.shape[1:])

    def draw(self, rng: np.random.Generator, count: int, noise: Noise, qubits: int) -> Samples:
        """Labels and offsets come in equal shares, which lowers the variance and fills lanes."""
        kinds = 2 * len(self.labels)
        kind = np.sort(np.resize(rng.permutation(kinds), count))
        label = self.labels[kind // 2]
        parity = rng.integers(self.period, size=count)
        per_layer = noise.gates_per_layer(qubits)
        exponents = np.empty((noise.layers * per_layer, 15, count))
        for gate, exponent in enumerate(exponents):
            bonds = (parity + gate // per_layer) % len(self.generators)
            for bond, generators in enumerate(self.generators):
                here = bonds == bond
                exponent[:, here] = noise.draw(rng, generators, int(here.sum()))
        return Samples(label, rng.integers(self._sizes[label]), parity, kind % 2, exponents)
