"""The symmetry group of one Hamiltonian, or the one that several have in common."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise, product
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn.operators.detection.components import Components
from mpsqcnn.operators.detection.equations import Equations
from mpsqcnn.operators.detection.lie_group import ConnectedGroup
from mpsqcnn.operators.detection.search import Search
from mpsqcnn.operators.detection.words import (
    charge_words,
    conjugated_words,
    named_patterns,
    operation_words,
)
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.symmetry import Element, is_phase

_BATCH = 32  # starts at a time
_SUCCESSES = 20  # in a row with nothing new; a larger group would hide with a chance of 2⁻²⁰
_MOST_STARTS = 2048
_MOST_COMPONENTS = 1000  # beyond this, as for a classical Potts chain of 7 states, the count stops
_MOST_MODULATED = 128  # the same on a longer period, where only local symmetries are so many
_LONGER_PERIODS = 6, 4
_LEAST_SPAN = 3  # of the terms that can bring those about


class Operation(NamedTuple):
    """Site i goes to `shift` + i, or to `shift` − i if `reflected`, and then `element` acts."""

    element: Element
    shift: int = 0
    reflected: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class SymmetryGroup:
    """The symmetries of a Hamiltonian, as `Hamiltonian.symmetries` finds them.

    - `charges`: a basis of the conserved sums Σ_i q_i, each as the matrices q_i of one period.
    - `elements`: one on-site operation from each connected component, unitary or anti-unitary.
    - `spatial`: translations and reflections that generate the rest, with their on-site parts.
    - `complete`: false if the group was too large, or too hard, to be counted to its end.
    - `words`: a description of the group, which is what it prints as.

    On-site operations repeat every two sites, or every four or six if that gives more of them. In a
    mixed cell, that is rounded up to whole cells.
    """

    charges: tuple[tuple[Array, ...], ...]
    elements: tuple[Element, ...]
    spatial: tuple[Operation, ...]
    complete: bool
    words: str

    @property
    def dimension(self) -> int:
        """The number of independent continuous symmetries: 1 for U(1), 3 for SU(2)."""
        return len(self.charges)

    @property
    def order(self) -> int:
        """The number of on-site symmetries; for a continuous group, of its components."""
        return len(self.elements)

    def __repr__(self) -> str:
        return self.words


NO_COMMON_CHAIN = SymmetryGroup((), (), (), False, "not sought, since the sites differ")


def symmetry_group(mpos: Sequence[MPO], modulated: bool = True) -> SymmetryGroup:
    """The operations that leave each of these Hamiltonians as it is.

    With `modulated`, also those of a longer period: ZZZ + X keeps its sign under XX1 XX1 ….
    """
    with one_blas_thread():
        best, span = _Finder(Equations(mpos), _MOST_COMPONENTS), max(mpo.span for mpo in mpos)
        for period in _LONGER_PERIODS:
            if modulated and span >= _LEAST_SPAN and best.count < _MOST_MODULATED:
                longer = _Finder(Equations(mpos, period), _MOST_MODULATED)
                if best.count < longer.count < _MOST_MODULATED and not longer.has_local(span):
                    best = longer
        return best.group()


@lru_cache(maxsize=32)
def group_of(mpo: MPO, modulated: bool = True) -> SymmetryGroup:
    """Found once for a Hamiltonian and for all the states that remember it."""
    return symmetry_group([mpo], modulated)


_Kind = tuple[bool, bool, int]  # of an operation: anti-unitary, reflected, and its shift


class _Finder:
    def __init__(self, equations: Equations, most: int) -> None:
        self._equations = equations
        self._sites, dims = equations.sites, [site.dim for site in equations.sites]
        weights, needed = equations.continuous()
        self._charges = equations.generators(weights)
        blocks = [block_diag(*charge) for charge in zip(*self._charges, strict=True)]
        self._connected = ConnectedGroup(np.reshape(blocks, (-1, sum(dims), sum(dims))), dims)
        self._components = Components(self._connected, sum(dims), most)
        self._search = Search(equations, needed)
        self._named = named_patterns(self._sites)
        self._named_batch = [
            np.array(stack) for stack in zip(*(m for _, m in self._named), strict=True)
        ]
        self._edges = np.cumsum([0, *dims])
        self._tried = self._solved = 0
        self._moved = cache(equations.moved)
        self._generators, self._complete = self._unitary()
        self._elements = [
            Element([member[a:b, a:b] for a, b in pairwise(self._edges)])
            for member in self._components.members
        ]
        self.count = len(self._elements)

    def has_local(self, span: int) -> bool:
        """Whether some element falls into blocks that no term joins, as stabilisers do."""
        for element in self._elements[1:]:
            idle = "".join("01"[is_phase(u)] for u in element.matrices)
            if "1" * (span - 1) in idle * 2:
                return True
        return False

    def group(self) -> SymmetryGroup:
        generators, complete, elements = self._generators, self._complete, list(self._elements)
        others = self._others()
        reversal = others.pop((True, False, 0), None)
        if reversal:
            elements += [reversal[1] * element for element in elements]
        if not self._equations.finite and all(k[1] or words for k, (words, _) in others.items()):
            others[False, False, self._equations.cell] = "", elements[0]
        spatial = [
            Operation(e, shift, reflected) for (_, reflected, shift), (_, e) in others.items()
        ]
        lines = {
            "continuous": self._continuous_words(),
            "discrete": generators and f"{self._components.name()}, from {'; '.join(generators)}",
            "anti-unitary": reversal and reversal[0],
            "translations": "; ".join(
                _motion_words(k, w) for k, (w, _) in others.items() if not k[1]
            ),
            "reflections": "; ".join(_motion_words(k, w) for k, (w, _) in others.items() if k[1]),
        }
        words = "\n".join(f"{title + ':':14}{text or 'none'}" for title, text in lines.items())
        words += "\nThere may be more." * (not complete)
        charges = tuple(zip(*self._charges, strict=True))
        return SymmetryGroup(charges, tuple(elements), tuple(spatial), complete, words)

    def _continuous_words(self) -> str:
        factors = Counter(self._connected.factors())
        name = " × ".join(f"{f}^{n}" if n > 2 else " × ".join([f] * n) for f, n in factors.items())
        return name and f"{name}, conserving {charge_words(self._charges, self._sites)}"

    def _unitary(self) -> tuple[list[str], bool]:
        """Fill in the components. Returns words for their generators, and whether that is all."""
        clusters, generators = self._equations.clusters, []
        for k in self._search.solving(clusters, self._named_batch, False):
            if self._components.include(block_diag(*self._named[k][1])):
                generators.append(self._named[k][0])
        in_a_row = 0
        while in_a_row < _SUCCESSES and self._tried < _MOST_STARTS and not self._components.is_full:
            batch = self._search.solutions(clusters, False, _BATCH) or [np.empty(0)]
            self._tried, self._solved = self._tried + _BATCH, self._solved + len(batch[0])
            for matrices in zip(*batch, strict=True):
                if in_a_row < _SUCCESSES and self._components.include(block_diag(*matrices)):
                    generators.append(operation_words(matrices, self._sites))
                    in_a_row = -1
                in_a_row += 1
        return generators, in_a_row >= _SUCCESSES and not self._components.is_full

    def _others(self) -> dict[_Kind, tuple[str, Element]]:
        """One symmetry of each kind that no product of those before it has."""
        cell, found = self._equations.cell, {}
        kinds = [(a, r, s) for r, a, s in product((False, True), (False, True), range(cell))]
        if self._equations.finite:
            kinds = [(a, r, s) for a, r, s in kinds if s == (cell - 1) * r]
        present = {(False, False, 0)}
        # Operations with a name come first, so that the group is told in the plainest words.
        attempts = [(self._named_one, (True, False, 0)), (self._searched_one, (True, False, 0))]
        attempts += product((self._named_one, self._searched_one), kinds)
        absent: set[_Kind] = set()
        for attempt, kind in attempts:
            if kind in present or any(_times(kind, other, cell) in absent for other in present):
                continue
            if symmetry := attempt(kind):
                found[kind] = symmetry
                while not (more := {_times(a, b, cell) for a in present for b in found}) <= present:
                    present |= more
            elif attempt == self._searched_one:
                absent.add(kind)
        return found

    def _named_one(self, kind: _Kind) -> tuple[str, Element] | None:
        moved = self._moved(kind[2], kind[1])
        for k in () if moved is None else self._search.solving(moved, self._named_batch, kind[0]):
            words, matrices = self._named[k]
            return conjugated_words(words, kind[0]), Element(matrices, kind[0])
        return None

    def _searched_one(self, kind: _Kind) -> tuple[str, Element] | None:
        moved = self._moved(kind[2], kind[1])
        # If there is a solution, starts find it as often as they found the unitary ones.
        starts = min(_SUCCESSES * self._tried / max(self._solved, 1), _MOST_STARTS)
        for _ in range(ceil(starts / _BATCH)):
            batch = None if moved is None else self._search.solutions(moved, kind[0], _BATCH)
            if batch is None:
                break
            for matrices in zip(*batch, strict=True):
                words = operation_words(matrices, self._sites)
                return conjugated_words(words, kind[0]), Element(matrices, kind[0])
        return None


def _times(first: _Kind, second: _Kind, cell: int) -> _Kind:
    shift = first[2] - second[2] if first[1] else first[2] + second[2]
    return first[0] != second[0], first[1] != second[1], shift % cell


def _motion_words(kind: _Kind, words: str) -> str:
    _, reflected, shift = kind
    if not reflected:
        motion = f"by {shift} site{'s' * (shift > 1)}"
    elif shift % 2:
        motion = f"about the bond between sites {shift // 2} and {shift // 2 + 1}"
    else:
        motion = f"about site {shift // 2}"
    return f"{motion}, with {words}" if words else motion
