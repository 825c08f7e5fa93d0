"""The iteration of VUMPS, at fixed χ."""

from collections import deque
from math import inf, sqrt

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.algorithms.base import Goal, Run
from mpsqcnn.groundstate.algorithms.convergence import Anderson
from mpsqcnn.groundstate.algorithms.two_site import FINE, GAIN
from mpsqcnn.groundstate.blocks.environments import (
    EXACT,
    Environments,
    environments,
    local_hamiltonian,
)
from mpsqcnn.groundstate.blocks.krylov import lowest_eigenpair
from mpsqcnn.groundstate.blocks.states import UniformMPS
from mpsqcnn.groundstate.blocks.tensor import Tensor

_ENVIRONMENT_GAIN = (
    100  # slow modes magnify an environment's error, so it is kept below the gradient
)
_FINEST = 1e-12  # a gradient that rounding still lets an iteration reach
_PATIENCE = 40  # iterations in which the gradient must halve
_NOISE = 1e-2  # of the gradient's square: the error of an energy in inexact environments
_BLOCKADE = 0.05  # of the weakest coupling: a climb that only a far stronger term causes
_STILL = 5  # iterations over which the local density matrices are watched
_SOFT = 10  # times the tolerance: the gradient that rearranging the last Schmidt states may leave


def relax(run: Run[UniformMPS], goal: Goal, tolerance: float, iterations: float = inf) -> bool:
    """Iterate until the state is within `tolerance` of its minimum, and say whether it got there.

    That is so once the gradient is below `tolerance` times `goal.unit`. A larger one may remain
    from modes that only trade the last Schmidt states for others, and move no density matrix.
    A run that does not get there is left where its energy was lowest.
    """
    last, wanted = (
        min(run.sweeps + iterations, goal.max_sweeps),
        max(tolerance * goal.unit, _FINEST),
    )
    gradient, state, around = (
        max(min(run.gradient, sqrt(run.discarded)), wanted),
        run.state,
        run.guess,
    )
    anderson, halved, halved_at, views = (
        Anderson(run.is_stiff),
        inf,
        run.sweeps,
        deque[Array](maxlen=_STILL + 1),
    )
    lowest = inf
    while run.sweeps < min(last, halved_at + _PATIENCE):
        state = state.regauged() if run.is_stiff else state
        trial = environments(state, run.mpo, max(gradient / _ENVIRONMENT_GAIN, EXACT), around)
        energy = trial.energy + trial.mismatch / 2
        if not run.is_stiff and energy > lowest + _BLOCKADE * goal.unit:
            run.is_stiff, anderson, state = True, Anderson(exact=True), run.state
            continue
        if (shorter := anderson.retreat(energy)) is not None:
            state = state.with_flat(shorter)
            continue
        better, gradient = _updated(state, run, around := trial, goal, FINE * wanted)
        run.count_sweep("VUMPS", state.chi, around.energy, gradient=gradient)
        distance = gradient / wanted * tolerance
        if wanted < gradient < _SOFT * tolerance:
            views.append(np.concatenate([view.ravel() for view in state.pair_views()]))
            if len(views) > _STILL:
                distance = min(distance, 2 * abs(np.array(views) - views[-1]).max())
        if distance < tolerance or around.energy < lowest + _NOISE * run.gradient**2 / goal.unit:
            run.state, run.guess, run.gradient, run.residual = state, around, gradient, distance
            lowest = min(lowest, around.energy)
        if distance < tolerance:
            return True
        if gradient < halved / 2:
            halved, halved_at = gradient, run.sweeps
        state = state.with_flat(anderson.next(state.flat(), better.flat(), energy, gradient))
    return False


def _updated(
    state: UniformMPS, run: Run[UniformMPS], around: Environments, goal: Goal, floor: float
) -> tuple[UniformMPS, float]:
    """Each A_C and C moved towards the lowest state of its own Hamiltonian, and the gradient."""
    centres, bonds, gradient = list[Tensor](), list[Tensor](), state.gauge_error() * goal.unit
    for k, site in enumerate(run.mpo.sites(len(state))):
        for found, tensor, sites, right in (
            (centres, state.centres[k], [site], around.right[k]),
            (bonds, state.bonds[k], [], around.right[k - 1]),
        ):
            hamiltonian = local_hamiltonian(around.left[k], sites, right, tensor)
            pair = lowest_eigenpair(hamiltonian, tensor.data, GAIN / goal.unit**0.35, floor)
            found.append(tensor.with_data(pair.vector))
            gradient = max(gradient, pair.first_residual)
    return UniformMPS(centres, bonds), gradient
