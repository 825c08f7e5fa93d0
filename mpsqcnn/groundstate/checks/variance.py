"""The energy variance, by the number of sites on which H|ψ⟩ leaves a state's bonds."""

from math import sqrt
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mpsqcnn.groundstate.algorithms.base import Goal, Run
from mpsqcnn.groundstate.blocks.decompositions import dominant_states
from mpsqcnn.groundstate.blocks.states import OpenMPS

_NEGLIGIBLE = 1e-10  # an amplitude, in units of the scale, that adds nothing to any variance here
# In units of the couplings: a typical state beyond a bond, and a high one.
_NEAR_LEVEL, _FAR_LEVEL = 4, 10
_STILL_TO_GAIN = 3  # times what second-order perturbation theory says
_MOST_DISCARDED = 1e-4  # a state that loses more is not described by that theory
_SPARE = 10  # states beyond a small bond, each just below svd_min
_TOO_MANY = 2  # times as many rows as columns, which are then worth compressing


class Variance(NamedTuple):
    """Per site (Hubig, Haegeman and Schollwöck, arXiv:1711.01104).

    `one` is the gradient's square, and `two` shows too small a χ. `more` also shows a run that is
    stuck, because no update of two sites sees the longer terms.
    """

    one: float
    two: float
    more: float


_known: WeakKeyDictionary[object, Variance] = WeakKeyDictionary()


def variance(run: Run[Any]) -> Variance:
    """Computed once for each state that a run reaches."""
    if run.state not in _known:
        _known[run.state] = _variance(run)
    return _known[run.state]


def _variance(run: Run[Any]) -> Variance:
    state, around, reach = run.state, run.environments, run.mpo.plain.reach
    sites = run.mpo.sites(len(state))
    count, parts = len(state), np.zeros(3)
    for first in range(count):
        carried = sites[first].acting(around.left[first] @ state.centres[first])
        carried -= state.left[first].matrix @ state.left[first].project(carried)
        parts[0] += carried.closed(around.right[first]).norm() ** 2
        end = min(first + reach, count) if isinstance(state, OpenMPS) else first + reach
        for last in range(first + 1, end):
            tensor, site = state.right[last % count], sites[last % count]
            # Only terms that span the whole stretch take part.
            carried.data[carried.layout.indices % (len(site.left) - 1) == 0] = 0
            if carried.left.dim > _TOO_MANY * (len(site.left) - 2) * tensor.left.dim:
                rows = dominant_states(carried.gram(carried), carried.left.dim, _NEGLIGIBLE)[0]
                carried = rows.project(carried)
            rows_before, carried = carried.left, site.acting(carried @ tensor)
            closed = carried.closed(around.right[last % count]).reshaped(rows_before, site.levels)
            parts[min(last - first, 2)] += (closed - closed.gram(tensor) @ tensor).norm() ** 2
    return Variance(*(parts / count).tolist())


def is_explained(run: Run[Any], found: Variance, goal: Goal) -> bool:
    """Whether truncating the states of the strongest terms accounts for what longer terms leave."""
    return found.more < (run.state.chi + _SPARE) * (_FAR_LEVEL * goal.svd_min) ** 2


def may_lack_states(run: Run[Any], found: Variance, goal: Goal) -> bool:
    """Whether it leaves room for a Schmidt value well above svd_min, from the weakest terms."""
    return found.more > (run.state.chi + _SPARE) * (_NEAR_LEVEL * goal.unit * goal.svd_min) ** 2


def promise(run: Run[Any]) -> float:
    """What a larger χ may gain: each missing state's coupling, times its amplitude."""
    _, two, more = variance(run)
    return _STILL_TO_GAIN * sqrt((two + more) * min(run.discarded, _MOST_DISCARDED))
