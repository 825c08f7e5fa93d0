"""The class of the projective representation that unbroken symmetries have on a bond.

Each invariant is a relation that holds on the sites, and holds on the bond only up to a phase
(Pollmann and Turner, arXiv:1204.0704). All are 1 for a product state.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm, orth, schur

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.operators.detection.equations import Equations
from mpsqcnn.operators.detection.frames import charge_frame
from mpsqcnn.operators.detection.group import Operation
from mpsqcnn.operators.detection.words import element_words
from mpsqcnn.operators.symmetry import Element, is_phase
from mpsqcnn.phases.breaking import Kept, Stabiliser, UndecidedError
from mpsqcnn.phases.operations import carried, composed, fingerprints

_LARGEST_ORDER = 8  # of an invariant: that of Z8 × Z8, on the largest cell that is searched in time
_SNAP = 0.1  # how far from a root of unity an invariant may be
_SMALL_TURN = 0.2  # radians for each unit of charge, so that no charge on a bond winds round
_EXACT = 1e-6  # of a relation between operations on the sites
_MOST_CHARGES = 4  # whose sums and differences are tried


class BondInvariant(NamedTuple):
    """The phase that a relation between the `elements` has on the bond."""

    kind: str
    elements: tuple[Element, ...]
    measured: complex

    @property
    def turns(self) -> Fraction:
        """That phase over 2π."""
        if abs(self.measured - 1) < _SNAP:
            return Fraction(0)
        turns = Fraction(np.angle(self.measured) / (2 * np.pi)).limit_denominator(_LARGEST_ORDER)
        if abs(self.measured - np.exp(2j * np.pi * float(turns))) > _SNAP:
            raise UndecidedError
        return turns % 1

    @property
    def value(self) -> complex:
        root = complex(np.exp(2j * np.pi * float(self.turns)))
        return round(root.real) if self.turns.denominator <= 2 else root

    @property
    def is_uniform(self) -> bool:
        return all(len(element.shortest().matrices) == 1 for element in self.elements)

    def words(self, stabiliser: Stabiliser) -> str:
        named = (f"[{element_words(e, stabiliser.group.sites) or '1'}]" for e in self.elements)
        return self.kind.format(*named)


COMMUTATOR = "the commutator of {} and {}"
SQUARE = "the square of {}"
FULL_TURN = "a rotation by 2π"
_TWO_SQUARES = "the product of the squares of {} and {}"
_MIRROR = "the square of the reflection with {}"


def bond_invariants(stabiliser: Stabiliser) -> list[BondInvariant]:
    """All on bond 0, in an order that depends on the group alone."""
    kept = stabiliser.on_site
    marks = fingerprints([each.operation.element for each in kept])
    order = sorted(range(len(kept)), key=lambda k: (_support(kept[k].operation.element), marks[k]))
    unitary, antiunitary = (
        [kept[k] for k in order if k and kept[k].operation.element.antiunitary == kind]
        for kind in (False, True)
    )
    last = stabiliser.group.cell - 1
    mirrors = [
        each.after(mirror)
        for mirror in stabiliser.spatial
        for each in kept
        if mirror.operation[1:] == (last, True)
    ]
    return [
        *_commutators(unitary),
        *_full_turns(stabiliser, mirrors[:1]),
        *_squares(antiunitary),
        *_mirror_squares(mirrors),
    ]


def _support(element: Element) -> tuple[int, list[int]]:
    """How many sites it acts on, and which. No basis changes the order that this gives."""
    sites = [k for k, u in enumerate(element.matrices) if not is_phase(u)]
    return len(sites), sites


def _is_identity(element: Element) -> bool:
    return not _support(element)[0]


def _commutators(kept: Sequence[Kept]) -> Iterator[BondInvariant]:
    """Taken on the leading Schmidt state, where U is most accurate."""
    if len(kept) < 2:
        return
    elements = [each.operation.element for each in kept]
    commute = np.ones((len(kept), len(kept)), bool)
    for stack in map(np.array, zip(*(element.matrices for element in elements), strict=True)):
        products = stack[:, None] @ stack
        traces = np.einsum("ghab,hgab->gh", products, products.conj())
        commute &= abs(traces) > stack.shape[1] - _EXACT
    matrices = np.array([each.matrix for each in kept])
    columns = np.einsum("gab,hb->gha", matrices, matrices[:, :, 0])
    phases = np.einsum("gha,hga->gh", columns, columns.conj())
    for g, h in np.argwhere(np.triu(commute, 1)):
        yield BondInvariant(COMMUTATOR, (elements[g], elements[h]), phases[g, h])


def _squares(kept: Sequence[Kept]) -> Iterator[BondInvariant]:
    """Kramers' sign of an anti-unitary operation, or of two whose squares cancel."""
    squares = [(each.operation.element, each.after(each)) for each in kept]
    longer = []
    for element, square in squares:
        if _is_identity(square.operation.element):
            yield BondInvariant(SQUARE, (element,), square.matrix[0, 0])
        else:
            longer.append((element, square))
    for (first, one), (second, other) in product(longer, repeat=2):
        if _is_identity(one.operation.element * other.operation.element):
            measured = one.matrix[0] @ other.matrix[:, 0]
            yield BondInvariant(_TWO_SQUARES, (first, second), measured)


