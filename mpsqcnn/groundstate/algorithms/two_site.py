"""The two-site update, with which both DMRG and VUMPS find the states that a bond lacks."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.algorithms.base import Goal
from mpsqcnn.groundstate.blocks.decompositions import Truncation, dominant_states
from mpsqcnn.groundstate.blocks.environments import local_hamiltonian
from mpsqcnn.groundstate.blocks.krylov import lowest_eigenpair
from mpsqcnn.groundstate.blocks.mpo import MPOSite
from mpsqcnn.groundstate.blocks.tensor import Tensor

PENALTY = 50.0  # on the overlap with a lower level: far above any of the first few, in H's scale
GAIN = 10  # on a local residual; every site is visited again, so more would be wasted
FINE = 0.03  # of svd_min: an error this small in one update cannot add up to that


class Pair:
    """Two sites between their environments, read in either direction."""

    def __init__(
        self, left: Tensor, sites: Sequence[MPOSite], right: Tensor, first: Tensor, second: Tensor
    ) -> None:
        self._left, self._sites, self._right, self._first = left, sites, right, first
        self.theta = first @ second

    def optimise(self, goal: Goal, avoided: Sequence[Array] = ()) -> float:
        """Lower the energy, and return it. Overlap with an `avoided` vector costs energy.

        Projecting that out instead would forbid its direction even where the rest of the chain
        has all but removed the overlap.
        """
        hamiltonian = local_hamiltonian(self._left, self._sites, self._right, self.theta)

        def penalised(data: Array) -> Array:
            return hamiltonian(data) + sum(PENALTY * np.vdot(v, data) * v for v in avoided)

        gain = GAIN / sqrt(goal.unit) * (PENALTY if avoided else 1)
        apply, floor = penalised if avoided else hamiltonian, FINE * goal.svd_min * goal.unit
        energy, vector, *_ = lowest_eigenpair(apply, self.theta.data, gain, floor)
        self.theta = self.theta.with_data(vector)
        return energy

    def split(
        self, chi: int, svd_min: float, mixing: float = 0.0
    ) -> tuple[Tensor, Tensor, Truncation]:
        """The first site's isometry, and the second's centre tensor.

        With `mixing`, the bond also takes in the states that longer terms lead to (White,
        arXiv:cond-mat/0508709). Each channel counts the same, however weak its coupling.
        """
        first, second = self._sites
        halves = self.theta.reshaped(self._first.layout.matrix.left, second.levels)
        density = halves.gram(halves)
        if mixing:
            opened = first.acting(self._left @ self.theta)
            channels = opened.layout.indices % len(first.right)
            norms = np.bincount(channels, abs(opened.data) ** 2, len(first.right))
            weights = np.divide(mixing, norms, out=np.zeros_like(norms), where=norms > svd_min**4)
            weights[[0, -1]] = 0
            opened.data *= np.sqrt(weights)[channels]
            density.data += opened.gram(opened).data
        states, cut = dominant_states(density, chi, svd_min)
        centre = states.project(halves).normalised()
        return states.reshaped(self._first.left, first.levels), centre, cut
