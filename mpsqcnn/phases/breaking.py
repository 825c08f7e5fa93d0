"""Which of H's symmetries a state keeps, and how each of those acts on a bond."""

from collections.abc import Iterator
from functools import cached_property
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.operators.detection.group import Operation
from mpsqcnn.operators.detection.words import charge_words, element_words
from mpsqcnn.operators.invariance import shortest_translation
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.order.fidelity import Verdict, overlap, spontaneous
from mpsqcnn.phases.operations import Operations, composed, fingerprints, image
from mpsqcnn.states.infinite import InfiniteMPS

_VIEW_ERROR = 30  # times √accuracy: the most that a state's errors move a local density matrix
_SAME_OPERATION = 1e-7  # in a fingerprint


class UndecidedError(Exception):
    """The state is too inaccurate to tell whether it has some symmetry."""


class Kept(NamedTuple):
    """An unbroken operation, and the matrix U on bond 0 with which its image is U†·B·U."""

    operation: Operation
    matrix: Array

    def after(self, first: Kept) -> Kept:
        """The product, if this one is on-site."""
        matrix = first.matrix.conj() if self.operation.element.antiunitary else first.matrix
        return Kept(composed(self.operation, first.operation), self.matrix @ matrix)


class Stabiliser:
    """The part of H's group that leaves an injective state as it is.

    With a `tolerance`, whatever moves no local density matrix by more is taken to, and each U is
    the best that there is. That suits a state whose χ is too small for its overlaps to be judged.
    """

    def __init__(
        self, state: InfiniteMPS, group: Operations, tolerance: float | None = None
    ) -> None:
        self._is_local = tolerance is not None
        self._sites = 2 + (self._is_local and state.dim == 2)
        self.state, self.group, self._views = state, group, group.views(state, self._sites)
        self.view_error = tolerance or _VIEW_ERROR * sqrt(state.accuracy)

    @cached_property
    def is_continuous_broken(self) -> bool:
        rng, count = np.random.default_rng(0), len(self.group.charges)
        turns = [self.group.rotation(rng.normal(size=count)) for _ in range(2 * bool(count))]
        return bool(turns) and not self._look_alike(self._views, turns).all()

    @cached_property
    def local_symmetries(self) -> Array:
        """(motion, element): whether that product leaves the local density matrices as they are."""
        group, elements = self.group, list(self.group.elements)
        moved = (group.moved(self._views, self._sites, motion) for motion in group.motions)
        return np.array([self._look_alike(views, elements) for views in moved])

    @cached_property
    def on_site(self) -> list[Kept]:
        """Only generators need an overlap: the rest are their products."""
        elements = self.group.elements
        marks, candidates = fingerprints(elements), self.local_symmetries[0]
        found = {0: Kept(Operation(elements[0]), np.eye(len(self.state.tensors[0])))}
        generators = []
        for number in np.flatnonzero(candidates).tolist():
            if number in found or not (kept := self.kept(Operation(elements[number]))):
                continue
            found[number] = kept
            generators.append(kept)
            for member in (members := list(found.values())):
                products = [generator.after(member) for generator in generators]
                its_marks = fingerprints([product.operation.element for product in products])
                for product, mark in zip(products, its_marks, strict=True):
                    place = int(abs(marks - mark).argmin())
                    if abs(marks[place] - mark) < _SAME_OPERATION and place not in found:
                        found[place] = product
                        members.append(product)
        return [found[number] for number in sorted(found)]

    @cached_property
    def spatial(self) -> list[Kept]:
        """For each translation and reflection, one that the state keeps, if it keeps any."""
        pairs = zip(self.group.motions[1:], self.local_symmetries[1:], strict=True)
        found = (next(self._kept_with(*pair), None) for pair in pairs)
        return list(filter(None, found))

    @cached_property
    def is_majorana(self) -> bool:
        """Fermion parity cannot break. Where it seems to, the Jordan–Wigner string has ordered."""
        return bool(self.group.parity and not self.kept(Operation(self.group.parity)))

    @property
    def degeneracy(self) -> float:
        if self.is_continuous_broken:
            return inf
        whole = len(self.group.elements) * len(self.group.motions)
        unbroken = len(self.on_site) * (1 + len(self.spatial)) * (1 + self.is_majorana)
        if whole % unbroken:  # the verdicts do not form a group
            raise UndecidedError
        return whole // unbroken

    def broken(self) -> Iterator[str]:
        """One broken operation of each kind, in words."""
        group, parent = self.group, self.group.parent
        if self.is_continuous_broken:
            stacks = [np.array(stack) for stack in zip(*group.charges, strict=True)]
            yield f"the rotations by {charge_words(stacks, group.sites)}"
            return
        lost = [element for element in group.elements if not self.keeps(element)]
        for antiunitary in (False, True):
            if first := next((e for e in lost if e.antiunitary == antiunitary), None):
                yield element_words(first, group.sites)
        if not parent.finite and not self._keeps_translation(step := shortest_translation(parent)):
            yield f"translation by {step} site{'s' * (step > 1)}"
        mirrors = {motion.shift % 2 for motion in group.motions if motion.reflected}
        mirrors -= {kept.operation.shift % 2 for kept in self.spatial if kept.operation.reflected}
        for shift in sorted(mirrors):
            yield f"reflection about a {'bond' if shift else 'site'}"

    def keeps(self, element: Element) -> bool:
        """Whether one of the group's `elements` is unbroken."""
        return bool(abs(self._unbroken_marks - fingerprints([element])).min() < _SAME_OPERATION)

    @cached_property
    def _unbroken_marks(self) -> Array:
        unbroken, parity = [kept.operation.element for kept in self.on_site], self.group.parity
        return fingerprints(
            unbroken + [parity * e for e in unbroken if parity and self.is_majorana]
        )

    def image(self, shift: int) -> InfiniteMPS:
        """The ground state to which one of H's translations leads."""
        return image(self.state, next(m for m in self.group.motions if m[1:] == (shift, False)))

    def kept(self, operation: Operation) -> Kept | None:
        moved = image(self.state, operation)
        state = self.state.with_cell(moved.cell)
        if all(map(np.array_equal, state.tensors, moved.tensors, strict=True)):
            return Kept(operation, np.eye(len(state.tensors[0])))
        found = spontaneous(overlap(state, moved.tensors), state)
        if self._is_local:
            return Kept(operation, found.matrix)
        if found.verdict is Verdict.UNRESOLVED:
            raise UndecidedError
        return Kept(operation, found.matrix) if found.verdict is Verdict.SYMMETRIC else None

    def _keeps_translation(self, step: int) -> bool:
        elements = self.group.elements[0], self.group.parity if self.is_majorana else None
        return any(element and self.kept(Operation(element, step)) for element in elements)

    def _kept_with(self, motion: Operation, alike: Array) -> Iterator[Kept]:
        elements = self.group.elements
        for number in np.flatnonzero(alike):
            if kept := self.kept(composed(Operation(elements[number]), motion)):
                yield kept

    def _look_alike(self, views: Array, elements: list[Element]) -> Array:
        changes = abs(self.group.turned(views, self._sites, elements) - self._views)
        return changes.max(axis=(1, 2, 3)) <= self.view_error
