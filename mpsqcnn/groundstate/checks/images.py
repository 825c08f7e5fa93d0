"""The other branches that a state may have: its images under the usual symmetries."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from mpsqcnn.operators.symmetry import Element, Symmetry
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS


class Image(NamedTuple):
    """A translation followed by an on-site operation."""

    shift: int
    element: Element

    def of(self, state: InfiniteMPS) -> InfiniteMPS:
        return state.translated(self.shift).transformed(self.element)


def distinct_images(state: MPS) -> Iterator[Image]:
    """The spin flips, conjugations and translations that lead to plainly different states."""
    sites = 3 if state.dim == 2 else 2
    starts = range(state.cell) if isinstance(state, InfiniteMPS) else [state.locate(sites)]
    local = np.array([state.density_matrix(sites, start) for start in starts])
    seen = [local]
    for shift in range(len(local)):
        for flip in _flips(state.dim):
            moved = flip.on_operator(np.roll(local, -shift, 0), 0, sites)
            if all(abs(moved - known).max() > 1e-2 for known in seen):
                seen.append(moved)
                yield Image(shift, flip)


@cache
def _flips(dim: int) -> tuple[Element, ...]:
    return Symmetry(["Rx", "Rz"], ["I"], dim=dim).elements
