"""The state that an excitation moves through.

An excitation replaces one tensor by one that is orthogonal to the state on its left. If the state
on its right is another ground state, it is a domain wall. It may carry any charge, so all tensors
here are dense.
"""

from math import inf

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.blocks.conversion import embedded
from mpsqcnn.groundstate.blocks.environments import environments
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.checks.images import Image
from mpsqcnn.states.canonical import Branch
from mpsqcnn.states.environments import absorb, closing, grow, mirrored_site
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.transfer import leading_eigenpairs, leftward_map


class Background:
    """A uniform state's isometries and environments, with its `energy` per site taken out of H.

    `offset` is what is left of the energy, as any one site sees it.
    """

    def __init__(self, state: InfiniteMPS, mpo: BlockMPO) -> None:
        uniform = embedded(state, mpo)
        assert uniform
        around = environments(uniform, mpo)
        self.state, self.energy, self.reach = state, around.energy, mpo.plain.reach
        self.left, self.right = (
            [t.dense() for t in side] for side in (uniform.left, uniform.right)
        )
        self.sites = [tensor.copy() for tensor in mpo.plain.sites(0, state.cell)]
        for site in self.sites:
            site[0, -1] -= self.energy * np.eye(site.shape[2])
        self.before, self.after = [around.left[0].dense()], [around.right[-1].dense()[:, ::-1]]
        for environment in self.before[0], self.after[0]:
            mean = state.schmidt_values(0) ** 2 @ environment[:, -1].diagonal()
            environment[:, -1] -= mean * environment[:, 0]
        for k in range(state.cell - 1):
            self.before.append(grow(self.before[-1], self.left[k], self.sites[k]))
            tensor, site = self.right[-k - 1].T, mirrored_site(self.sites[-k - 1])
            self.after.insert(0, grow(self.after[0], tensor, site))
        centre = state.window(1)[0]
        closed = absorb(self.before[0], centre, self.sites[0]) @ closing(self.after[0])
        self.offset = float(np.vdot(centre, closed).real)

    def complements(self) -> list[Array]:
        """For each site, the columns that are orthogonal to its left isometry."""
        matrices = [tensor.reshape(-1, tensor.shape[2]) for tensor in self.left]
        return [np.linalg.qr(a, mode="complete")[0][:, a.shape[1] :] for a in matrices]


def energy_of(state: InfiniteMPS, mpo: BlockMPO) -> float:
    """Per site, of an injective state. Only tails need a linear solve for that."""
    uniform = embedded(state, mpo)
    assert uniform
    return (
        environments(uniform, mpo) if mpo.plain.has_tails else environments(uniform, mpo, inf)
    ).energy


def sides(
    own: Background, image: Image | None, mpo: BlockMPO
) -> list[tuple[Background, Background]]:
    """The two sides of a quasiparticle, or those of a wall to an image and of its antiwall.

    The image's phase shifts the momentum. It is chosen to make the two states' overlap positive.
    """
    if image is None:
        return [(own, own)]
    other = image.of(own.state)
    if other.cell > own.state.cell:
        own = Background(own.state.with_cell(other.cell), mpo)
    (first, *rest), schmidt = other.canonical[0]
    shape = len(own.state.tensors[0]), len(first)
    overlap = leading_eigenpairs(
        leftward_map(own.state.tensors, [first, *rest]), shape, tolerance=1e-8
    )[0][0]
    branch = Branch([first * np.exp(1j * np.angle(overlap)), *rest], schmidt)
    partner = Background(InfiniteMPS.from_branches([branch], 0, other.sites), mpo)
    return [(own, partner), (partner, own)]
