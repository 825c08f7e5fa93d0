"""The entry point to DMRG and iDMRG."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from mpsqcnn._support.formulas import number
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.finite import solve_finite
from mpsqcnn.groundstate.infinite import solve_infinite
from mpsqcnn.groundstate.infinite_sector import solve_in_sector
from mpsqcnn.groundstate.problem import prepared
from mpsqcnn.groundstate.settings import (
    USUAL_CHI,
    GroundState,
    Settings,
)
from mpsqcnn.groundstate.tenpy_models import TenpyHamiltonian, as_hamiltonian
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.scaled_mpo import scaled_mpo
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS


def ground_state(
    hamiltonian: Hamiltonian | Any,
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
) -> GroundState[Any]:
    """The ground state of an infinite chain by iDMRG, or of an open chain of `length` by DMRG.

    `hamiltonian` is a `Hamiltonian` or a TeNPy model. The unit cell is found unless `cell` gives
    it. Where a symmetry is broken on the infinite chain, the state is one branch.

    χ is raised until only Schmidt values below `svd_min` are discarded, up to `chi_max`. By
    default that is 256, and an infinite run stops early once its spectrum shows that 256 will not
    do. It also stops, unconverged, when its correlation length passes `max_correlation_length`
    or a start uses up `max_sweeps`: by default, enough for that correlation length.

    On an open chain, `excitations` asks for the energies of that many levels above the lowest.

    `filling` fixes the mean of N per site and `magnetisation` that of Sz, where H conserves them.
    Each is a number, or text such as "1/3". Without them the state is the lowest of all.

    >>> found = ground_state(Hamiltonian({"ZZ": -1.0, "X": -3.0}))
    >>> found.converged, round(found.energy, 6)
    (True, -3.083929)
    """
    options: dict[str, Any] = {
        name: value for name, value in locals().items() if name != "hamiltonian"
    }
    options |= {"filling": number(filling), "magnetisation": number(magnetisation)}
    hamiltonian = as_hamiltonian(hamiltonian)
    settings, operator, sector = prepared(hamiltonian, options)
    # Up to the usual χ, the products are so small that BLAS threads only get in each other's way.
    with one_blas_thread() if settings.chi_limit <= USUAL_CHI else nullcontext():
        found: GroundState[Any]
        if settings.length:
            found = solve_finite(operator, settings.length, settings, sector)
        elif sector:
            found = solve_in_sector(operator, settings, sector)
        else:
            found = solve_infinite(scaled_mpo(operator), settings)
    if operator.error > svd_min:
        found = replace(found, converged=False, reason=Outcome.FIT.value)
    state: Any = _remembering(found, hamiltonian)
    found = replace(found, state=state, fit_error=operator.error)
    if isinstance(hamiltonian, TenpyHamiltonian) and settings.filling is None:
        hamiltonian.require_unambiguous(found.state)
    return found


def _remembering(found: GroundState[Any], hamiltonian: Hamiltonian) -> MPS:
    """The state, told its sites and its Hamiltonian."""
    state, sites, parent = found.state, hamiltonian.sites, hamiltonian.leading_terms
    if isinstance(state, InfiniteMPS):
        accuracy = 1.0 if found.reason == Outcome.FIT.value else state.stated_accuracy
        return InfiniteMPS.from_branches(state.canonical, accuracy, sites, parent)
    return state.relabelled(sites, parent)
