"""From a ground state to its named phase."""

from collections.abc import Sequence
from dataclasses import replace
from math import lcm
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.excitations.spectrum import Spectrum
from mpsqcnn.groundstate.origin import Origin
from mpsqcnn.groundstate.result import GroundState
from mpsqcnn.groundstate.series import Sample
from mpsqcnn.groundstate.solver import solved
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.phases.gapless import gapless_phase
from mpsqcnn.phases.gapped import continuous_order, gapped_phase
from mpsqcnn.phases.operations import Operations
from mpsqcnn.phases.result import Phase, unresolved
from mpsqcnn.phases.scaling import Scaling, scaling_of
from mpsqcnn.states.finite import infinite_part
from mpsqcnn.states.infinite import ROUGHLY, InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_state

_ROUGH_SVD_MIN = 3e-4  # the solver lowers it for as long as it could hide the gap
_LONGER = 5  # times max_correlation_length, up to which a chain that is gapped is solved again
_LONG = 60  # sites
_LEAST_CHI, _MOST_CHI = 96, 384  # for a chain that is solved again
_RESOLVED = 0.1  # accuracy·ξ: beyond it, truncation may have put a state across a transition
_MOMENTA = np.array([1.0, 2.5])  # at which no band touches zero but by chance
_FLAT = 1e-4  # of the weakest coupling: an energy that is only the error of a level
_HOPELESS = Outcome.FIT, Outcome.SEPARATED  # no larger χ changes these

_known: WeakKeyDictionary[MPS, Phase] = WeakKeyDictionary()


def identify(found: GroundState[MPS] | MPS) -> Phase:
    """Name the phase of a ground state, under all the symmetries of its Hamiltonian.

    - `found`: the result of `ground_state`, or its state. An open chain is judged by its bulk.

    Returns a `Phase`. A gapped one is named by its broken symmetries and by the projective class
    of the rest (Chen, Gu and Wen, arXiv:1008.3745). If the solver did not converge, the chain is
    solved again at a series of χ up to 256. That takes seconds, and shows a gap or the central
    charge (Pollmann, Mukerjee, Turner and Moore, arXiv:0812.2903).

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
        return _unentangled_phase(state, origin)
    if origin.outcome in _HOPELESS or settings.max_sweeps:
        return unresolved(origin.outcome.value)
    found = scaling_of(state.branches[0], origin)
    if found is None:
        return unresolved(f"{origin.outcome.value}; the entropy neither scales nor saturates")
    if isinstance(found, Scaling):
        return gapless_phase(found, origin.problem)
    # A gapless chain that has locked into its cell saturates early, and only convergence shows a
    # gap there. At long lengths that would take minutes, and the series' own χ has to do.
    is_long = found.sample.correlation_length > _LONG
    chi = max(found.sample.chi, _LEAST_CHI) if is_long else _MOST_CHI
    state, origin = _solved_again(origin, found.sample, chi)
    if origin.gap_closes:
        return _unentangled_phase(state, origin)
    is_resolved = is_long and state.accuracy * state.correlation_length(ROUGHLY) < _RESOLVED
    if origin.outcome is Outcome.SETTLED or (origin.outcome is Outcome.CHI and is_resolved):
        return _settled_phase(state, parent, origin.ties)
    return unresolved(
        f"the entropy saturates, so the chain seems gapped, but {origin.outcome.value}"
    )


def _unentangled_phase(state: InfiniteMPS, origin: Origin) -> Phase:
    """The gap closes, though a finite χ holds the state."""
    problem, branch = origin.problem, state.branches[0]
    spectrum = Spectrum(branch, problem.operator, problem.exact, problem.weakest)
    if spectrum.dispersion(_MOMENTA, True).max() < _FLAT * problem.weakest * problem.mpo.scale:
        return unresolved(
            "a whole band has zero energy, so the ground state is macroscopically degenerate"
        )
    note = "the gap closes but the entanglement stays finite, so no conformal theory applies"
    order = continuous_order(state, problem.exact, problem.settings.svd_min**2)
    return order or Phase("gapless", "multicritical", note=note)


def _settled_phase(state: InfiniteMPS, parent: MPO, ties: Sequence[InfiniteMPS]) -> Phase:
    distinct = [state]
    for tie in ties:
        groups = ((Operations(parent, lcm(tie.cell, known.cell)), known) for known in distinct)
        if not any(group.relates(known.branches[0], tie.branches[0]) for group, known in groups):
            distinct.append(tie)
    own, *others = (gapped_phase(each, parent) for each in distinct)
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


def _solved_again(origin: Origin, start: Sample, chi: int) -> tuple[InfiniteMPS, Any]:
    settings = origin.problem.settings
    longer = replace(
        settings,
        chi_max=chi,
        svd_min=max(settings.svd_min, _ROUGH_SVD_MIN),
        max_correlation_length=min(_LONGER * settings.max_correlation_length, 1e4),
    )
    state = solved(origin.problem.renewed(longer), start.state, is_own=True).state
    return state, state.origin
