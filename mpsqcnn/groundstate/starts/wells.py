"""Where on an open chain an excitation is cheapest.

A sweep lets an excitation fall into the first well that it passes, and cannot move it to a deeper
one. Here each bond of each known level is tried alone (Chepiga and Mila, PRB 96, 054425).
"""

from collections.abc import Iterator, Sequence
from heapq import nsmallest
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.algorithms.lanczos import TwoSiteProblem, lowest_eigenpair, pair_matrix
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.environments import Environments
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.superpositions import Projection

_CHI = 12
_WELLS = 3


class _Change(NamedTuple):
    """A state with two of its sites replaced."""

    energy: float
    state: FiniteMPS
    site: int
    pair: Array

    def applied(self) -> FiniteMPS:
        chi, dim = self.state.tensors[self.site].shape[:2]
        other_dim = self.state.sites[self.site + 1].dim
        first = self.pair.reshape(chi, dim, -1)
        second = np.eye(first.shape[2]).reshape(first.shape[2], other_dim, -1)
        before, after = self.state.left_tensors[: self.site], self.state.tensors[self.site + 2 :]
        return FiniteMPS([*before, first, second, *after], "spin")


def deepest_wells(
    mpo: ScaledMPO, levels: Sequence[FiniteMPS], rng: np.random.Generator
) -> list[FiniteMPS]:
    """The lowest few states that differ from one of the `levels` in one place, and avoid all."""
    coarse = [FiniteMPS([t[:_CHI, :, :_CHI] for t in level.tensors], "spin") for level in levels]
    wells = []
    for state in coarse:
        changes = list(_changes(mpo, state, coarse, rng))
        energies = np.array([np.inf, *(change.energy for change in changes), np.inf])
        is_well = (energies[1:-1] < energies[:-2]) & (energies[1:-1] <= energies[2:])
        wells += [changes[site] for site in np.flatnonzero(is_well)]
    return [well.applied() for well in nsmallest(_WELLS, wells, lambda well: well.energy)]


def _changes(
    mpo: ScaledMPO, state: FiniteMPS, avoided: Sequence[FiniteMPS], rng: np.random.Generator
) -> Iterator[_Change]:
    before, after = (Environments(state, mpo, side).environments()[0] for side in (False, True))
    projections = [Projection(level.tensors, state.tensors) for level in avoided]
    for site in range(state.length - 1):
        left, right = before[site], after[-site - 2]
        problem = TwoSiteProblem(left, pair_matrix(*mpo.sites(site, site + 2)), right)
        levels = state.sites[site].dim * state.sites[site + 1].dim
        guess = rng.normal(size=(len(left) * levels * len(right), 2)) @ [1, 1j]
        vectors = [projection.vector(site) for projection in projections]
        energy, pair = lowest_eigenpair(problem, guess, 1e-3, vectors)
        yield _Change(energy, state, site, pair)
        for projection in projections:
            projection.pass_rightwards(site, state.left_tensors[site])
