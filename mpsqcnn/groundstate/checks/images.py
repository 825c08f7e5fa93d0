"""The other branches that a state may have: its images under what nearly leaves H as it is."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import log
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from mpsqcnn._support.arrays import dagger
from mpsqcnn.operators.spins import kron
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS

_VIEW = 32  # rows of the density matrices that tell two states apart
_CHI = 40  # the Schmidt values beyond it add far less to those than `_DIFFERENT`
_DIFFERENT = 1e-2  # in their norm: more than truncation does to a symmetric state


class Image(NamedTuple):
    """A reflection about bond 0 if `reflected`, a translation, and an on-site operation."""

    element: Element
    shift: int = 0
    reflected: bool = False

    def of(self, state: InfiniteMPS) -> InfiniteMPS:
        moved = state.reflected() if self.reflected else state
        return moved.translated(self.shift).transformed(self.element)


def distinct_images(state: MPS, elements: Sequence[Element]) -> Iterator[Image]:
    """Those of the elements, times translations and reflection, that lead to different states."""
    sites, period = _view_sites(state), max(len(e.matrices) for e in elements)
    if isinstance(state, InfiniteMPS):
        ring, starts = state.cut(_CHI).with_cell(period), range(np.lcm(state.cell, period))
        views = [ring.local_views(sites, starts)]
        views += [ring.reflected().local_views(sites, starts)] if len(state.pattern) == 1 else []
        shifts = range(0, state.cell, len(state.pattern))
    else:
        sites = min(sites, len(state.tensors))
        starts, shifts = range(state.locate(sites), state.locate(sites) + 1), range(1)
        views = [state.local_views(sites, starts)]
    seen = views[0][None]
    for element in elements:
        padded = [
            block_diag(u, np.eye(state.dim - len(u))) if len(u) < state.dim else u
            for u in element.matrices
        ]
        each = [
            kron([padded[(start + k) % len(padded)] for k in range(sites)])
            for start in range(period)
        ]
        turns = np.array(each)[np.mod(starts, period)]
        for (reflected, view), shift in product(enumerate(views), shifts):
            moved = np.roll(view.conj() if element.antiunitary else view, -shift, 0)
            moved = turns @ moved @ dagger(turns)
            if np.linalg.norm(seen - moved, axis=(2, 3)).max(axis=1).min() > _DIFFERENT:
                seen = np.concatenate([seen, moved[None]])
                yield Image(element, shift, bool(reflected))


def same_look(first: InfiniteMPS, second: InfiniteMPS, tolerance: float = _DIFFERENT) -> bool:
    """Whether no few adjacent sites tell two states apart."""
    starts = range(np.lcm(first.cell, second.cell))
    own, other = (
        state.cut(_CHI).local_views(_view_sites(state), starts) for state in (first, second)
    )
    return bool(np.linalg.norm(own - other, axis=(1, 2)).max() <= tolerance)


def _view_sites(state: MPS) -> int:
    return max(2, int(log(_VIEW + 1, max(state.dim, 2))))
