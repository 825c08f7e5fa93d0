"""The phase of a gapped ground state, under all of its Hamiltonian's symmetries."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mpsqcnn.operators.mpo import MPO
from mpsqcnn.phases.breaking import Stabiliser, UndecidedError
from mpsqcnn.phases.correlations import wave_vector
from mpsqcnn.phases.names import ordered_name, topological_name, trivial_name
from mpsqcnn.phases.operations import Operations, fingerprints
from mpsqcnn.phases.order_parameter import OrderParameter, shortest_order_parameter
from mpsqcnn.phases.projective import BondInvariant, bond_invariants
from mpsqcnn.phases.result import Phase, unresolved
from mpsqcnn.states.infinite import ROUGHLY, InfiniteMPS

_CHI = 32, 48  # a wider state is cut between these: no symmetry depends on its last Schmidt values
_REPORTED = 4  # invariants of each kind
_MARKED = 64  # operations and invariants, by which a study tells like names apart


def gapped_phase(state: InfiniteMPS, parent: MPO) -> Phase:
    """Of one branch of the state."""
    branch = state.branches[0]
    stabiliser = Stabiliser(narrowed(branch), Operations(parent, branch.cell))
    try:
        return _judged(branch, stabiliser)
    except UndecidedError:
        return unresolved("the state is too inaccurate to tell which symmetries it has")


def continuous_order(state: InfiniteMPS, parent: MPO, accuracy: float) -> Phase | None:
    """A ferromagnet's order is conserved, so it stands though its spin waves are gapless."""
    branch = state.branches[0].with_accuracy(accuracy)
    stabiliser = Stabiliser(branch, Operations(parent, branch.cell))
    return _judged(branch, stabiliser) if stabiliser.is_continuous_broken else None


def narrowed(state: InfiniteMPS, chi: tuple[int, int] = _CHI) -> InfiniteMPS:
    """Cut at the widest gap in the Schmidt values of all bonds, which splits no multiplet."""
    if state.chi <= chi[1]:
        return state
    bonds = [state.schmidt_values(bond) for bond in range(state.cell)]
    high, low = (max(values[k] for values in bonds if len(values) > k) for k in chi)
    pooled = np.sort([v for values in bonds for v in values if low <= v <= high])
    floor = np.sqrt(np.prod(pooled[np.argmax(pooled[1:] / pooled[:-1]) :][:2]))
    sizes = [int((values > floor).sum()) for values in [*bonds, bonds[0]]]
    tensors = [t[: sizes[k], :, : sizes[k + 1]] for k, t in enumerate(state.tensors)]
    accuracy = None if state.criticality else state.accuracy
    return InfiniteMPS(tensors, accuracy, state.sites).branches[0]


def _judged(state: InfiniteMPS, stabiliser: Stabiliser) -> Phase:
    degeneracy = stabiliser.degeneracy
    order = shortest_order_parameter(stabiliser) if degeneracy > 1 else None
    invariants = [] if stabiliser.is_continuous_broken else _weakest_invariants(stabiliser)
    protected = [invariant for invariant in invariants if invariant.turns]
    parts = [_plainest_name(stabiliser, order)] if degeneracy > 1 else []
    if not stabiliser.is_continuous_broken and stabiliser.is_majorana:
        parts.append("Majorana")
    if protected:
        parts.append("SPT" if parts else topological_name(stabiliser, protected))
    return Phase(
        label="SB" if degeneracy > 1 else "SPT" if parts else "trivial",
        name=" + ".join(parts) or trivial_name(stabiliser),
        degeneracy=degeneracy,
        broken=tuple(stabiliser.broken()) if degeneracy > 1 else (),
        order_parameter=order and order.value,
        order_operator=order and order.words,
        order_matrices=order and order.matrices,
        invariants=_reported(invariants, stabiliser),
        note="an open chain has a Majorana zero mode at each end" * ("Majorana" in parts),
        _state=state,
        _wave_vector=partial(_wave_vector, stabiliser.state, order and order.wave_vector),
        _marks=_marks(stabiliser, invariants),
    )


def _plainest_name(stabiliser: Stabiliser, order: OrderParameter | None) -> str:
    """That of the branch with the shortest period, so that all branches have one name."""
    state, group = stabiliser.state, stabiliser.group
    if state.period() > 1 and not stabiliser.is_continuous_broken:
        images = group.turned(group.views(state, 2), 2, group.elements)
        for shift in range(1, state.period()):
            mismatches = abs(np.roll(images, shift, 1) - images).max(axis=(1, 2, 3))
            for number in np.flatnonzero(mismatches < stabiliser.view_error):
                plain = state.transformed(group.elements[number].shortest())
                if plain.period() < state.period():
                    other = Stabiliser(plain, group)
                    return ordered_name(other, shortest_order_parameter(other))
    return ordered_name(stabiliser, order)


def _weakest_invariants(stabiliser: Stabiliser) -> list[BondInvariant]:
    """Those of a translate that has none but 1, if there is one: dimers protect no edge."""
    group, found = stabiliser.group, bond_invariants(stabiliser)
    kept = [each.operation.shift for each in stabiliser.spatial if not each.operation.reflected]
    shifts = [m.shift for m in group.motions[1:] if not m.reflected]
    for shift in (shift for shift in shifts if shift < min(kept, default=group.cell)):
        if any(invariant.turns for invariant in found):
            moved = Stabiliser(stabiliser.image(shift), group)
            other = bond_invariants(moved)
            found = found if any(invariant.turns for invariant in other) else other
    return found


def _reported(invariants: Sequence[BondInvariant], stabiliser: Stabiliser) -> dict[str, complex]:
    """The first few of each kind, with those that are not 1 in front."""
    kinds: dict[str, list[BondInvariant]] = {}
    for invariant in sorted(invariants, key=lambda invariant: not invariant.turns):
        kinds.setdefault(invariant.kind, []).append(invariant)
    found: dict[str, complex] = {}
    for listed in kinds.values():
        for invariant in listed[:_REPORTED]:
            found.setdefault(invariant.words(stabiliser), invariant.value)
    return found


def _marks(stabiliser: Stabiliser, invariants: Sequence[BondInvariant]) -> dict[str, float]:
    """What is the same on every branch, under keys that the same operation has at any point."""
    if stabiliser.is_continuous_broken:
        return {}
    if stabiliser.degeneracy > 1:
        elements = stabiliser.group.elements[:_MARKED]
        central = [g for g in elements if all((g * h).acts_like(h * g) for h in elements)]
        translations = {motion.shift for motion in stabiliser.group.motions if not motion.reflected}
        uniform = [g for g in central if len(g.shortest().matrices) == 1 or 1 not in translations]
        return {
            f"{mark:.5f}": float(stabiliser.keeps(g))
            for g, mark in zip(uniform, fingerprints(uniform or elements), strict=False)
        }
    return {
        f"{each.kind} {fingerprints(each.elements).round(5)}": float(each.turns)
        for each in invariants[:_MARKED]
        if each.elements
    }


def _wave_vector(state: InfiniteMPS, of_order: float | None) -> float | None:
    if of_order is not None:
        return of_order
    return wave_vector(state, state.correlation_length(ROUGHLY))
