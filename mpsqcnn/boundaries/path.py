"""A line of Hamiltonians, from position 0 to position 1."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

from mpsqcnn.groundstate.continuation import Followed
from mpsqcnn.groundstate.problem import Problem, prepared
from mpsqcnn.operators.detection.group import SymmetryGroup, group_of, symmetry_group
from mpsqcnn.operators.hamiltonian import Hamiltonian

Chains = Callable[[float], tuple[Hamiltonian, Mapping[str, Any]]]

_GENERIC = 0.381966  # a position that no grid has, and so no extra symmetry either
_STEP = 1e-3  # for a derivative: far above the noise of fitting a long-range coupling


class Path:
    """`chains` gives the Hamiltonian at a position, and the options of `ground_state`."""

    def __init__(self, chains: Chains) -> None:
        self.problem: Callable[[float], Problem] = cache(lambda at: prepared(*chains(at)))

    @property
    def generic(self) -> Problem:
        return self.problem(_GENERIC)

    @cached_property
    def group(self) -> SymmetryGroup:
        """The symmetries of the whole path."""
        return symmetry_group([self.problem(at).exact for at in (_GENERIC, 0, 1)])

    @property
    def has_moving_symmetries(self) -> bool:
        """Whether each position has some that the others lack, as along an axis that turns."""
        own = group_of(self.generic.exact)
        return (own.dimension, own.order) != (self.group.dimension, self.group.order)

    def slope(self, followed: Followed, at: float) -> float:
        """That of the energy of a state at its minimum, by the Hellmann–Feynman theorem."""
        step = _STEP if at < 1 / 2 else -_STEP
        return (followed.under(self.problem(at + step)).energy - followed.energy) / step
