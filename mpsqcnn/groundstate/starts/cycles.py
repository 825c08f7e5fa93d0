"""A periodic state cut from a long open chain.

Terms of longer range, or a longer unit cell, can have their minimum at a period such as 7, and in
too rugged a landscape for descent from random starts.
"""

import numpy as np

from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.starts.block_renormalisation import RenormalisedBlock
from mpsqcnn.states.bulk import repeated
from mpsqcnn.states.environments import boundary, grow
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import shift_mismatch

LONGEST_PERIOD = 48
_LENGTH = 3 * LONGEST_PERIOD
_MATCHED = 8  # sites that must look alike, one period apart


def lowest_cycle(plain: BlockMPO, largest: int, rng: np.random.Generator) -> InfiniteMPS | None:
    """The stretch of lowest energy after which the open chain's rough ground state repeats."""
    mpo = plain.plain
    state = RenormalisedBlock(mpo, _LENGTH, 1, rng, largest).lowest([])
    left, energies = boundary(1, len(mpo.tensors[0])), np.zeros(_LENGTH)
    for k, (tensor, site) in enumerate(zip(state.left_tensors, mpo.sites(0, _LENGTH), strict=True)):
        energies[k] = state.schmidt_values(k) ** 2 @ left[:, -1].diagonal().real
        left = grow(left, tensor, site)
    sites = 4 if mpo.dim == 2 else 2
    local = state.local_views(sites, range(_LENGTH - sites)).reshape(_LENGTH - sites, -1)
    looks = np.column_stack([local, np.diff(energies)[: len(local)]])

    candidates = []
    for period in range(max(mpo.cell, 2), LONGEST_PERIOD + 1, mpo.cell):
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
