"""A rough basis for an open chain's lowest levels, grown from one end with no local search.

Where the terms nearly commute, DMRG is a search over two-site changes and stops in local minima.
Here a block grows a site at a time, as in Wilson's renormalisation, but keeps its lowest states for
each way that it can meet the rest of the chain. If all terms commute, that is dynamic programming.
"""

from collections.abc import Sequence

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.groundstate.algorithms.two_site import PENALTY
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.superpositions import overlaps, superposition

_SPARE = 3  # states beyond the levels that are asked for
_LARGEST = 384  # states of the block, with its newest site
_BUDGET = 2e10  # their cube, times the sites and the channels: some ten seconds
# Two states are rivals by exp(−sharpness · d²), where d separates their looks from outside.
_BLURRED, _SHARP = 2, 30
_CHEAP = 48  # states, with which a block takes less time than the rest of the search


class RenormalisedBlock:
    """Left-orthonormal tensors whose last bond lists the states, and the energies of those.

    With `commuting` terms the looks are discrete, and the blur can hide one. So while the
    block is cheap, it also keeps the states that few lower ones match exactly.
    """

    def __init__(
        self,
        mpo: ScaledMPO,
        length: int,
        levels: int,
        rng: np.random.Generator,
        largest: int = _LARGEST,
        commuting: bool = False,
    ) -> None:
        channels = len(mpo.tensors[0])
        widest = max(2, int(min(largest, (_BUDGET / length / channels) ** (1 / 3)) / mpo.dim))
        field = rng.normal(size=(channels - 2, 2)) @ [0.3, 0.3j]
        block, self._tensors = np.eye(channels, 1)[:, None], []  # one operator for each channel
        for number, site in enumerate(mpo.sites(0, length)):
            # Slightly uneven couplings split multiplets, which would otherwise be cut at random.
            uneven = site.copy()
            uneven[:-1, -1] *= 1 + 1e-6 * rng.normal(size=(channels - 1, 1, 1))
            dim = site.shape[2]
            size = block.shape[1] * dim
            block = np.tensordot(uneven, block, (0, 0)).transpose(0, 3, 1, 4, 2)
            block, basis = block.reshape(channels, size, size), np.eye(size)
            open_terms = _normalised(block[1:-1])
            pinning = np.tensordot(field, open_terms, 1)
            pinning += dagger(pinning)
            if number < length - 1:
                states = _kept(block[-1] + pinning, open_terms, levels + _SPARE, commuting)
                basis = states[:, :widest]
                block = dagger(basis) @ (block @ basis)
            self._tensors.append(basis.reshape(size // dim, dim, -1))
        self._hamiltonian = block[-1] + 1e-7 * pinning  # one broken branch, rather than a cat

    def lowest(self, avoided: Sequence[FiniteMPS]) -> FiniteMPS:
        """The lowest state in this space, where overlap with the `avoided` ones costs energy."""
        matrix = self._hamiltonian.copy()
        for state in avoided:
            column = overlaps(self._tensors, state.tensors)
            matrix += PENALTY * column @ dagger(column)
        *earlier, last = self._tensors
        return superposition([[*earlier, last @ np.linalg.eigh(matrix)[1][:, :1]]], [1], 1e-6)


def _normalised(operators: Array) -> Array:
    sizes = np.linalg.norm(operators, axis=(1, 2), keepdims=True) / np.sqrt(operators.shape[1])
    return operators / np.maximum(sizes, 1e-12)


def _kept(hamiltonian: Array, open_terms: Array, count: int, commuting: bool) -> Array:
    """The eigenstates with fewer than `count` lower ones that look the same from outside."""
    states = np.linalg.eigh(hamiltonian)[1]
    looks = (states.conj() * (open_terms @ states)).sum(axis=1)
    products = (dagger(looks) @ looks).real
    distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
    blurred = _rivals(distances, _BLURRED)
    rivals = _rivals(distances, _SHARP) if commuting else blurred
    order = np.argsort(blurred, kind="stable")
    most = max(np.count_nonzero(blurred < count), _CHEAP)
    return states[:, order[rivals[order] < count][:most]]


def _rivals(distances: Array, sharpness: float) -> Array:
    """For each state, how many lower ones look like it."""
    return np.tril(np.exp(-sharpness * distances), -1).sum(axis=1).round(2)
