"""From a ground state to its named phase."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.origin import Origin
from mpsqcnn.groundstate.result import GroundState
from mpsqcnn.groundstate.series import LAST_CHI, Sample
from mpsqcnn.groundstate.solver import solved
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.phases.gapless import gapless_phase
from mpsqcnn.phases.gapped import continuous_order, gapped_phase
from mpsqcnn.phases.result import Phase, unresolved
from mpsqcnn.phases.scaling import Scaling, scaling_of
from mpsqcnn.states.finite import infinite_part
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_state

_ROUGH_SVD_MIN = 3e-4  # the solver lowers it for as long as it could hide the gap
_LONGER = 5  # times max_correlation_length, up to which a chain that is gapped is solved again
_HOPELESS = Outcome.FIT, Outcome.SEPARATED  # no larger χ changes these

_known: WeakKeyDictionary[MPS, Phase] = WeakKeyDictionary()


def identify(found: GroundState[MPS] | MPS) -> Phase:
    """Name the phase of a ground state, under all the symmetries of its Hamiltonian.

    - `found`: the result of `ground_state`, or its state. An open chain is judged by its bulk.

    Returns a `Phase`. A gapped one is named by its broken symmetries and by the projective class
    of the rest (Chen, Gu and Wen, arXiv:1008.3745). If the solver did not converge, the chain is
    solved again at a series of χ up to 256. That takes seconds, and shows c or a gap.

    >>> import mpsqcnn as mq
    >>> found = identify(mq.ground_state(mq.Hamiltonian({"S0.S1": 1, "S0.S2": 0.5})))
    >>> found.label, found.name, found.degeneracy
    ('SB', 'dimerised', 2)
    """
    state = checked_state(found.state if isinstance(found, GroundState) else found)
    if state.parent is None:
        raise InputError(
            "identify needs a state from ground_state, which knows its Hamiltonian; for other "
            "tensors, call phase(state, symmetry)"
        )
    if state not in _known:
        with one_blas_thread():
            _known[state] = _identified(state)
    return _known[state]


def is_pursued(state: MPS) -> bool:
    """Whether the solver left this state's phase open."""
    origin = state.origin
    return isinstance(origin, Origin) and (origin.gap_closes or origin.outcome != Outcome.SETTLED)


def _identified(given: MPS) -> Phase:
    state: Any = infinite_part(given)
    origin, parent = given.origin, state.parent
    if not (isinstance(origin, Origin) and is_pursued(given)):
        if state.accuracy < 1:
            return _settled_phase(state, parent, origin.ties if isinstance(origin, Origin) else ())
        if state is given:
            return unresolved("this stored state did not converge: solve its Hamiltonian again")
        return unresolved("the ends of the chain reach its middle")
    settings = origin.problem.settings
    if origin.gap_closes:
        note = "the gap closes but the entanglement stays finite, so no conformal theory applies"
        return continuous_order(state, parent, settings.svd_min**2) or Phase(
            "gapless", "multicritical", note=note
        )
    if origin.outcome in _HOPELESS or settings.max_sweeps:
        return unresolved(origin.outcome.value)
    found = scaling_of(state.branches[0], origin)
    if found is None:
        return unresolved(f"{origin.outcome.value}; the entropy neither scales nor saturates")
    if isinstance(found, Scaling):
        return gapless_phase(found, origin.problem)
    state, origin = _solved_again(origin, found.sample)
    if origin.outcome is Outcome.SETTLED:
        return _settled_phase(state, parent, origin.ties)
    return unresolved(
        f"the entropy saturates, so the chain seems gapped, but {origin.outcome.value}"
    )


def _settled_phase(state: InfiniteMPS, parent: MPO, ties: Sequence[InfiniteMPS]) -> Phase:
    own, *others = (gapped_phase(each, parent) for each in (state, *ties))
    phases = [own, *(other for other in others if other.degeneracy)]
    if len(phases) == 1 or not own.degeneracy:
        return own
    ordered = max(phases, key=lambda found: (found.degeneracy, found.name))
    names = " and ".join(sorted({found.name for found in phases}))
    return replace(
        ordered,
        name=f"coexisting {names}",
        degeneracy=sum(found.degeneracy or 0 for found in phases),
        note="states that no symmetry relates have one energy, as at a first-order transition",
        _state=own._state,
    )


def _solved_again(origin: Origin, start: Sample) -> tuple[InfiniteMPS, Any]:
    """Only the solver's checks tell a gap from a gapless chain that has locked into its cell."""
    settings = origin.problem.settings
    longer = replace(
        settings,
        chi_max=settings.chi_max and max(settings.chi_max, LAST_CHI),
        svd_min=max(settings.svd_min, _ROUGH_SVD_MIN),
        max_correlation_length=min(_LONGER * settings.max_correlation_length, 1e4),
    )
    state = solved(origin.problem.renewed(longer), start.state, is_own=True).state
    return state, state.origin
