"""The ground state of an infinite chain at a fixed filling or magnetisation."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.algorithms.idmrg import IDMRG
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.checks.stability import lowest_excitation
from mpsqcnn.groundstate.infinite import best_of, solve_infinite
from mpsqcnn.groundstate.sectors import Sector
from mpsqcnn.groundstate.settings import GroundState, Settings
from mpsqcnn.operators.mpo import MPO, total
from mpsqcnn.operators.scaled_mpo import ScaledMPO, scaled_mpo
from mpsqcnn.operators.sites import MAX_CELL
from mpsqcnn.states.environments import energy_per_site
from mpsqcnn.states.infinite import InfiniteMPS

_RANDOM_STARTS = 2  # for each cell, beside the evenly spread one
_ROUNDS = 4  # chemical potentials that are tried
_SAME_ENERGY = 1e-6
_ROUGH_CHI = 4  # enough to find the middle of the charge gap


def solve_in_sector(operator: MPO, settings: Settings, sector: Sector) -> GroundState[InfiniteMPS]:
    """iDMRG with charges, on the shortest cell that holds the sector and on twice that."""
    mpo, rng = scaled_mpo(operator), np.random.default_rng(settings.seed)
    shortest = max(settings.cell, 2) if settings.cell else sector.shortest_cell(mpo.cell)
    runs, seen = [], set[bytes]()
    for cell in [shortest, 2 * shortest][: 1 if settings.cell or 2 * shortest > MAX_CELL else 2]:
        for chance in [None, *[rng] * _RANDOM_STARTS]:
            charges = np.array(sector.arrangement(cell, chance))
            if not seen & {np.roll(charges, k, 0).tobytes() for k in range(0, cell, mpo.cell)}:
                seen.add(charges.tobytes())
                runs.append(IDMRG(mpo, _product(charges, sector, rng), settings, False, sector))
                runs[-1].screen()
    found = best_of(runs)
    if not sector.holds(found.state):
        return _failed(found, Outcome.SECTOR)
    return _confirmed(found, operator, mpo, settings, sector) if found.converged else found


def _product(charges: Array, sector: Sector, rng: np.random.Generator) -> InfiniteMPS:
    """Each site is in a random mixture of its levels with the given charge."""
    tensors = []
    for charge, levels in zip(charges, sector.charges(len(charges)), strict=True):
        vector = rng.normal(size=(len(levels), 2)) @ [1, 1j] * (levels == charge).all(axis=1)
        tensors.append(vector[None, :, None])
    return InfiniteMPS(tensors, 0, sector.sites)


def _confirmed(
    found: GroundState[InfiniteMPS],
    operator: MPO,
    mpo: ScaledMPO,
    settings: Settings,
    sector: Sector,
) -> GroundState[InfiniteMPS]:
    """A state is the lowest of its sector if some chemical potential makes it the lowest of all.

    The potential is put in the middle of the gap, and moved away from each rival that turns up.
    """
    state, energy = found.state, energy_per_site(found.state, mpo)
    rivals: list[tuple[float, Array]] = []

    def tilted(potentials: Array) -> ScaledMPO:
        return scaled_mpo(total([operator, sector.field(mpo.scale * potentials)]), mpo.scale)

    def margin(potentials: Array) -> float:
        gap = lowest_excitation(state, tilted(potentials), [], 1e-4, _ROUGH_CHI).value
        return min([gap, *(above - excess @ potentials for above, excess in rivals)])

    potentials = np.zeros(len(sector.mean))
    for _ in range(_ROUNDS):
        simplex = potentials + np.eye(len(potentials) + 1, len(potentials), -1)
        options = {"initial_simplex": simplex, "xatol": 1e-2, "fatol": 1e-2, "maxfev": 60}
        potentials = minimize(
            lambda mu: -margin(mu), potentials, method="Nelder-Mead", options=options
        ).x
        free = solve_infinite(tilted(potentials), replace(settings, cell=None))
        above, excess = energy_per_site(free.state, mpo) - energy, sector.excess(free.state)
        if above - excess @ potentials > -_SAME_ENERGY:
            return found
        if sector.holds(free.state):  # on a cell that was not tried
            return replace(free, energy=found.energy + above * mpo.scale, gap=None)
        rivals.append((above, excess))
    return _failed(found, Outcome.SEPARATED)


def _failed(found: GroundState[InfiniteMPS], outcome: Outcome) -> GroundState[InfiniteMPS]:
    return replace(found, state=found.state.with_accuracy(1), converged=False, reason=outcome.value)
