"""A rough basis for an open chain's lowest levels, grown from one end with no local search.

Where the terms nearly commute, DMRG is a search over two-site changes and stops in local minima.
Here a block grows a site at a time, as in Wilson's renormalisation, but keeps its lowest states for
each way that it can meet the rest of the chain. If all terms commute, that is dynamic programming.
"""

from collections.abc import Sequence

import numpy as np

from mpsqcnn.arrays import Array, dagger
from mpsqcnn.groundstate.chain import Chain
from mpsqcnn.groundstate.environments import boundary, grow, overlaps
from mpsqcnn.groundstate.lanczos import PENALTY
from mpsqcnn.states.finite import FiniteMPS

_SMALLEST, _LARGEST = 32, 192  # states of the block, with its newest site


class LowSpace:
    """Left-orthonormal tensors whose last bond lists the states, and the energies of those."""

    def __init__(self, chain: Chain, length: int, levels: int, rng: np.random.Generator) -> None:
        size = np.clip(chain.dim ** min(chain.reach, 8) * (levels + 3), _SMALLEST, _LARGEST)
        channels = len(chain.mpo[0])
        field = rng.normal(size=(channels - 2, 2)) @ [0.3, 0.3j]
        environment, self._tensors = boundary(1, channels), []
        for number, site in enumerate(chain.sites(0, length)):
            # Slightly uneven couplings split multiplets, which would otherwise be cut at random.
            uneven = site.copy()
            uneven[:-1, -1] *= 1 + 1e-6 * rng.normal(size=(channels - 1, 1, 1))
            whole = np.eye(len(environment) * chain.dim).reshape(len(environment), chain.dim, -1)
            environment = grow(environment, whole, uneven)
            if number < length - 1:
                basis = _kept(environment, field, max(2, size // chain.dim))
                environment = np.tensordot(dagger(basis), environment @ basis, 1)
                whole = whole @ basis
            self._tensors.append(whole)
        self._hamiltonian = environment[:, -1]

    def lowest(self, avoided: Sequence[FiniteMPS]) -> FiniteMPS:
        """The lowest state in this space, where overlap with the `avoided` ones costs energy."""
        matrix = self._hamiltonian.copy()
        for state in avoided:
            column = overlaps(self._tensors, state.tensors)
            matrix += PENALTY * column @ dagger(column)
        *earlier, last = self._tensors
        return FiniteMPS([*earlier, last @ np.linalg.eigh(matrix)[1][:, :1]])


def _kept(environment: Array, field: Array, count: int) -> Array:
    """The block's states with the fewest lower ones that look the same from outside."""
    open_terms = environment[:, 1:-1].swapaxes(0, 1)
    sizes = np.linalg.norm(open_terms, axis=(1, 2), keepdims=True) / np.sqrt(len(environment))
    open_terms = open_terms / np.maximum(sizes, 1e-12)
    pinning = np.tensordot(field, open_terms, 1)
    states = np.linalg.eigh(environment[:, -1] + pinning + dagger(pinning))[1]
    looks = (states.conj() * (open_terms @ states)).sum(axis=1)
    products = (dagger(looks) @ looks).real
    distances = products.diagonal() + products.diagonal()[:, None] - 2 * products
    rivals = np.tril(np.exp(-4 * distances)).sum(axis=1)
    return states[:, np.argsort(rivals.round(2), kind="stable")[:count]]
