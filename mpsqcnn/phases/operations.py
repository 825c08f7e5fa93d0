"""A Hamiltonian's symmetries as they act on one periodic state."""

from collections.abc import Sequence
from functools import cached_property
from math import lcm

import numpy as np
from scipy.linalg import expm

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.operators.detection.group import Operation, SymmetryGroup, group_of
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.sites import along
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.infinite import InfiniteMPS

_TWIRLS = 30  # each removes most of what a continuous group moves
_SAME_CHARGE = 1e-6
_ALIKE = 1e-2  # in a density matrix: more than the error of a rough run


class Operations:
    """H's group, less the translations by `cell` sites, which leave the state as it is.

    Each operation is one of the `elements` after one of the `motions`, up to the continuous part.
    Views are the density matrices of a few adjacent sites, one for each start in the cell.
    """

    def __init__(self, parent: MPO, state_cell: int, group: SymmetryGroup | None = None) -> None:
        """A `group` that H shares with other Hamiltonians may stand in for its own."""
        group = group or group_of(parent)
        self.parent, self.elements, self.charges = parent, group.elements, group.charges
        self.period = len(group.elements[0].matrices)
        self.sites = along(parent.sites, 0, self.period)
        self.cell = lcm(state_cell, self.period, 1 if parent.finite else parent.cell)
        self._spatial = () if parent.finite else group.spatial

    @cached_property
    def motions(self) -> list[Operation]:
        """One for each translation and reflection that H has, the identity first."""
        found = [Operation(self.elements[0])]
        for motion in found:  # the list grows until nothing new appears
            for generator in self._spatial:
                element, shift, reflected = composed(generator, motion)
                if (place := (shift % self.cell, reflected)) not in (m[1:] for m in found):
                    found.append(Operation(element, *place))
        return sorted(found, key=lambda motion: (motion.reflected, motion.shift))

    @cached_property
    def parity(self) -> Element | None:
        """The fermion parity, if there are fermions."""
        if all(site.parity is None for site in self.sites):
            return None
        return Element([np.eye(s.dim) if s.parity is None else s.parity for s in self.sites])

    def views(self, state: InfiniteMPS, sites: int) -> Array:
        return np.tile(state.local_views(sites, range(state.cell)), (self.cell // state.cell, 1, 1))

    def turned(self, views: Array, sites: int, elements: Sequence[Element]) -> Array:
        """The views after each of these on-site operations, along a new first axis."""
        dim = max(site.dim for site in self.sites)
        single = np.tile(np.eye(dim, dtype=complex), (len(elements), self.period, 1, 1))
        for k, site in enumerate(self.sites):
            single[:, k, : site.dim, : site.dim] = [element.at(k) for element in elements]
        turns = single
        for k in range(1, sites):
            turns = np.einsum("epab,epcd->epacbd", turns, np.roll(single, -k, 1))
            turns = turns.reshape(*single.shape[:2], dim ** (k + 1), -1)
        turns = turns[:, np.arange(self.cell) % self.period]
        conjugated = np.array([element.antiunitary for element in elements])[:, None, None, None]
        return turns @ np.where(conjugated, views.conj(), views) @ dagger(turns)

    def moved(self, views: Array, sites: int, motion: Operation) -> Array:
        starts = np.arange(self.cell)
        if motion.reflected:
            digits = [max(site.dim for site in self.sites)] * sites
            mirror = np.arange(views.shape[1]).reshape(digits).T.ravel()
            views = views[(motion.shift - starts - sites + 1) % self.cell][:, mirror][:, :, mirror]
        else:
            views = views[(starts - motion.shift) % self.cell]
        return self.turned(views, sites, [motion.element])[0]

    def twirled(self, views: Array, sites: int) -> Array:
        """The mean over the continuous part of the group."""
        rng, identity = np.random.default_rng(0), self.elements[0]
        for _ in range(_TWIRLS * bool(self.charges)):
            turns = [self.rotation(np.pi * rng.normal(size=len(self.charges))) for _ in range(3)]
            earlier, views = views, self.turned(views, sites, [identity, *turns]).mean(axis=0)
            if abs(views - earlier).max() < _SAME_CHARGE:
                break
        return views

    def averaged(self, views: Array, sites: int) -> Array:
        """The mean over the whole group."""
        views = self.turned(self.twirled(views, sites), sites, self.elements).mean(axis=0)
        return np.mean([self.moved(views, sites, motion) for motion in self.motions], axis=0)

    def distance(self, first: Array, second: Array) -> float:
        """Between two states' views of two sites, after the operation that brings them closest."""
        views, target = self.twirled(first, 2), self.twirled(second, 2)
        images = (self.turned(self.moved(views, 2, m), 2, self.elements) for m in self.motions)
        return float(min(abs(each - target).max(axis=(1, 2, 3)).min() for each in images))

    def relates(self, first: InfiniteMPS, second: InfiniteMPS) -> bool:
        """Whether some operation makes the two states look alike on two sites."""
        return self.distance(self.views(first, 2), self.views(second, 2)) < _ALIKE

    def conserves(self, charge: Sequence[Array]) -> bool:
        """Whether the sum of these on-site operators is conserved."""
        traceless = [m - np.trace(m) / len(m) * np.eye(len(m)) for m in charge]
        own, *known = (np.concatenate([m.ravel() for m in q]) for q in (traceless, *self.charges))
        span = np.transpose(known)
        return bool(abs(span @ np.linalg.lstsq(span, own)[0] - own).max() < _SAME_CHARGE)

    def rotation(self, angles: Array) -> Element:
        """exp(i Σ angle·charge)."""
        stacks = zip(*self.charges, strict=True)
        return Element([expm(1j * np.tensordot(angles, np.array(stack), 1)) for stack in stacks])


def carried(matrices: Sequence[Array], motion: Operation) -> list[Array]:
    """A repeating pattern of on-site matrices, after the sites have moved."""
    sign = -1 if motion.reflected else 1
    return [matrices[sign * (k - motion.shift) % len(matrices)] for k in range(len(matrices))]


def composed(second: Operation, first: Operation) -> Operation:
    moved = Element(carried(first.element.matrices, second), first.element.antiunitary)
    shift = second.shift - first.shift if second.reflected else second.shift + first.shift
    return Operation(second.element * moved, shift, second.reflected != first.reflected)


def image(state: InfiniteMPS, operation: Operation) -> InfiniteMPS:
    element, shift, reflected = operation
    moved = state.reflected().translated(-1 - shift) if reflected else state.translated(-shift)
    return moved.transformed(element.shortest())


def fingerprints(elements: Sequence[Element]) -> Array:
    """A generic number for each operation, whatever its phases."""
    rng, total = np.random.default_rng(0), np.array([float(e.antiunitary) for e in elements])
    for stack in zip(*(element.matrices for element in elements), strict=True):
        left, right = rng.normal(size=(2, len(stack[0]), 2)) @ [1, 1j]
        total += abs(left @ np.array(stack) @ right) ** 2
    return total
