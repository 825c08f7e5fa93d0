"""The other branches that a state may have: its images under the usual symmetries."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.operators.sites import plain_site
from mpsqcnn.operators.spins import kron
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
    places = (first + np.arange(len(local))) % step
    for shift in range(0, len(local), step):
        shifted = np.roll(local, -shift, 0)
        for flip, turns in _flips(tuple(site.dim for site in state.pattern), sites):
            moved = (
                turns[places]
                @ (shifted.conj() if flip.antiunitary else shifted)
                @ dagger(turns[places])
            )
            if all(abs(moved - known).max() > 1e-2 for known in seen):
                seen.append(moved)
                yield Image(shift, flip)


@lru_cache(maxsize=32)
def _flips(dims: tuple[int, ...], sites: int) -> list[tuple[Element, Array]]:
    """Each flip, with its matrix on a local view from each site of the pattern."""
    found = []
    for flip in Symmetry(["Rx", "Rz"], ["I"], sites=[plain_site("spin", d) for d in dims]).elements:
        padded = [block_diag(u, np.eye(max(dims) - len(u))) for u in flip.matrices]
        views = (
            [padded[(start + k) % len(padded)] for k in range(sites)] for start in range(len(dims))
        )
        found.append((flip, np.array([kron(view) for view in views])))
    return found
