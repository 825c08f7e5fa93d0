"""The slowest mode of a uniform state's transfer matrix."""

from math import log
from weakref import WeakKeyDictionary

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.blocks.environments import transfer_map
from mpsqcnn.groundstate.blocks.krylov import largest_eigenvalue
from mpsqcnn.groundstate.blocks.layout import layout_of
from mpsqcnn.groundstate.blocks.states import UniformMPS

_STEPS = 24  # of Arnoldi
_SLOW = 0.9  # for each site: modes this slow come in crowds, which a few steps do not tell apart
_FILTER = 150  # sites, which thin them out first

_known: WeakKeyDictionary[UniformMPS, complex] = WeakKeyDictionary()


def slowest_mode(state: UniformMPS) -> complex:
    """Its eigenvalue across the cell, roughly: among neutral modes and those that a site makes."""
    if state not in _known:
        levels = [np.unique(centre.layout.middle) for centre in state.centres]
        steps = {int(np.diff(charges).min()) for charges in levels if len(charges) > 1}
        _known[state] = max((_slowest(state, step) for step in {0, *steps}), key=abs)
    return _known[state]


def correlation_length(state: UniformMPS) -> float:
    modulus = min(abs(slowest_mode(state)), 1 - 1e-12)
    return -len(state) / log(modulus) if modulus else 0.0


def _slowest(state: UniformMPS, charge: int) -> complex:
    bond = state.bonds[0]
    layout = layout_of(bond.left, (charge,), bond.left)
    if not layout.size:
        return 0j
    transfer, density = transfer_map(state.left, layout), bond.gram(bond)
    weights = density.data[density.layout.diagonals[0]].real

    def deflated(data: Array) -> Array:
        image = transfer(data)
        image[layout.diagonals] -= (data[layout.diagonals] @ weights)[:, None]
        return image

    noise = np.random.default_rng(0).normal(size=layout.size * bond.data.itemsize // 8)
    start = noise.view(bond.data.dtype)
    value = largest_eigenvalue(deflated, start, _STEPS)
    if abs(value) < _SLOW ** len(state):
        return value
    for _ in range(_FILTER // len(state)):
        start = deflated(start)
    return largest_eigenvalue(deflated, start, _STEPS)
