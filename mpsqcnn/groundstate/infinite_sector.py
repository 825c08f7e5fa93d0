"""Whether the state of a fixed filling or magnetisation is the lowest of its sector."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.excitations.background import Background, energy_of
from mpsqcnn.groundstate.excitations.bands import band_minimum
from mpsqcnn.groundstate.infinite import Attempt, lowest_attempt
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.operators.mpo import total

_ROUNDS = 4  # chemical potentials that are tried
_LOWER = 1e-6  # per site, in units of the scale: what a rival must gain to be believed
_RIVAL_CHI = 32  # a rival refutes the state only by being lower, so it need not be converged
_SEARCH = {"xatol": 1e-2, "fatol": 1e-2, "maxfev": 60}  # the middle of a gap is wide


def confirmed(attempt: Attempt) -> Attempt:
    """A state is the lowest of its sector if some chemical potential makes it the lowest of all.

    The potential is put in the middle of the gap, and moved away from each rival that turns up.
    """
    evidence, problem = attempt.evidence, attempt.evidence.problem
    sector, scale = problem.sector, problem.mpo.scale
    assert sector
    chi = min(_RIVAL_CHI, problem.settings.chi_max or _RIVAL_CHI)
    settings = replace(problem.settings, cell=None, chi_max=chi)
    rivals: list[tuple[float, Array]] = []

    def tilted(potentials: Array) -> Problem:
        field = sector.field(scale * potentials)
        operator, exact = (total([part, field]) for part in (problem.operator, problem.exact))
        return Problem(operator, exact, settings, scale=scale)

    def margin(potentials: Array) -> float:
        rough = Background(evidence.glance.state, tilted(potentials).plain)
        gap = band_minimum(rough, rough, _SEARCH["fatol"]).energy
        return min([gap, *(above - excess @ potentials for above, excess in rivals)])

    potentials = np.zeros(len(sector.mean))
    for _ in range(_ROUNDS):
        options = {"initial_simplex": potentials + np.eye(len(potentials) + 1, len(potentials), -1)}
        potentials = minimize(
            lambda mu: -margin(mu), potentials, method="Nelder-Mead", options=options | _SEARCH
        ).x
        free = lowest_attempt(tilted(potentials)).evidence.state
        above, excess = (
            energy_of(free, problem.plain) - evidence.energy,
            sector.excess(free),
        )
        if above - excess @ potentials > -_LOWER:
            return attempt
        if sector.holds(free):  # on a cell that was not tried
            return lowest_attempt(problem, initial=free)
        rivals.append((above, excess))
    return attempt._replace(outcome=Outcome.SEPARATED)
