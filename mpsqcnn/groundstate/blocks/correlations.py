"""The slowest mode of a uniform state's transfer matrix."""

from math import log

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.blocks.environments import transfer_map
from mpsqcnn.groundstate.blocks.krylov import largest_eigenvalue
from mpsqcnn.groundstate.blocks.layout import layout_of
from mpsqcnn.groundstate.blocks.states import UniformMPS

_STEPS = 30  # of Arnoldi, which tell an eigenvalue from 1 if ξ is below about their square


def slowest_mode(state: UniformMPS) -> complex:
    """Roughly, its eigenvalue across the cell, among neutral modes and those that one site makes."""
    if "slowest" not in vars(state):
        levels = [np.unique(centre.layout.middle) for centre in state.centres]
        steps = {int(np.diff(charges).min()) for charges in levels if len(charges) > 1}
        vars(state)["slowest"] = max((_slowest(state, step) for step in {0, *steps}), key=abs)
    return vars(state)["slowest"]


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
    return largest_eigenvalue(deflated, noise.view(bond.data.dtype), _STEPS)
