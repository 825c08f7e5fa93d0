"""States of an open chain."""

from collections.abc import Iterable
from functools import cached_property
from math import lcm

import numpy as np
from numpy.typing import ArrayLike

from mpsqcnn.arrays import dagger, frozen
from mpsqcnn.errors import InputError, whole_number
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.canonical import right_orthonormal, schmidt_gauge
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_chain, not_a_state
from mpsqcnn.states.transfer import leftward_map

_SHORTEST_BULK = 12
_LONGEST_CELL = 12


class FiniteMPS(MPS):
    """A state of an open chain, from (left, physical, right) tensors in any gauge and norm."""

    def __init__(self, tensors: Iterable[ArrayLike]) -> None:
        orthonormal, _, log_norm = right_orthonormal(checked_chain(tensors, ring=False))
        if not np.isfinite(log_norm):
            raise InputError("the tensors describe a state of norm zero")
        canonical, schmidt = schmidt_gauge(orthonormal, np.ones(1))
        self.tensors = tuple(map(frozen, canonical))
        self._schmidt = tuple(map(frozen, schmidt))

    @property
    def length(self) -> int:
        return len(self.tensors)

    def locate(self, sites: int, start: int | None = None) -> int:
        if sites > self.length:
            raise InputError(f"{sites} sites do not fit on a chain of {self.length}")
        if start is None:
            return (self.length - sites) // 2
        return whole_number(f"the first of {sites} sites", start, 0, self.length - sites)

    def bulk(self) -> InfiniteMPS:
        """The infinite state that repeats the middle of this chain, with sites of equal parity.

        Its accuracy follows from how well the middle quarter repeats. If the chain holds a cat
        state or entangled edge spins, one branch is taken.
        """
        return self._bulk

    @cached_property
    def _bulk(self) -> InfiniteMPS:
        if self.length < _SHORTEST_BULK:
            raise InputError(f"a chain needs {_SHORTEST_BULK} sites to have a bulk, not {self.length}")
        middle, reach = self.length // 2, max(self.length // 8, 3)
        local = np.array([self.density_matrix(3, k) for k in range(middle - reach - 1, middle + reach)])
        errors = {
            cell: float(abs(local[cell:] - local[:-cell]).max())
            for cell in range(1, min(reach, _LONGEST_CELL) + 1)
        }
        cell = next(c for c, error in errors.items() if error <= 2 * min(errors.values()) + 1e-9)
        first = middle - middle % lcm(cell, 2)

        # The overlap with the chain moved by one cell gives the gauge between the cell's two ends.
        sites = min(3 * self.length // 8, self.length - first - cell - 2)
        here, moved = self.segment(sites, first), self.segment(sites, first + cell)
        gauge = np.random.default_rng(0).normal(size=(here[-1].shape[2], moved[-1].shape[2]))
        for ket, bra in zip(reversed(here), reversed(moved), strict=True):
            gauge = leftward_map([ket], [bra])(gauge)
            gauge /= np.linalg.norm(gauge) or 1
        *inner, last = self.segment(cell, first)
        state = InfiniteMPS([*inner, last @ dagger(gauge)]).branches[0]
        length = max(1.0, state.correlation_length())
        if 8 * length > self.length:  # the two ends reach the middle
            return state.with_accuracy(1)
        return state.with_accuracy(state.accuracy + (errors[cell] * length) ** 2)

    def transformed(self, element: Element) -> "FiniteMPS":
        return FiniteMPS([element.on_tensor(t, site) for site, t in enumerate(self.tensors)])

    def __repr__(self) -> str:
        return f"<FiniteMPS: length {self.length}, dimension {self.dim}, χ {self.chi}>"


def infinite_part(state: object) -> InfiniteMPS:
    """An infinite state itself, or the bulk of a finite one."""
    if isinstance(state, FiniteMPS):
        return state.bulk()
    if not isinstance(state, InfiniteMPS):
        raise not_a_state(state)
    return state
