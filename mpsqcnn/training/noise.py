"""Symmetric noise: brick layers of random two-qubit gates."""

from dataclasses import dataclass

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import flag, real_number, whole_number

MAX_LAYERS = 8


@dataclass(frozen=True)
class Noise:
    """`layers` brick layers of exp(−i Σ θ_k P_k), with θ_k uniform in ±π·`strength`.

    The P_k are the symmetry's gate generators. A layer repeats one gate along the chain, unless
    the noise is `disordered`: then every gate is drawn on its own.
    """

    layers: int = 2
    strength: float = 1.0
    disordered: bool = False

    def __post_init__(self) -> None:
        whole_number("the number of noise layers", self.layers, 0, MAX_LAYERS)
        real_number("the noise strength", self.strength, 0, 1)
        flag("disordered", self.disordered)

    def gates_per_layer(self, qubits: int) -> int:
        # How many different gates a layer needs around a window of `qubits`.
        return (qubits + 1) // 2 + self.layers if self.disordered else 1

    def gate(self, qubits: int, layer: int, left: int) -> int:
        # Which of a sample's gates acts on the window's sites (left, left + 1) in a layer.
        place = (left + self.layers) // 2 if self.disordered else 0
        return layer * self.gates_per_layer(qubits) + place

    def draw(self, rng: np.random.Generator, generators: Array, count: int) -> Array:
        # The Pauli weights, (15, count), of the exponents of `count` gates.
        angles = rng.uniform(-np.pi, np.pi, (len(generators), count))
        return generators.T @ (self.strength * angles)


def as_noise(noise: int | Noise) -> Noise:
    return noise if isinstance(noise, Noise) else Noise(noise)
