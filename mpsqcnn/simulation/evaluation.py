"""A circuit's output on a state."""

from dataclasses import dataclass

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.uncertainty import with_uncertainty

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
