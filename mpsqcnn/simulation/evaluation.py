"""A circuit's output on a state: which windows it is averaged over, and what comes back."""

from dataclasses import dataclass
from math import lcm
from typing import Any

import numpy as np
from scipy.linalg import hadamard

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn._support.uncertainty import with_uncertainty
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.simulation.light_cone import LightCone
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_state

METHODS = ("auto", "dense", "exact", "evolution")

_PRINTED = 8  # probabilities, which fill a line


@dataclass(frozen=True, eq=False)
class Output:
    """A circuit's probabilities or expectation value, and how they were found.

    `error` estimates the truncation's effect on each number, and is 0 if nothing was truncated.
    `bond` is the largest of the evolved observable's MPO, if there was one.
    """

    value: Any
    error: float
    method: str
    bond: int | None

    def __repr__(self) -> str:
        values = np.ravel(self.value)
        listed = ", ".join(with_uncertainty(value, self.error) for value in values[:_PRINTED])
        if np.ndim(self.value):
            listed = f"[{listed}{f', … of {len(values)}' * (len(values) > _PRINTED)}]"
        return f"<Output: {listed}, by {self.method}{f', bond {self.bond}' * bool(self.bond)}>"


def windows(
    state: MPS,
    qubits: int,
    cone: LightCone,
    start: int | None,
    symmetry: Symmetry | None,
    average_offsets: bool,
) -> list[list[Array]]:
    """The light cone's sites, for each offset in the unit cell and each image of the state."""
    if checked_state(state).dim != 2:
        raise InputError(
            f"a circuit acts on qubits, but the state's sites have dimension {state.dim}"
        )
    first, offsets = state.locate(qubits, start) + cone.first, 1
    if average_offsets and isinstance(state, InfiniteMPS):
        offsets = lcm(state.cell, symmetry.period if symmetry else 1)
    found = []
    for site in range(first, first + offsets):
        window = state.window(cone.width, site)
        found.append(window)
        for element in symmetry.elements[1:] if symmetry else ():
            found.append([element.on_tensor(tensor, site + k) for k, tensor in enumerate(window)])
    return found


def probabilities_from_parities(parities: Array) -> Array:
    """From the mean product of each non-empty subset of the measured signs."""
    size = len(parities) + 1
    probabilities = np.clip(hadamard(size) @ np.append(1.0, parities) / size, 0, None)
    return probabilities / probabilities.sum()
