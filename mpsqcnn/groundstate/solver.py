"""The entry point to the solver."""

from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, overload

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.formulas import number
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn.groundstate.algorithms.base import Algorithm
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.blocks.conversion import dense_state, injective_state
from mpsqcnn.groundstate.excitations.spectrum import Spectrum
from mpsqcnn.groundstate.finite import solve_finite
from mpsqcnn.groundstate.infinite import Attempt, lowest_attempt
from mpsqcnn.groundstate.infinite_sector import confirmed
from mpsqcnn.groundstate.origin import Origin
from mpsqcnn.groundstate.problem import Problem, prepared
from mpsqcnn.groundstate.result import GroundState, Neighbour
from mpsqcnn.groundstate.settings import USUAL_CHI, Settings
from mpsqcnn.groundstate.tenpy_models import TenpyHamiltonian, as_hamiltonian
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.sites import along
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_state

if TYPE_CHECKING:
    from tenpy.models.model import Model

type TenpyModel = Model  # evaluated lazily, since TeNPy is slow to import

_TRUNCATION_ERROR = 10  # the infidelity per site and correlation length, over the discarded weight
_TIE = 1e-7  # the infidelity of a state whose energy agrees with the lowest to nine digits
_CAT = 1e6  # a correlation length from which a state may have several branches


class SolverOptions(TypedDict, total=False):
    """The keyword arguments of `ground_state`."""

    excitations: int
    filling: float | str | None
    magnetisation: float | str | None
    chi_max: int | None
    svd_min: float
    cell: int | None
    max_correlation_length: float
    max_sweeps: int | None
    seed: int
    initial: MPS | GroundState[MPS] | Neighbour | None
    algorithm: Algorithm | str | None


@overload
def ground_state(
    hamiltonian: Hamiltonian, length: None = None, **options: Unpack[SolverOptions]
) -> GroundState[InfiniteMPS]: ...
@overload
def ground_state(
    hamiltonian: Hamiltonian | TenpyModel, length: int, **options: Unpack[SolverOptions]
) -> GroundState[FiniteMPS]: ...
@overload
def ground_state(
    hamiltonian: Hamiltonian | TenpyModel,
    length: int | None = None,
    **options: Unpack[SolverOptions],
) -> GroundState[InfiniteMPS | FiniteMPS]: ...
def ground_state(
    hamiltonian: Hamiltonian | TenpyModel,
    length: int | None = None,
    *,
    excitations: int = 0,
    filling: float | str | None = None,
    magnetisation: float | str | None = None,
    chi_max: int | None = None,
    svd_min: float = Settings.svd_min,
    cell: int | None = None,
    max_correlation_length: float = Settings.max_correlation_length,
    max_sweeps: int | None = None,
    seed: int = 0,
    initial: MPS | GroundState[MPS] | Neighbour | None = None,
    algorithm: Algorithm | str | None = None,
) -> GroundState[InfiniteMPS | FiniteMPS]:
    """Find the ground state of an infinite or an open chain, as a matrix product state.

    The unit cell, the conserved charges and their sector are found without being told. Where a
    symmetry is broken on the infinite chain, the state is one of the ordered ground states, and not
    their superposition.

    - `hamiltonian`: a `Hamiltonian`, or a TeNPy model.
    - `length`: the number of sites of an open chain. Without it, the chain is infinite.
    - `excitations`: on an open chain, how many levels above the lowest to find.
    - `filling`, `magnetisation`: the mean of N or of Sz per site, where H conserves it: a number,
      or text such as "1/3". Without them the state is the lowest of all.
    - `svd_min`: the bond dimension χ is raised until only Schmidt values below this are discarded.
    - `chi_max`: the limit on χ; by default 512.
    - `cell`: the number of sites in the unit cell, to try no others.
    - `max_correlation_length`, `max_sweeps`: a run that passes either stops, unconverged.
    - `seed`: of the random starts.
    - `initial`: a state or an earlier result, as one more start. It keeps its branch, unless
      another start ends lower.
    - `algorithm`: `DMRG()`, `VUMPS()`, `TeNPyDMRG()` or a chain such as `DMRG(32) & VUMPS()`, or by
      name "dmrg", "vumps" or "tenpy". The default is `DMRG(8) & VUMPS()`, or `DMRG()` if open.

    Returns a `GroundState`, also if the run did not converge. The methods are those of White (PRL
    69, 2863) and Zauner-Stauber et al. (arXiv:1701.07035).

    >>> found = ground_state(Hamiltonian({"ZZ": -1.0, "X": -3.0}))
    >>> found.converged, round(found.energy, 6), round(found.gap, 4)
    (True, -3.083929, 4.0)
    """
    options = {name: value for name, value in locals().items() if name in Settings.__annotations__}
    options |= {"filling": number(filling), "magnetisation": number(magnetisation)}
    hamiltonian = as_hamiltonian(hamiltonian)
    problem = prepared(hamiltonian, options)
    found = solved(problem, *_start(initial, problem))
    if isinstance(hamiltonian, TenpyHamiltonian) and problem.settings.filling is None:
        hamiltonian.require_unambiguous(found.state)
    return found


