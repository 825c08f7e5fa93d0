"""The other branches that a state may have: its images under the usual symmetries."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from mpsqcnn.operators.sites import plain_site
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
    sites, step = 3 if state.dim == 2 else 2, len(state.pattern)
    is_ring = isinstance(state, InfiniteMPS)
    local = state.local_views(
        sites, range(len(state.tensors)) if is_ring else [state.locate(sites)]
    )
    first, seen = 0 if is_ring else state.locate(sites), [local]
    for shift in range(0, len(local), step):
        for flip in _flips(tuple(site.dim for site in state.pattern)):
            padded = Element(
                [block_diag(u, np.eye(state.dim - len(u))) for u in flip.matrices], flip.antiunitary
            )
            views = enumerate(np.roll(local, -shift, 0), first)
            moved = np.array([padded.on_operator(view, site, sites) for site, view in views])
            if all(abs(moved - known).max() > 1e-2 for known in seen):
                seen.append(moved)
                yield Image(shift, flip)


@cache
def _flips(dims: tuple[int, ...]) -> tuple[Element, ...]:
    return Symmetry(["Rx", "Rz"], ["I"], sites=[plain_site("spin", dim) for dim in dims]).elements
