"""The label that a symmetry's invariants give a state."""

from itertools import combinations

import numpy as np

from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.order.fidelity import Verdict
from mpsqcnn.order.invariants import has_invariant, invariant_from, overlap_with_image
from mpsqcnn.states.finite import infinite_part
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS


def phase(state: MPS, symmetry: str | Symmetry = "time-reversal") -> str:
    """The phase that the invariants name: SB, trivial, SPT, other or unresolved.

    SB means that some element is broken. Under z2xz2t, SPT is the cluster state's phase, and
    the two in which K alone fractionalises are "other".
    """
    whole = infinite_part(state)
    group = as_symmetry(symmetry, whole.pattern)
    labels = {_branch_phase(branch, group) for branch in whole.branches}
    return labels.pop() if len(labels) == 1 else "unresolved"


def finite_entanglement_phase(state: MPS, group: Symmetry, unbroken: bool) -> str:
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
        overlaps[element] = overlap_with_image(state, element, 0)
        if overlaps[element].verdict is Verdict.BROKEN and not unbroken:
            return "SB"
    found = {
        elements: invariant_from(state, [overlaps[g] for g in elements], len(group.elements))
        for count in (1, 2)
        for elements in combinations(overlaps, count)
        if has_invariant(*elements)
    }
    values = {key: np.sign(i.measured.real) if unbroken else i.value for key, i in found.items()}
    undecided = any(each.verdict is Verdict.UNRESOLVED for each in overlaps.values())
    if (undecided and not unbroken) or np.isnan(list(values.values())).any():
        return "unresolved"
    if all(value == 1 for value in values.values()):
        return "trivial"
    spins = all(site.kind == "spin" for site in state.pattern)
    if spins and group == as_symmetry("z2xz2t", state.pattern):
        conjugation = as_symmetry("conjugation", state.pattern).generators[0]
        if any(g.acts_like(conjugation) and value != 1 for (g, *_), value in values.items()):
            return "other"
    return "SPT"
