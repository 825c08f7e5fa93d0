"""Whether a state is known to have a gap, at no cost if the solver has already said so."""

from mpsqcnn.states.infinite import CRITICAL, InfiniteMPS
from mpsqcnn.states.mps import MPS

WITHOUT_GAP = "gapless", "unresolved"  # the labels of states that are not known to have one


def has_gap(state: MPS) -> bool:
    """An open chain always has one. An unconverged state is pursued, as by `identify`."""
    if not isinstance(state, InfiniteMPS):
        return True
    if state.origin is not None:
        from mpsqcnn.phases import identification  # imports TeNPy, which the solver has done

        if identification.is_pursued(state):
            return identification.identify(state).label not in WITHOUT_GAP
    return state.accuracy < 1 and state.criticality <= CRITICAL
