"""Short names for a legend.

A name must not change where H gains a symmetry, as it often does at the edge of a diagram. So it
rests on the order and on the edge states, and never on the name of the group.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import inf, pi

import numpy as np

from mpsqcnn.operators.spins import PAULIS
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.phases.breaking import Stabiliser
from mpsqcnn.phases.order_parameter import OrderParameter
from mpsqcnn.phases.projective import COMMUTATOR, FULL_TURN, SQUARE, BondInvariant

_PURE = 0.999  # the share of an order that makes it one axis, or one wave
_MOST_SITES_IN_A_DENSITY = 24
_WHOLE = 1e-3  # how far a quantised density may be from its fraction


def ordered_name(stabiliser: Stabiliser, order: OrderParameter | None) -> str:
    degeneracy, state = stabiliser.degeneracy, stabiliser.state
    if degeneracy == inf:
        return "isotropic ferromagnet"
    period, on_site = state.period(), not all(map(stabiliser.keeps, stabiliser.group.elements))
    particles = any(site.kind not in ("spin", "clock", "qudit") for site in state.pattern)
    name, usual = (
        f"period-{period} order" if period > 1 and order and order.wave_vector else "",
        period,
    )
    if order and order.sites == 1:
        if not order.wave_vector:
            name, usual = "" if particles else f"ferromagnet{_axis(order)}", 2
        elif particles:
            name = f"period-{period} density wave"
        elif period == 2:
            name = f"period-2 antiferromagnet{_axis(order)}"
        elif period == 4 and order.wave_vector == pi / 2 and order.spectrum.max() > _PURE / 2:
            name = f"antiphase{_axis(order)}"
        else:
            name = f"period-{period} crystal"
    elif name and not on_site:
        name = {2: "dimerised", 3: "trimerised"}.get(period, f"period-{period} bond order")
    if not name:
        return f"{degeneracy}-fold {'bond ' * bool(order and order.sites == 2)}order"
    return name if degeneracy == usual else f"{degeneracy}-fold {name}"


def _axis(order: OrderParameter) -> str:
    """An order along z, or along no axis, needs no word."""
    if order.matrices.shape[1] != 2:
        return ""
    weights = (abs(np.einsum("kab,jab->jk", PAULIS[1:3].conj(), order.matrices)) ** 2).sum(axis=0)
    along = weights > 2 * _PURE * np.linalg.norm(order.matrices) ** 2
    return " along x" if along[0] else " along y" if along[1] else ""


def topological_name(stabiliser: Stabiliser, invariants: Sequence[BondInvariant]) -> str:
    """From the invariants that are not 1, of which there must be some."""
    order = max(invariant.turns.denominator for invariant in invariants)
    if order > 2:
        highest = [each for each in invariants if each.turns.denominator == order]
        turns = next(filter(_joins_sublattices, highest), highest[0]).turns
        return f"SPT, class {turns.numerator} of Z{order}"
    rotations = (each.is_uniform for each in invariants if each.kind in (COMMUTATOR, FULL_TURN))
    sites = stabiliser.state.pattern
    if all(site.kind == "spin" for site in sites) and (stabiliser.state.dim > 2 or any(rotations)):
        return "Haldane"
    if stabiliser.state.dim > 2:
        return "SPT"
    # These two signs tell apart the classes of a real chain with a spin flip.
    kramers = [each.elements[0] for each in invariants if each.kind == SQUARE]
    conjugation, reversal = (
        any(Element([u] * len(e.matrices), True).acts_like(e) for e in kramers) for u in PAULIS[:2]
    )
    return "SPT" + f", K² = {'T² = ' * reversal}−1" * conjugation


def _joins_sublattices(invariant: BondInvariant) -> bool:
    """Whether it is of one operation on even sites and then on odd ones, which any basis keeps."""
    if len(invariant.elements) != 2:
        return False
    first, second = (element.matrices for element in invariant.elements)
    if len(first) != 2 or first[0].shape != first[1].shape:
        return False
    identity = np.eye(len(first[0]))
    return Element([*first, *second]).acts_like(Element([first[0], identity, identity, first[0]]))


def trivial_name(stabiliser: Stabiliser) -> str:
    """Plateaux and Mott lobes differ by their density. Two levels leave no choice of it."""
    state, group = stabiliser.state, stabiliser.group
    particles = any(site.kind != "spin" for site in state.pattern)
    if group.parent.span == 1 or (state.dim == 2 and group.parent.cell == 1) or not group.charges:
        return "trivial"
    name = "N" if particles else "Sz"
    operators = [site.operators.get(name, np.zeros((site.dim,) * 2)) for site in group.sites]
    if not group.conserves(operators):
        return "trivial"
    starts = range(group.cell)
    means = [np.vdot(state.density_matrix(1, k), operators[k % group.period]) for k in starts]
    mean = float(np.mean(means).real)
    density = Fraction(mean).limit_denominator(_MOST_SITES_IN_A_DENSITY)
    return f"trivial, {name} = {density}" if density and abs(density - mean) < _WHOLE else "trivial"