def solved(problem: Problem, start: Any, is_own: bool) -> GroundState[Any]:
    """A `start` that is not the user's own is a neighbouring point's."""
    settings = problem.settings
    # Up to the usual χ, the products are so small that BLAS threads only get in each other's way.
    with one_blas_thread() if (settings.chi_max or 0) <= USUAL_CHI else nullcontext():
        found: GroundState[Any]
        if settings.length:
            found = solve_finite(problem, settings.length, start if is_own else None)
        else:
            attempt = lowest_attempt(problem, *((start, None) if is_own else (None, start)))
            if problem.sector and attempt.settled:
                attempt = confirmed(attempt)
            found = _infinite_result(attempt)
    if problem.operator.error > problem.settings.svd_min:
        found = replace(found, converged=False, reason=Outcome.FIT.value)
    state: Any = _remembering(found, problem)
    return replace(found, state=state, fit_error=problem.operator.error)


def _start(initial: object, problem: Problem) -> tuple[Any, bool]:
    """The given state, if there is one that fits, and whether it is the user's own."""
    if isinstance(initial, Neighbour):
        return None if _misfit(initial.state, problem) else initial.state, False
    if initial is None:
        return None, False
    state = checked_state(initial.state if isinstance(initial, GroundState) else initial)
    if fault := _misfit(state, problem):
        raise InputError(f"the initial state does not fit this chain: {fault}")
    return state, True


def _misfit(state: MPS, problem: Problem) -> str | None:
    length, count = problem.settings.length, len(state.tensors)
    if isinstance(state, FiniteMPS) != bool(length) or count != (length or count):
        return f"it is {state!r}, and the chain has {length or 'infinitely many'} sites"
    sites = count * len(problem.mpo.pattern)
    if [s.dim for s in along(state.sites, 0, sites)][: length or sites] != problem.mpo.dims(
        length or sites
    ):
        return f"it has {state.described_sites()}, which the Hamiltonian's sites do not match"
    if (cell := problem.settings.cell) and not length and cell % count:
        return f"its cell of {count} sites does not divide cell = {cell}"
    whole = state.with_cell(problem.mpo.cell) if isinstance(state, InfiniteMPS) else state
    if problem.sector and not problem.sector.holds(whole):
        return "it has another filling or magnetisation"
    return None


def _infinite_result(attempt: Attempt) -> GroundState[InfiniteMPS]:
    evidence, outcome, ties = attempt
    run, problem, energy = evidence.run, evidence.problem, evidence.energy
    reliable = outcome in (Outcome.SETTLED, Outcome.CHI)
    convert = injective_state if evidence.correlation_length < _CAT else dense_state
    state: Any = convert(run.state, run.mpo)
    closes = attempt.settled and not problem.sector and evidence.gap.is_closed
    error = _TRUNCATION_ERROR * run.discarded + run.residual**2 + evidence.goal.svd_min**2
    accuracy = error * max(1.0, evidence.correlation_length) if reliable and not closes else 1.0
    spectrum = Spectrum(state.branches[0], problem.operator, problem.exact, evidence.goal.unit)
    energy = energy * problem.mpo.scale + problem.mpo.mean_offset(problem.mpo.cell)
    state = state.with_accuracy(accuracy)
    others = [dense_state(tie.state, tie.mpo).with_accuracy(max(accuracy, _TIE)) for tie in ties]
    state.origin = Origin(problem, outcome, energy, closes, tuple(others))
    return GroundState(
        state=state,
        energy=energy,
        converged=attempt.settled,
        reason=outcome.value,
        variance=sum(evidence.variance) * problem.mpo.scale**2,
        discarded_weight=run.discarded,
        residual=run.residual,
        sweeps=run.sweeps,
        gap_closes=closes,
        _spectrum=None if problem.sector else spectrum,
    )


def _remembering(found: GroundState[Any], problem: Problem) -> MPS:
    """The state, told its sites, its Hamiltonian and how the run ended."""
    state, parent = found.state, problem.exact
    if not isinstance(state, InfiniteMPS):
        return state.relabelled(parent.sites, parent)
    origin, fits = state.origin, found.reason != Outcome.FIT.value
    assert isinstance(origin, Origin)
    accuracy = state.stated_accuracy if fits else 1.0
    state = InfiniteMPS.from_branches(state.canonical, accuracy, parent.sites, parent)
    state.origin = origin if fits else replace(origin, outcome=Outcome.FIT)
    return state
