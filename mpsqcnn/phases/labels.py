"""The label that a symmetry's invariants give a state."""

from itertools import combinations

import numpy as np

from mpsqcnn.operators.invariance import require_symmetry, shortest_translation
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.order.fidelity import Verdict, overlap, spontaneous
from mpsqcnn.order.invariants import has_invariant, invariant_from, overlap_with_image
from mpsqcnn.phases.gapped import narrowed
from mpsqcnn.phases.identification import identify, is_pursued
from mpsqcnn.states.finite import infinite_part
from mpsqcnn.states.infinite import CRITICAL, InfiniteMPS
from mpsqcnn.states.mps import MPS


def phase(state: MPS, symmetry: str | Symmetry | None = None) -> str:
    """Classify a state under one symmetry, by the invariants of arXiv:1204.0704.

    - `state`: infinite, or an open chain, which is judged by its bulk.
    - `symmetry`: the group to judge it under, together with its Hamiltonian's translations. It is
      refused if the Hamiltonian lacks it. By default a state from the solver is judged under all of
      its Hamiltonian's symmetries, as by `identify`, and any other under time reversal.

    Returns "SB" if some element is spontaneously broken, "SPT" for a symmetry-protected topological
    phase, or else "trivial", "gapless" or "unresolved". Under z2xz2t, "SPT" is the cluster state's
    phase, and the two in which K alone acts projectively are "other".
    """
    whole = infinite_part(state)
    if symmetry is None and state.parent:
        return identify(state).label
    group = as_symmetry(symmetry or "time-reversal", whole.pattern)
    require_symmetry(state.parent, group, "phase()")
    if is_pursued(state):
        found = identify(state)
        if found._state is None:
            return found.label
        whole = found._state
    if whole.criticality > CRITICAL:
        return "unresolved"
    step = shortest_translation(whole.parent) if whole.parent and not whole.parent.finite else 0
    labels = {_branch_phase(narrowed(branch), group, step) for branch in whole.branches}
    return labels.pop() if len(labels) == 1 else "unresolved"


def _branch_phase(state: InfiniteMPS, group: Symmetry, step: int) -> str:
    """`step` is that of H's translations, or 0 if they are not known."""
    overlaps, verdicts = {}, []
    if step % state.cell:
        verdicts.append(spontaneous(overlap(state, state.translated(step).tensors), state).verdict)
    for element in group.elements[1:]:
        if Verdict.BROKEN not in verdicts:
            each = overlap_with_image(state, element, 0)
            overlaps[element] = spontaneous(each, state) if step else each
            verdicts.append(overlaps[element].verdict)
    if Verdict.BROKEN in verdicts:
        return "SB"
    found = {
        elements: invariant_from(state, [overlaps[g] for g in elements], len(group.elements))
        for count in (1, 2)
        for elements in combinations(overlaps, count)
        if has_invariant(*elements)
    }
    values = {key: i.value for key, i in found.items()}
    if Verdict.UNRESOLVED in verdicts or np.isnan(list(values.values())).any():
        return "unresolved"
    if all(value == 1 for value in values.values()):
        return "trivial"
    spins = all(site.kind == "spin" for site in state.pattern)
    if spins and group == as_symmetry("z2xz2t", state.pattern):
        conjugation = as_symmetry("conjugation", state.pattern).generators[0]
        if any(g.acts_like(conjugation) and value != 1 for (g, *_), value in values.items()):
            return "other"
    return "SPT"
