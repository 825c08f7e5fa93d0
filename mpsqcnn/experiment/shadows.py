"""Classical shadows: a chain measured in random bases."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mpsqcnn._support.arrays import Array, frozen
from mpsqcnn._support.errors import InputError, whole_number
from mpsqcnn.experiment import shadow_order
from mpsqcnn.experiment.shadow_order import Estimate
from mpsqcnn.experiment.snapshots import MAX_WINDOW, Snapshots, snapshots_of
from mpsqcnn.operators.sites import as_sites
from mpsqcnn.operators.strings import Operators
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.order.string_tables import string_of
from mpsqcnn.order.swaps import _time_reversal

MAX_OUTCOMES = 10**9  # snapshots times qubits


class Shadows:
    """Snapshots of a chain, in which each qubit was measured in X, Y or Z, chosen at random.

    - `bits`: (snapshots, qubits), 0 for the eigenvalue +1 and 1 for −1. Column k is qubit k.
    - `recipes`: the same shape, with 0, 1 and 2 for X, Y and Z. These are PennyLane's conventions.

    `classify` estimates a network's scores from them (Huang, Kueng and Preskill,
    arXiv:2002.08953). Each method returns an `Estimate`, from all the windows that begin at
    `start`, `start + step` and so on. `step` must be a multiple of the state's period, and None
    takes one window. Errors allow for the windows' overlap, and for repeated shots in one setting.
    """

    def __init__(self, bits: ArrayLike, recipes: ArrayLike) -> None:
        self.bits = digits("bits", bits, 1, "0 for +1 and 1 for −1")
        self.recipes = digits("recipes", recipes, 2, "0, 1 and 2 for X, Y and Z")
        if self.bits.shape != self.recipes.shape:
            raise InputError(
                f"bits and recipes differ in shape: {self.bits.shape} and {self.recipes.shape}"
            )
        self.snapshots, self.qubits = self.bits.shape

    @cached_property
    def encoded(self) -> Snapshots:
        return snapshots_of(self.bits, self.recipes)

    def string_order(
        self,
        left: Operators,
        bulk: Operators,
        right: Operators,
        length: int,
        start: int = 0,
        step: int | None = 2,
    ) -> Estimate:
        """⟨left · bulk bulk … · right⟩ on `length` qubits in all, as `mq.string_order` has it.

        Each qubit that it acts on triples the snapshots that it takes.
        """
        string = string_of(left, bulk, right, as_sites("spin-1/2"))
        if not (string.pattern and string.hermitian):
            raise InputError("a string needs Hermitian operators, and one in its bulk, such as 'I'")
        length = whole_number("length", length, max(1, string.left + string.right), self.qubits)
        starts = self._starts(length, start, step)
        return shadow_order.string_estimate(self.encoded, string, starts, length)

    def partial_reflection(self, length: int, start: int = 0, step: int | None = 2) -> Estimate:
        """tr(ρR)/√P on an even `length` of up to 16 qubits (Elben et al., arXiv:1906.05011).

        R reverses the window, and P is the mean purity of its two halves.
        """
        starts = self._starts(_even(length, 2 * MAX_WINDOW), start, step)
        return shadow_order.reflection_estimate(self.encoded, starts, length)

    def partial_time_reversal(
        self,
        length: int,
        start: int = 0,
        step: int | None = 2,
        symmetry: str | Symmetry = "time-reversal",
    ) -> Estimate:
        """tr(ρ u ρ^{T₁} u†)/P^{3/2} on an even `length` of up to 8 qubits (arXiv:1906.05011).

        The `symmetry` is u·K. The transpose and u act on the first half, and P is the mean purity
        of the two halves.
        """
        starts, group = self._starts(_even(length, MAX_WINDOW), start, step), as_symmetry(symmetry)
        if len(starts) > 1 and starts.step % group.period:
            raise InputError(f"step must be a multiple of the symmetry's period, {group.period}")
        rotations = [_time_reversal(group).rotation(start + k) for k in range(length // 2)]
        return shadow_order.time_reversal_estimate(self.encoded, starts, rotations)

    def _starts(self, length: int, start: int, step: int | None) -> range:
        if length > self.qubits:
            raise InputError(f"{length} qubits do not fit on a chain of {self.qubits}")
        start = whole_number("start", start, 0, self.qubits - length)
        step = self.qubits if step is None else whole_number("step", step, 1, MAX_OUTCOMES)
        return range(start, self.qubits - length + 1, step)

    def __repr__(self) -> str:
        return f"<Shadows: {self.snapshots} snapshots of {self.qubits} qubits>"


def _even(length: int, most: int) -> int:
    if whole_number("length", length, 2, most) % 2:
        raise InputError(f"length must be even, since the window has two halves; got {length}")
    return length


def digits(name: str, given: ArrayLike, largest: int, meaning: str) -> Array:
    """A copy in bytes of a table of whole numbers from 0 to `largest`."""
    try:
        table = np.asarray(given)
    except ValueError:
        raise InputError(f"the rows of the {name} differ in length") from None
    if table.ndim != 2 or not table.size:
        raise InputError(f"the {name} must have the shape (shots, qubits), got {table.shape}")
    whole_number(f"the number of {name}", table.size, 1, MAX_OUTCOMES)
    if table.dtype.kind not in "biuf":
        raise InputError(f"the {name} must be numbers, {meaning}; got {str(table.flat[0])!r}")
    if not 0 <= table.min() <= table.max() <= largest or (
        table.dtype.kind == "f" and (table % 1).any()
    ):
        row, column = np.argwhere(~np.isin(table, range(largest + 1)))[0]
        raise InputError(f"the {name} must be {meaning}, but row {row} has {table[row, column]}")
    return frozen(table.astype(np.uint8))
