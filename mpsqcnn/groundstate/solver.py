"""The entry point to DMRG and iDMRG."""

from contextlib import nullcontext
from typing import Any

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn.groundstate.finite import solve_finite
from mpsqcnn.groundstate.infinite import solve_infinite
from mpsqcnn.groundstate.settings import (
    USUAL_CHI,
    GroundState,
    Settings,
)
from mpsqcnn.groundstate.tenpy_objects import dense_mpo
from mpsqcnn.operators.hamiltonian import MAX_CELL, Hamiltonian
from mpsqcnn.operators.mpo import scaled_mpo


def ground_state(
    hamiltonian: Hamiltonian | Any,
    length: int | None = None,
    *,
    excitations: int = 0,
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

    >>> found = ground_state(Hamiltonian({"ZZ": -1.0, "X": -3.0}))
    >>> found.converged, round(found.energy, 6)
    (True, -3.083929)
    """
    options: dict[str, Any] = {
        name: value for name, value in locals().items() if name != "hamiltonian"
    }
    if isinstance(hamiltonian, Hamiltonian):
        tensors = list(hamiltonian.mpo)
    else:
        tensors = dense_mpo(hamiltonian)
        if hamiltonian.H_MPO.finite:
            if length not in (None, len(tensors)):
                raise InputError(
                    f"the TeNPy model has {len(tensors)} sites, but length is {length}"
                )
            length = len(tensors)
        elif len(tensors) > MAX_CELL:
            raise InputError(f"the unit cell may have {MAX_CELL} sites, not {len(tensors)}")
    settings = Settings(**{**options, "length": length})
    if length and excitations >= tensors[0].shape[2] ** min(length, 8) // 2:
        raise InputError(f"{length} sites are too few for {excitations} excitations")
    # Up to the usual χ, the products are so small that BLAS threads only get in each other's way.
    with one_blas_thread() if settings.chi_limit <= USUAL_CHI else nullcontext():
        mpo = scaled_mpo(tensors)
        if length is None:
            return solve_infinite(mpo, settings)
        return solve_finite(mpo, length, settings, excitations)
