"""TeNPy's sweeps, with the update of each pair of sites done on packed blocks.

On TeNPy's own tensors an update spends most of its time on bookkeeping; `bench_charges.py` times
the two side by side. Only TeNPy's public hooks are used.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from tenpy.algorithms.mps_common import Sweep, TwoSiteH

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.algorithms.base import Goal, Run
from mpsqcnn.groundstate.algorithms.two_site import Pair
from mpsqcnn.groundstate.blocks.decompositions import isometry
from mpsqcnn.groundstate.blocks.environments import grown, transferred
from mpsqcnn.groundstate.blocks.layout import NEUTRAL, layout_of
from mpsqcnn.groundstate.blocks.mpo import MPOSite
from mpsqcnn.groundstate.blocks.states import OpenMPS, UniformMPS, left_isometry
from mpsqcnn.groundstate.blocks.tensor import Tensor


class _Reading:
    """The chain as seen from one end: for each site, all that lies between it and that end."""

    def __init__(
        self,
        mirrored: bool,
        sites: Sequence[MPOSite],
        environments: Sequence[Tensor],
        avoided: Sequence[OpenMPS],
    ) -> None:
        self._mirrored, self.environments = mirrored, list(environments)
        self.sites = [site.mirrored if mirrored else site for site in sites]
        self.avoided = [[*map(self.read, level.right)] for level in avoided]
        self.lengths = [0] * len(sites)  # of the blocks that the environments stand for
        ends = [level[-mirrored] for level in self.avoided]
        self.overlaps = [
            [Tensor(layout_of(end.left, NEUTRAL, end.left), np.ones(1, end.data.dtype))]
            * len(sites)
            for end in ends
        ]

    def read(self, tensor: Tensor) -> Tensor:
        return tensor.T if self._mirrored else tensor

    def pass_over(self, site: int, following: int, tensor: Tensor) -> None:
        self.environments[following] = grown(self.environments[site], tensor, self.sites[site])
        self.lengths[following] = self.lengths[site] + 1
        self.pass_overlaps(site, following, tensor)

    def pass_overlaps(self, site: int, following: int, tensor: Tensor) -> None:
        for level, overlaps in zip(self.avoided, self.overlaps, strict=True):
            overlaps[following] = transferred(overlaps[site], tensor, level[site])


class Engine(Sweep):
    """Two-site DMRG on an open chain, or iDMRG on a unit cell of two sites or more.

    A sweep keeps up to `chi` states and mixes with the weight `mixing`. After it, `energy` is per
    site, and `discarded` and `saturated` are as in a `Run`.
    """

    EffectiveH = TwoSiteH

    def __init__(self, run: Run[Any], goal: Goal) -> None:
        found, state, sites = run.environments, run.state, run.mpo.sites(len(run.state))
        self.goal, self.chi, self.mixing = goal, goal.chi, 0.0
        self.energy, self.discarded, self.saturated, self.widest = found.energy, 0.0, False, 1
        self._readings = (
            _Reading(False, sites, found.left, run.avoided),
            _Reading(True, sites, found.right, run.avoided),
        )
        finite = isinstance(state, OpenMPS)
        # An open chain has one centre among its tensors. In a cell, all are centres.
        self._tensors = list(state.right if finite else state.centres)
        self._bonds = [] if finite else list(state.bonds)
        self._total, self._length = 0.0, 0
        for site in range(len(state) - 1, 1, -1) if run.avoided else ():
            self._readings[1].pass_overlaps(site, site - 1, self._tensors[site].T)
        super().__init__(SimpleNamespace(L=len(state), finite=finite), None, {})

    def state(self) -> OpenMPS | UniformMPS:
        if self.finite:
            return OpenMPS(self._tensors)
        return UniformMPS(self._tensors, self._bonds).truncated(self.chi, self.goal.svd_min)

    def init_env(
        self, model: Any = None, resume_data: Any = None, orthogonal_to: Any = None
    ) -> None:
        self.env = SimpleNamespace(cache_optimize=lambda **_: None)  # nothing is kept on disk
        self.reset_stats()

    def sweep(self, optimize: bool = True) -> float:
        self.discarded, self.saturated, self.widest = 0.0, False, 1
        total, length = self._total, self._length
        largest = super().sweep(optimize)
        if self.finite:
            self.energy = self._total / self.psi.L
        elif length:  # what the chain gains as it grows
            self.energy = (self._total - total) / (self._length - length)
        return largest

    def prepare_update_local(self) -> Pair:
        near, far, here, there = self._places()
        first, second = near.read(self._tensors[here]), self._tensors[there]
        if self.finite:
            second = near.read(second)
        else:
            bond = far.read(self._bonds[(self.i0 + 1) % self.psi.L])
            second = left_isometry(far.read(second), bond).T
        sites = near.sites[here], near.sites[there]
        return Pair(near.environments[here], sites, far.environments[there], first, second)

    def update_local(self, theta: Pair, optimize: bool = True) -> dict[str, Any]:
        near, far, here, there = self._places()
        self._total = theta.optimise(self.goal, self.avoided_vectors())
        self._length = near.lengths[here] + 2 + far.lengths[there]
        return self.divide(theta)

    def divide(self, pair: Pair) -> dict[str, Any]:
        first, centre, cut = pair.split(self.chi, self.goal.svd_min, self.mixing)
        self.discarded = max(self.discarded, cut.discarded)
        self.saturated |= cut.saturated
        self.widest, self.pair = max(self.widest, first.right.dim), pair
        return {"first": first, "centre": centre}

    def update_env(self, **update: Any) -> None:
        near, far, here, there = self._places()
        first, centre = update["first"], update["centre"]
        near.pass_over(here, there, first)
        self._tensors[there] = near.read(centre)
        if not self.finite:
            mirrored = centre.T
            second = isometry(mirrored)
            far.pass_over(there, here, second)
            bond = second.project(mirrored.matrix).T
            self._bonds[(self.i0 + 1) % self.psi.L], first = near.read(bond), first @ bond
        self._tensors[here] = near.read(first)

    def post_update_local(self, **update: Any) -> None:
        self.trunc_err_list.append(self.discarded)

    def free_no_longer_needed_envs(self) -> None:
        """Each is replaced before it is read again."""

    def avoided_vectors(self) -> list[Array]:
        """The lower levels, in the basis of the current pair."""
        near, far, here, there = self._places()
        return [
            (before[here] @ level[here] @ level[there]).matrix.closed(after[there]).data
            for level, before, after in zip(near.avoided, near.overlaps, far.overlaps, strict=True)
        ]

    def tensors_around(self) -> tuple[list[Tensor], list[Tensor]]:
        """Those on the left of the current pair, and on its right."""
        return self._tensors[: self.i0], self._tensors[self.i0 + 2 :]

    def _places(self) -> tuple[_Reading, _Reading, int, int]:
        """The end that the sweep comes from, the other, and the pair's sites in that order."""
        sites = self.i0 % self.psi.L, (self.i0 + 1) % self.psi.L
        if self.move_right:
            return *self._readings, *sites
        return self._readings[1], self._readings[0], sites[1], sites[0]
