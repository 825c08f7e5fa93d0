"""A circuit's output on a state: which windows it is averaged over, and what comes back."""

from dataclasses import dataclass
from math import lcm

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn._support.uncertainty import with_uncertainty
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.simulation.embedding import as_qubits, qubits_per_site
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_state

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
    per_site, part = qubits_per_site(spin, qubits), part or range(qubits)
    dims = sorted({tensor.shape[1] for tensor in checked_state(state).tensors})
    if dims != [per_site + 1]:
        raise InputError(
            f"this circuit acts on {'qubits' if per_site == 1 else 'spins 1'}, but the state's "
            f"sites have dimension {' and '.join(map(str, dims))}"
            + ": make the circuit with spin=1"
            * (dims == [3])
        )
    first, offsets = state.locate(qubits // per_site, start) + part.start // per_site, 1
    if average_offsets and isinstance(state, InfiniteMPS):
        offsets = lcm(state.cell, symmetry.period if symmetry else 1)
    found = []
    for site in range(first, first + offsets):
        window = state.window(len(part) // per_site, site)
        found.append(window)
        for element in symmetry.elements[1:] if symmetry else ():
            found.append([element.on_tensor(tensor, site + k) for k, tensor in enumerate(window)])
    return [as_qubits(window) for window in found]
