"""What a state remembers of the run that found it, so that the run can be taken further."""

from dataclasses import dataclass

from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.states.infinite import InfiniteMPS


@dataclass(frozen=True, eq=False)
class Origin:
    """The `energy` is per site, and `gap_closes` is as in `GroundState`.

    `ties` are other states of that energy, to which no symmetry leads.
    """

    problem: Problem
    outcome: Outcome
    energy: float
    gap_closes: bool
    ties: tuple[InfiniteMPS, ...] = ()

    @property
    def scaled_energy(self) -> float:
        """As a `Run` counts it."""
        mpo = self.problem.mpo
        return (self.energy - mpo.mean_offset(mpo.cell)) / mpo.scale