def _mirror_squares(mirrors: Sequence[Kept]) -> Iterator[BondInvariant]:
    for operation, matrix in mirrors:
        if not operation.element.antiunitary and _is_identity(composed(operation, operation)[0]):
            yield BondInvariant(_MIRROR, (operation.element,), matrix[0] @ matrix[:, 0].conj())


def _full_turns(stabiliser: Stabiliser, mirrors: Sequence[Kept]) -> Iterator[BondInvariant]:
    """The charge on one side of the bond, less its mean, is a fraction that symmetry may fix."""
    if not stabiliser.group.charges:
        return
    equations = Equations([stabiliser.group.parent], stabiliser.group.period)
    frame = charge_frame(equations, keep_basis=False)
    sites = list(zip(frame.bases, frame.levels, strict=True))
    charges = [
        [u * (q[:, k] - q[:, k].mean()) @ dagger(u) for u, q in sites]
        for k in range(min(frame.levels[0].shape[1], _MOST_CHARGES))
    ]
    free = np.array([_unconstrained(charge, stabiliser, mirrors) for charge in charges])
    fractions = np.array([_edge_charge(charge, stabiliser) for charge in charges])
    for weights in product((0, 1, -1), repeat=len(charges)):
        if weights > (0,) * len(charges) and abs(weights @ free).max() < _EXACT:
            yield BondInvariant(FULL_TURN, (), np.exp(2j * np.pi * (weights @ fractions)))


def _unconstrained(charge: list[Array], stabiliser: Stabiliser, mirrors: Sequence[Kept]) -> Array:
    """The part of a charge whose mean on one side of the bond no unbroken operation reverses."""

    def flat(matrices: Sequence[Array]) -> Array:
        return np.concatenate([matrix.ravel() for matrix in matrices])

    def turned(matrices: Sequence[Array], element: Element) -> list[Array]:
        return [element.on_operator(matrix, site) for site, matrix in enumerate(matrices)]

    for mirror, _ in mirrors:
        other_side = turned(carried(charge, mirror), mirror.element)
        charge = [(own - other) / 2 for own, other in zip(charge, other_side, strict=True)]
    mean = np.mean([flat(turned(charge, kept[0].element)) for kept in stabiliser.on_site], axis=0)
    commutators = [
        flat([a @ b - b @ a for a, b in zip(*pair, strict=True)])
        for pair in combinations(stabiliser.group.charges, 2)
    ]
    if abs(np.array(commutators)).max(initial=0) < _EXACT:
        return mean
    simple = orth(np.transpose(commutators), _EXACT)
    return mean - simple @ (dagger(simple) @ mean)


def _edge_charge(charge: list[Array], stabiliser: Stabiliser) -> float:
    """That of the likeliest Schmidt state, less the mean."""
    angle = _SMALL_TURN / max(float(np.linalg.norm(matrix, 2)) for matrix in charge)
    kept = stabiliser.kept(Operation(Element([expm(1j * angle * matrix) for matrix in charge])))
    if kept is None:
        raise UndecidedError
    form, basis = schur(kept.matrix, output="complex")
    weights = stabiliser.state.schmidt_values(0) ** 2 @ abs(basis) ** 2
    return (
        float(weights @ np.angle(form[weights.argmax(), weights.argmax()] / form.diagonal()))
        / angle
    )
