"""Where on an open chain an excitation is cheapest.

A sweep lets an excitation fall into the first well that it passes, and cannot move it to a deeper
one. Here each bond of each known level is tried alone (Chepiga and Mila, PRB 96, 054425).
"""

from collections.abc import Sequence
from dataclasses import replace
from heapq import nsmallest
from typing import Any

import numpy as np

from mpsqcnn.groundstate.algorithms.base import Goal, Run
from mpsqcnn.groundstate.algorithms.engine import Engine
from mpsqcnn.groundstate.algorithms.two_site import Pair
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.blocks.states import OpenMPS
from mpsqcnn.groundstate.blocks.tensor import Tensor

_CHI = 12
_WELLS = 3
_ROUGH = 1e-2  # in place of svd_min: a well's depth need be known only to about its square


class _Probe(Engine):
    """A sweep that changes nothing, and notes the lowest state that each pair alone leads to."""

    def __init__(self, run: Run[OpenMPS], goal: Goal, rng: np.random.Generator) -> None:
        super().__init__(run, goal)
        self._rng, self.changes = rng, list[tuple[float, list[Tensor]]]()

    def get_sweep_schedule(self) -> Any:
        return [(site, True, (True, False)) for site in range(self.psi.L - 1)]

    def update_local(self, theta: Pair, optimize: bool = True) -> dict[str, Any]:
        kept = theta.theta
        theta.theta = kept.with_data(
            self._rng.normal(size=len(kept.data.view(float))).view(kept.data.dtype)
        )
        energy = theta.optimise(replace(self.goal, svd_min=_ROUGH), self.avoided_vectors())
        (before, after), pair = self.tensors_around(), theta.split(2 * _CHI, self.goal.svd_min)
        self.changes.append((energy, [*before, *pair[:2], *after]))
        theta.theta = kept
        return self.divide(theta)


def deepest_wells(
    mpo: BlockMPO, levels: Sequence[OpenMPS], goal: Goal, rng: np.random.Generator
) -> list[OpenMPS]:
    """The lowest few states that differ from one of the `levels` in one place, and avoid all."""
    coarse, wells = tuple(level.truncated(_CHI, goal.svd_min) for level in levels), []
    for state in coarse:
        probe = _Probe(Run(mpo, state, coarse), replace(goal, chi=_CHI), rng)
        probe.sweep()
        energies = np.array([np.inf, *(energy for energy, _ in probe.changes), np.inf])
        is_well = (energies[1:-1] < energies[:-2]) & (energies[1:-1] <= energies[2:])
        wells += [probe.changes[site] for site in np.flatnonzero(is_well)]
    return [OpenMPS(tensors) for _, tensors in nsmallest(_WELLS, wells, lambda well: well[0])]
