"""What the solver is to work on, checked before it starts."""

from collections.abc import Mapping
from math import prod
from typing import Any

from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.sectors import Sector, sector_of
from mpsqcnn.groundstate.settings import Settings
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.sites import along

_FIT_MARGIN = 10  # tails are fitted this much better than svd_min, if that can be done


def prepared(
    hamiltonian: Hamiltonian, options: Mapping[str, Any]
) -> tuple[Settings, MPO, Sector | None]:
    """Everything that can be refused before the solver starts is refused here."""
    settings = Settings(**hamiltonian.completed(options))
    if length := settings.length:
        states = prod(site.dim for site in along(hamiltonian.sites, 0, min(length, 8)))
        if settings.excitations >= states // 2:
            raise InputError(f"{length} sites are too few for {settings.excitations} excitations")
    elif settings.cell and settings.cell % hamiltonian.cell:
        raise InputError(
            f"cell must be a multiple of the Hamiltonian's, {hamiltonian.cell}; got {settings.cell}"
        )
    sector = sector_of(hamiltonian, settings)
    return settings, hamiltonian.as_mpo(length, settings.svd_min / _FIT_MARGIN), sector
