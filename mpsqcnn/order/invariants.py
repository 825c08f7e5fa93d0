"""The invariants of Pollmann and Turner (arXiv:1204.0704), and the phase that they name."""

from dataclasses import dataclass
from itertools import combinations
from math import nan

import numpy as np

from mpsqcnn.arrays import Array, dagger
from mpsqcnn.errors import InputError, choose
from mpsqcnn.operators.symmetry import SYMMETRY_NAMES, Element, Symmetry, as_symmetry
from mpsqcnn.order.overlap import Overlap, Verdict, overlap
from mpsqcnn.states.finite import infinite_part
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS
from mpsqcnn.states.transfer import mirrored

_SNAP = 0.1  # how far from a root of unity an invariant may be, and still count as that root


@dataclass(frozen=True, eq=False)
class Invariant:
    """An invariant with its evidence, which has one entry for each operation involved.

    - `value`: +1 or −1 (a root of unity for larger groups), 0 if broken, nan if unresolved.
    - `measured`: the trace before it was rounded.
    - `matrices`: the projective representation U on the bond, in the Schmidt basis.
    - `eigenvalues`: the leading one of the transfer matrix between the state and its image.
      Above χ = 48, one below 0.9 is found only to about 1%.
    - `deficits`: −ln|eigenvalue| per site. Above `tolerance`, the symmetry is broken.
    """

    value: complex
    measured: complex
    matrices: tuple[Array, ...]
    eigenvalues: tuple[complex, ...]
    deficits: tuple[float, ...]
    tolerance: float


def spt_invariant(state: MPS, symmetry: str | Symmetry = "time-reversal", bond: int = 0) -> complex:
    """tr(U Ū)/χ or tr(U_g U_h U_g† U_h†)/χ: +1, −1, or 0 when the symmetry is broken.

    `symmetry` is "time-reversal", "conjugation" (K alone), "inversion", "z2xz2", or a `Symmetry`
    with one anti-unitary generator or two commuting unitary ones. `bond` is the cut, on the left
    of that site; inversion is about it. The result is nan if the state is too inaccurate to tell.
    """
    return spt_evidence(state, symmetry, bond).value


def spt_evidence(
    state: MPS, symmetry: str | Symmetry = "time-reversal", bond: int = 0
) -> Invariant:
    """`spt_invariant`, with the projective matrices and eigenvalues that it rests on."""
    whole = infinite_part(state)
    bond = whole.locate(0, bond)
    if isinstance(symmetry, str):
        symmetry = choose("symmetry", symmetry, (*SYMMETRY_NAMES, "inversion"))
    if symmetry == "inversion":
        moved = [branch.translated(bond) for branch in whole.branches]
        found = [_invariant(b, [overlap(b, mirrored(b.left_tensors))], 2) for b in moved]
    else:
        group = as_symmetry(symmetry, whole.dim)
        if not _has_invariant(*group.generators):
            raise InputError(
                f"{group!r} has no single invariant: give one anti-unitary generator that squares "
                "to a phase or two commuting unitary ones, or call phase()"
            )
        found = []
        for branch in whole.branches:
            overlaps = [_overlap_at(branch, element, bond) for element in group.generators]
            found.append(_invariant(branch.translated(bond), overlaps, len(group.elements)))
    if any(other.value != found[0].value for other in found[1:]):
        return Invariant(**{**vars(found[0]), "value": nan})
    return found[0]


def phase(state: MPS, symmetry: str | Symmetry = "time-reversal") -> str:
    """The phase that the invariants name: SB, trivial, SPT, other or unresolved.

    SB means that some element is broken. Under z2xz2t, SPT is the cluster state's phase, and
    the two in which K alone fractionalises are "other".
    """
    whole = infinite_part(state)
    group = as_symmetry(symmetry, whole.dim)
    labels = {_branch_phase(branch, group) for branch in whole.branches}
    return labels.pop() if len(labels) == 1 else "unresolved"


def leaning(state: MPS, group: Symmetry, unbroken: bool) -> str:
    """The phase that a nearly critical state of small χ tends to, however inaccurate it is.

    Between two symmetric phases such a state breaks the symmetry a little. With `unbroken`, that
    is overlooked, and the leading eigenvector of each overlap still names one side.
    """
    branch = infinite_part(state).branches[0]
    judged = branch.with_accuracy(0.002 / max(1, branch.correlation_length()))
    return _branch_phase(judged, group, unbroken)


def _branch_phase(state: InfiniteMPS, group: Symmetry, unbroken: bool = False) -> str:
    overlaps = {}
    for element in group.elements[1:]:
        overlaps[element] = _overlap_at(state, element, 0)
        if overlaps[element].verdict is Verdict.BROKEN and not unbroken:
            return "SB"
    found = {
        elements: _invariant(state, [overlaps[g] for g in elements], len(group.elements))
        for count in (1, 2)
        for elements in combinations(overlaps, count)
        if _has_invariant(*elements)
    }
    values = {key: np.sign(i.measured.real) if unbroken else i.value for key, i in found.items()}
    undecided = any(each.verdict is Verdict.UNRESOLVED for each in overlaps.values())
    if (undecided and not unbroken) or np.isnan(list(values.values())).any():
        return "unresolved"
    if all(value == 1 for value in values.values()):
        return "trivial"
    if group == as_symmetry("z2xz2t", group.dim):
        conjugation = as_symmetry("conjugation", group.dim).generators[0]
        if any(g.acts_like(conjugation) and value != 1 for (g, *_), value in values.items()):
            return "other"
    return "SPT"


def _has_invariant(*elements: Element) -> bool:
    """One anti-unitary element whose square is a phase, or two unitary ones that commute."""
    if [element.antiunitary for element in elements] == [True]:
        square = elements[0] * elements[0]
        return square.acts_like(square * square)
    if [element.antiunitary for element in elements] == [False, False]:
        return (elements[0] * elements[1]).acts_like(elements[1] * elements[0])
    return False


def _overlap_at(state: InfiniteMPS, element: Element, bond: int) -> Overlap:
    image = state.transformed(element).translated(bond)
    return overlap(state.with_cell(image.cell).translated(bond), image.tensors)


def _invariant(state: InfiniteMPS, overlaps: list[Overlap], order: int) -> Invariant:
    """The traces are weighted by Λ², since U is accurate only where the state has weight."""
    eigenvalues, matrices, deficits, tolerances, verdicts = zip(*overlaps, strict=True)
    if len(matrices) == 1:
        product = matrices[0] @ matrices[0].conj()
    else:
        product = matrices[0] @ matrices[1] @ dagger(matrices[0]) @ dagger(matrices[1])
    measured = complex(state.schmidt_values(0) ** 2 @ product.diagonal())
    root = complex(np.exp(2j * np.pi * round(np.angle(measured) * order / (2 * np.pi)) / order))
    value: complex = round(root.real) if abs(root.imag) < 1e-9 else root
    if Verdict.BROKEN in verdicts:
        value = 0
    elif Verdict.UNRESOLVED in verdicts or abs(measured - root) > _SNAP:
        value = nan
    return Invariant(value, measured, matrices, eigenvalues, deficits, tolerances[0])
