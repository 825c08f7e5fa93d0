"""Two-site DMRG and iDMRG."""

from dataclasses import dataclass
from math import inf, sqrt
from typing import TYPE_CHECKING

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import whole_number
from mpsqcnn.groundstate.algorithms.base import Algorithm, Goal, Run
from mpsqcnn.groundstate.algorithms.convergence import distance_to_go
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.blocks.states import OpenMPS, UniformMPS
from mpsqcnn.groundstate.settings import MAX_SOLVER_CHI
from mpsqcnn.states.mps import window_density_matrix

if TYPE_CHECKING:
    from mpsqcnn.groundstate.algorithms.engine import Engine

FIRST_CHI = 8
_MIXING = 1e-4  # a weight above most that are kept, and too small to displace those that matter
_SEARCH = 2  # sweeps with the mixer, once a run is known to lack states
_OPENING = 1.5  # of the bonds in one sweep: they are still opening up, and have not been cut yet
_ROUGH_UPDATES = 12  # of iDMRG, after which a start has shown where it leads
_MOST_SWEEPS = 60  # of an open chain
_MOST_UPDATES = 4000  # of iDMRG, in which a chain outgrows correlations of some hundred sites


@dataclass(frozen=True)
class DMRG(Algorithm):
    """Two-site DMRG on an open chain, and iDMRG on an infinite one (White, PRL 69, 2863).

    - `chi`: a bond dimension at which to stop, without waiting for convergence, and hand over to
      the next algorithm, as in `DMRG(16) & VUMPS()`. By default χ doubles whenever it is reached,
      up to `chi_max`.
    """

    chi: int | None = None

    def __post_init__(self) -> None:
        if self.chi is not None:
            whole_number("chi", self.chi, 1, MAX_SOLVER_CHI)

    def improve[State: (UniformMPS, OpenMPS)](self, run: Run[State], goal: Goal) -> Outcome:
        if self.chi and run.chi >= min(self.chi, goal.chi):
            return Outcome.CHI if run.saturated else Outcome.OUT_OF_SWEEPS
        goal = goal.up_to(self.chi)
        if run.sweeps >= goal.max_sweeps:
            return Outcome.OUT_OF_SWEEPS
        if isinstance(run.state, UniformMPS) and len(run.state) == 1:
            run.state = run.state.repeated(2)
        from mpsqcnn.groundstate.algorithms.engine import Engine  # TeNPy is slow to import

        engine = Engine(run, goal)
        settled = _swept(engine, run, goal)
        run.state = engine.state()  # type: ignore[assignment]
        run.discarded, run.saturated = engine.discarded, engine.saturated
        run.penalty = max(engine.energy - run.energy, 0.0) if run.avoided else 0.0
        run.chi, run.stalled = max(run.chi, goal.chi), False
        return (
            Outcome.CHI if run.saturated else Outcome.SETTLED if settled else Outcome.OUT_OF_SWEEPS
        )


def _swept[State: (UniformMPS, OpenMPS)](engine: Engine, run: Run[State], goal: Goal) -> bool:
    """Sweep until the state settles, or the sweeps run out."""
    count, hidden_terms = len(run.state), run.mpo.plain.reach > 2
    most = _MOST_SWEEPS if engine.finite else _MOST_UPDATES // (2 * count)
    last = goal.max_sweeps if goal.max_sweeps < inf else run.sweeps + most
    widen = run.stalled or run.saturated
    engine.chi = min(max(FIRST_CHI, run.state.chi * (1 + widen), run.chi), goal.chi)
    mixings, history = hidden_terms * (_SEARCH if run.stalled else 1), list[Array]()
    while run.sweeps < last:
        engine.mixing, mixings = _MIXING * (mixings > 0 and run.sweeps + 1 < last), mixings - 1
        earlier, narrower = engine.energy, max(engine.widest, run.state.chi)
        engine.sweep()
        run.gain = abs(earlier - engine.energy)
        name = "DMRG" if engine.finite else "iDMRG"
        run.count_sweep(name, engine.widest, engine.energy, discarded=engine.discarded)
        if engine.mixing:
            continue
        # With longer terms, states can be missing from a full bond though none is discarded.
        if (engine.saturated or engine.widest == engine.chi) and engine.chi < goal.chi:
            engine.chi, mixings, history = min(2 * engine.chi, goal.chi), hidden_terms, []
            continue
        if (
            engine.finite
            and _OPENING * narrower < engine.widest < engine.chi
            and not engine.saturated
        ):
            continue
        if goal.rough and (engine.finite or 2 * count * engine.sweeps >= _ROUGH_UPDATES):
            return False
        if engine.finite:
            history = history or [np.array(earlier)]
            history.append(np.array(engine.energy))
            run.residual = sqrt(distance_to_go(history) / goal.unit)
        else:
            history.append(window_density_matrix([engine.pair.theta.dense()]))
            run.residual = distance_to_go(history)
        if run.residual < max(goal.svd_min, sqrt(engine.discarded) / (1 if engine.finite else 3)):
            return True
    return False
