"""TeNPy's own two-site DMRG, unchanged, as a cross-check."""

from dataclasses import dataclass

from mpsqcnn.groundstate.algorithms.base import Algorithm, Goal, Run
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.blocks.states import OpenMPS, UniformMPS


@dataclass(frozen=True)
class TeNPyDMRG(Algorithm):
    """TeNPy's `TwoSiteDMRGEngine` as it comes, with its own tensors, mixer and stopping rule.

    It is slower, and finishes a start with none of our numerics, so it can check the others. See
    Hauschild et al., doi:10.21468/SciPostPhysCodeb.41.
    """

    def improve[State: (UniformMPS, OpenMPS)](self, run: Run[State], goal: Goal) -> Outcome:
        from mpsqcnn.groundstate.algorithms.stock_engine import improve  # TeNPy is slow to import

        return improve(run, goal)
