"""A periodic state cut from a long open chain.

Terms of longer range, or a longer unit cell, can have their minimum at a period such as 7, and in
too rugged a landscape for descent from random starts.
"""

from math import log, prod

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.starts.block_renormalisation import RenormalisedBlock
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.bulk import repeated
from mpsqcnn.states.environments import boundary, grow
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import shift_mismatch

_PERIODS = 3  # of the longest, that the open chain holds
# The states of a block, and the longest period. If the terms commute, a wide block is exact.
_NARROW_BLOCK, _WIDE_BLOCK = (32, 24), (384, 48)
_WIDE_BLOCKS = 3  # each is pinned at random, which can hide a long period
_TEST_LEVELS = 2048  # of the few sites on which that is tested
_COMMUTATOR = 1e-3  # in units of the scale: one this small leaves the landscape as rugged
_MATCHED = 8  # sites that must look alike, one period apart


def lowest_cycles(mpo: ScaledMPO, rng: np.random.Generator) -> list[InfiniteMPS]:
    """Where the terms commute the landscape is most rugged, and several wide blocks are grown."""
    commuting = _terms_commute(mpo, rng)
    cycles = (_lowest_cycle(mpo, commuting, rng) for _ in range(_WIDE_BLOCKS if commuting else 1))
    return list(filter(None, cycles))


def _lowest_cycle(mpo: ScaledMPO, commuting: bool, rng: np.random.Generator) -> InfiniteMPS | None:
    """The stretch of lowest energy after which the open chain's rough ground state repeats."""
    largest, longest = _WIDE_BLOCK if commuting else _NARROW_BLOCK
    length = _PERIODS * longest
    state = RenormalisedBlock(mpo, length, 1, rng, largest, commuting).lowest([])
    left, energies = boundary(1, len(mpo.tensors[0])), np.zeros(length)
    for k, (tensor, site) in enumerate(zip(state.left_tensors, mpo.sites(0, length), strict=True)):
        energies[k] = state.schmidt_values(k) ** 2 @ left[:, -1].diagonal().real
        left = grow(left, tensor, site)
    sites = 4 if mpo.dim == 2 else 2
    local = state.local_views(sites, range(length - sites)).reshape(length - sites, -1)
    looks = np.column_stack([local, np.diff(energies)[: len(local)]])

    candidates = []
    for period in range(max(mpo.cell, 2), longest + 1, mpo.cell):
        changes = shift_mismatch(looks, period, order=2)
        mismatch = np.convolve(changes, np.ones(_MATCHED), "valid")
        for first in range(0, len(mismatch), mpo.cell):
            later = first + _MATCHED
            energy = (energies[later + period] - energies[later]) / period
            candidates.append((energy + mismatch[first] + 1e-6 * period, period, first))
    _, period, first = min(candidates)
    try:
        return repeated(state, first, period, _MATCHED)
    except InputError:  # nothing repeats, and the cell's two ends do not fit together
        return None


def _terms_commute(mpo: ScaledMPO, rng: np.random.Generator) -> bool:
    """Whether, on a random state of a few sites, those that end in the last cell pass the rest."""
    count = max(2, min(2 * mpo.reach + mpo.cell, int(log(_TEST_LEVELS, max(mpo.dim, 2)))))

    def applied(vector: Array, sites: int) -> Array:
        carried = np.zeros((len(mpo.tensors[0]), 1, len(vector)), complex)
        carried[0] = vector
        for site in mpo.sites(0, sites):
            split = carried.reshape(*carried.shape[:2], site.shape[2], -1)
            carried = np.einsum("abts,alsr->bltr", site, split, optimize=True)
            carried = carried.reshape(len(carried), -1, carried.shape[3])
        return carried[-1].ravel()

    vector, fewer = rng.normal(size=prod(mpo.dims(count))), max(count - mpo.cell, 1)
    commutator = applied(applied(vector, fewer), count) - applied(applied(vector, count), fewer)
    return bool(np.linalg.norm(commutator) < _COMMUTATOR * np.linalg.norm(vector))
