"""New bonds for a uniform state."""

from typing import NamedTuple

from mpsqcnn.groundstate.algorithms.base import Goal
from mpsqcnn.groundstate.algorithms.two_site import Pair
from mpsqcnn.groundstate.blocks.decompositions import isometry
from mpsqcnn.groundstate.blocks.environments import Environments
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.blocks.states import UniformMPS


class Expansion(NamedTuple):
    state: UniformMPS
    discarded: float
    saturated: bool


def expanded(
    state: UniformMPS, mpo: BlockMPO, around: Environments, goal: Goal, chi: int
) -> Expansion:
    """Give each bond the Schmidt states that a two-site update of it would keep."""
    count, sites = len(state), mpo.sites(len(state))
    lefts, bonds, rights, cuts = [], [], [], []
    for bond in range(count):
        pair = Pair(
            around.left[bond - 1], (sites[bond - 1], sites[bond]), around.right[bond],
            state.centres[bond - 1], state.right[bond],
        )  # fmt: skip
        pair.optimise(goal)
        first, centre, cut = pair.split(chi, goal.svd_min)
        second = isometry(centre.T)
        lefts.append(first)
        bonds.append(second.project(centre.T.matrix).T)
        rights.append(second.T)
        cuts.append(cut)
    centres = []
    for site in range(count):
        # Each of the site's two updates knows the new states of one of its bonds.
        after = (site + 1) % count
        into = lefts[site].project(state.left[site - 1].matrix)
        out_of = state.right[after].gram(rights[after])
        change = lefts[after] @ bonds[after] - state.centres[site] @ out_of
        centre = bonds[site] @ rights[site] @ out_of
        centres.append(centre.with_data(centre.data + (into @ change).data))
    wider = UniformMPS(centres, bonds).truncated(chi, goal.svd_min / 2)
    return Expansion(wider, max(cut.discarded for cut in cuts), any(cut.saturated for cut in cuts))
