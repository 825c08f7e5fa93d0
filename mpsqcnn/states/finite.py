"""States of an open chain."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mpsqcnn._support.arrays import frozen
from mpsqcnn._support.errors import InputError, whole_number
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.sites import GivenSites, Sites, shortest_pattern
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.bulk import SHORTEST_CHAIN, bulk_of
from mpsqcnn.states.canonical import Branch, right_orthonormal, schmidt_gauge
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_chain, checked_sites, not_a_state


class FiniteMPS(MPS):
    """A matrix product state of an open chain. It is normalised and put into canonical form.

    - `tensors`: one (left, physical, right) array for each site, in any gauge and norm. The two
      outer bonds have dimension 1.
    - `sites`: their kinds, as for `Hamiltonian`; by default, spins.

    The attribute `tensors` is right-canonical. Bond i is on the left of site i. Where a method's
    `start` or `bond` is left out, it takes the middle of the chain.
    """

    def __init__(self, tensors: Iterable[ArrayLike], sites: GivenSites | None = None) -> None:
        chain = checked_chain(tensors, ring=False)
        self.sites = checked_sites(sites, chain, ring=False)
        orthonormal, _, log_norm = right_orthonormal(chain)
        if not np.isfinite(log_norm):
            raise InputError("the tensors describe a state of norm zero")
        self._assemble(schmidt_gauge(orthonormal, np.ones(1)))

    @classmethod
    def from_canonical(
        cls, canonical: Branch, sites: GivenSites = "spin", parent: MPO | None = None
    ) -> FiniteMPS:
        # Skips the canonicalisation, for tensors that have been through it.
        state = cls.__new__(cls)
        state._assemble(canonical)
        state.sites, state.parent = checked_sites(sites, state.tensors, ring=False), parent
        return state

    def _assemble(self, canonical: Branch) -> None:
        self.tensors, self._schmidt = (tuple(map(frozen, part)) for part in canonical)

    @property
    def length(self) -> int:
        """The number of sites."""
        return len(self.tensors)

    @cached_property
    def pattern(self) -> Sites:
        return shortest_pattern(self.sites)

    def locate(self, sites: int, start: int | None = None) -> int:
        if sites > self.length:
            raise InputError(f"{sites} sites do not fit on a chain of {self.length}")
        if start is None:
            return (self.length - sites) // 2
        return whole_number(f"the first of {sites} sites", start, 0, self.length - sites)

    def bulk(self) -> InfiniteMPS:
        """The infinite state that repeats the middle of this chain, with sites of equal parity.

        If the chain holds a cat state or entangled edge spins, one branch is taken. If its ends
        reach the middle, the result's accuracy is 1, and no phase follows from it.
        """
        return self._bulk

    @cached_property
    def _bulk(self) -> InfiniteMPS:
        return bulk_of(self)

    def relabelled(self, sites: Sites, parent: MPO | None) -> FiniteMPS:
        return self.from_canonical(Branch(list(self.tensors), list(self._schmidt)), sites, parent)

    def transformed(self, element: Element) -> FiniteMPS:
        # An on-site unitary keeps the canonical form and the Schmidt values.
        images = [element.on_tensor(t, site) for site, t in enumerate(self.tensors)]
        return self.from_canonical(Branch(images, list(self._schmidt)), self.sites)

    def __repr__(self) -> str:
        return f"<FiniteMPS: length {self.length}, {self.described_sites()}, χ {self.chi}>"


def infinite_part(state: object) -> InfiniteMPS:
    """An infinite state itself, or the bulk of a finite one."""
    if isinstance(state, FiniteMPS):
        return state.bulk()
    if not isinstance(state, InfiniteMPS):
        raise not_a_state(state)
    return state


def bulk_period(state: MPS) -> int:
    """The period of an infinite state or of a finite one's bulk, or 1 if it has no bulk."""
    if isinstance(state, FiniteMPS) and (
        state.length < SHORTEST_CHAIN or state.bulk().accuracy == 1
    ):
        return 1
    return infinite_part(state).period()
