"""A circuit's output on a state: the qubits that go in, and what comes back."""

from dataclasses import dataclass

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.uncertainty import with_uncertainty
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.simulation.windows import mixture_of
from mpsqcnn.states.mps import MPS

METHODS = ("auto", "dense", "exact", "evolution", "mps")

_PRINTED = 8  # probabilities, which fill a line


@dataclass(frozen=True, eq=False)
class Output[Value: float | Array = Array]:
    """What `Circuit.evaluate` returns: a circuit's output on a state, and how it was found.

    - `value`: an array of probabilities, or for an expectation value one number.
    - `error`: an estimate of the truncation's effect on each number; 0 if nothing was truncated.
    - `method`: the route that was taken.
    - `bond`: the largest bond dimension of the evolved observable or state, if there was one.
    """

    value: Value
    error: float
    method: str
    bond: int | None

    def __repr__(self) -> str:
        values = np.ravel(self.value)
        listed = ", ".join(with_uncertainty(value, self.error) for value in values[:_PRINTED])
        if np.ndim(self.value):
            listed = f"[{listed}{f', … of {len(values)}' * (len(values) > _PRINTED)}]"
        return f"<Output: {listed}, by {self.method}{f', bond {self.bond}' * bool(self.bond)}>"


def qubit_windows(
    state: MPS,
    qubits: int,
    spin: float,
    symmetry: Symmetry | None,
    start: int | None = None,
    average_offsets: bool = True,
    part: range | None = None,
) -> list[list[Array]]:
    """The state under a circuit, for each offset in the unit cell and each image under `symmetry`.

    A window is Λ·B … B, with one (left, physical, right) tensor for each of the `qubits`, or for
    each of those in `part`, which must be whole sites. `start` counts sites.
    """
    return mixture_of(state, qubits, spin, symmetry, start, average_offsets, part).on_qubits()
