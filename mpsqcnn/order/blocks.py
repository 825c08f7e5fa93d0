"""A state cut into blocks of sites, for the rows of mixed transfer matrices."""

from collections.abc import Sequence

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import real_number
from mpsqcnn.order.transfer_networks import Use, contract_transfers
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS


class Cutter:
    """With no `tolerance`, no more digits are worked out than a solver's state is good for."""

    def __init__(self, state: MPS, tolerance: float | None) -> None:
        if tolerance is None:
            stated = state.stated_accuracy if isinstance(state, InfiniteMPS) else None
            tolerance = min(max(30 * (stated or 0), 1e-9), 1e-5)
        self._state, self._tolerance = state, real_number("tolerance", tolerance, 1e-14, 1e-2)

    def blocks(self, starts: list[int], size: int) -> list[list[Array]]:
        """They share each inner bond's Λ equally, and hold all of it on the two outer ones."""
        return [
            self.block(
                start, size, 1 if start == starts[0] else 0.5, 1 if start == starts[-1] else 0.5
            )
            for start in starts
        ]

    def block(self, start: int, size: int, left: float, right: float) -> list[Array]:
        """Λ^left Γ Λ … Γ Λ^right. So weighted, a block's small singular values matter little."""
        tensors = self._state.segment(size, start)
        first, last = self._schmidt_values(start), self._schmidt_values(start + size)
        tensors[0] = first[:, None, None] ** left * tensors[0][: len(first)]
        tensors[-1] = tensors[-1][:, :, : len(last)] * last ** (right - 1)
        return tensors

    def value(self, uses: Sequence[Use]) -> float:
        return contract_transfers(uses, self._tolerance).real

    def _schmidt_values(self, bond: int) -> Array:
        """Those that matter at a block's end, where the cost goes as their number to the sixth."""
        values = self._state.schmidt_values(bond)
        return values[np.cumsum(values[::-1] ** 2)[::-1] > self._tolerance / 1000]
