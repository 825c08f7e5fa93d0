"""The invariants of Pollmann and Turner (arXiv:1204.0704)."""

from dataclasses import dataclass
from math import nan

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError, choose
from mpsqcnn.operators.sites import Sites, along, describe
from mpsqcnn.operators.symmetry import SYMMETRY_NAMES, Element, Symmetry, as_symmetry
from mpsqcnn.order.fidelity import Overlap, Verdict, overlap
from mpsqcnn.states.finite import infinite_part
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS
from mpsqcnn.states.transfer import mirrored

_SNAP = 0.1  # how far from a root of unity an invariant may be, and still count as that root


@dataclass(frozen=True, eq=False)
class Invariant:
    """A topological invariant with its evidence, as `spt_evidence` returns it.

    - `value`: +1 or −1 (a root of unity for larger groups), 0 if broken, nan if unresolved.
    - `measured`: the trace before it was rounded.
    - `matrices`: for each generator, the matrix U by which it acts on the bond, in the Schmidt
      basis.
    - `eigenvalues`: for each generator, the leading eigenvalue of the transfer matrix between the
      state and its image. Above χ = 48, one below 0.9 is found only to about 1%.
    - `deficits`: for each generator, the infidelity per site between the state and its image.
    - `tolerance`: the infidelity that the state's own error explains. A larger one means that the
      symmetry is broken.
    """

    value: complex
    measured: complex
    matrices: tuple[Array, ...]
    eigenvalues: tuple[complex, ...]
    deficits: tuple[float, ...]
    tolerance: float

    def __repr__(self) -> str:
        trace = "broken" if self.value == 0 else f"measured {_rounded(self.measured)}"
        return (
            f"<Invariant: {_rounded(self.value)}, {trace}, infidelity "
            f"{max(0.0, *self.deficits):.1e} per site against a tolerance of {self.tolerance:.1e}>"
        )


def _rounded(value: complex) -> str:
    value = complex(round(value.real, 4) + 0.0, round(value.imag, 4))
    return f"{value if value.imag else value.real:g}"


def spt_invariant(state: MPS, symmetry: str | Symmetry = "time-reversal", bond: int = 0) -> complex:
    """The topological invariant of Pollmann and Turner (arXiv:1204.0704).

    An unbroken symmetry acts on a bond of the MPS as a matrix U. The invariant is tr(U Ū)/χ for an
    anti-unitary symmetry or for inversion, and tr(U_g U_h U_g† U_h†)/χ for two unitary ones.

    - `state`: infinite, or an open chain, which is judged by its bulk.
    - `symmetry`: "time-reversal", "conjugation" (K alone), "inversion", "z2xz2", or a `Symmetry`
      with one anti-unitary generator or two commuting unitary ones.
    - `bond`: the cut, on the left of the site with this number. Inversion is about it.

    Returns +1 in the trivial phase and −1 in the topological one, or a root of unity for larger
    groups. It is 0 if the symmetry is broken, and nan if the state is too inaccurate to tell.
    """
    return spt_evidence(state, symmetry, bond).value


def spt_evidence(
    state: MPS, symmetry: str | Symmetry = "time-reversal", bond: int = 0
) -> Invariant:
    """`spt_invariant`, with the matrices and eigenvalues that it rests on (arXiv:1204.0704).

    - `state`, `symmetry`, `bond`: as for `spt_invariant`.

    Returns an `Invariant`.
    """
    whole = infinite_part(state)
    bond = whole.locate(0, bond)
    if isinstance(symmetry, str):
        symmetry = choose("symmetry", symmetry, (*SYMMETRY_NAMES, "inversion"))
    if symmetry == "inversion":
        require_palindrome(along(whole.pattern, bond, whole.cell))
        moved = [branch.translated(bond) for branch in whole.branches]
        found = [invariant_from(b, [overlap(b, mirrored(b.left_tensors))], 2) for b in moved]
    else:
        group = as_symmetry(symmetry, whole.pattern)
        if not has_invariant(*group.generators):
            raise InputError(
                f"{group!r} has no single invariant: give one anti-unitary generator that squares "
                "to a phase or two commuting unitary ones, or call phase()"
            )
        found = []
        for branch in whole.branches:
            overlaps = [overlap_with_image(branch, element, bond) for element in group.generators]
            found.append(invariant_from(branch.translated(bond), overlaps, len(group.elements)))
    if any(other.value != found[0].value for other in found[1:]):
        return Invariant(**{**vars(found[0]), "value": nan})
    return found[0]


def require_palindrome(sites: Sites) -> None:
    """A reflection must put each site on one of its own kind."""
    if [site.plain for site in sites] != [site.plain for site in reversed(sites)]:
        raise InputError(f"this reflection would exchange {describe(sites)} sites")


def has_invariant(*elements: Element) -> bool:
    """One anti-unitary element whose square is a phase, or two unitary ones that commute."""
    if [element.antiunitary for element in elements] == [True]:
        square = elements[0] * elements[0]
        return square.acts_like(square * square)
    if [element.antiunitary for element in elements] == [False, False]:
        return (elements[0] * elements[1]).acts_like(elements[1] * elements[0])
    return False


def overlap_with_image(state: InfiniteMPS, element: Element, bond: int) -> Overlap:
    image = state.transformed(element).translated(bond)
    return overlap(state.with_cell(image.cell).translated(bond), image.tensors)


def invariant_from(state: InfiniteMPS, overlaps: list[Overlap], order: int) -> Invariant:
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
