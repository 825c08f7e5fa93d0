"""The infinite state that the middle of a finite chain approaches."""

from collections.abc import Sequence
from math import lcm

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, shift_mismatch
from mpsqcnn.states.transfer import leftward_map

SHORTEST_CHAIN = 12
_LONGEST_CELL = 12


def bulk_of(chain: MPS) -> InfiniteMPS:
    """Repeat the middle cell. The accuracy follows from how well that matches the chain."""
    length = len(chain.tensors)
    if length < SHORTEST_CHAIN:
        raise InputError(f"a chain needs {SHORTEST_CHAIN} sites to have a bulk, not {length}")
    cell, unevenness = _period(chain)
    first = length // 2 - length // 2 % lcm(cell, 2)
    sites = min(3 * length // 8, length - first - cell - 2)
    state = repeated(chain, first, cell, sites)

    decay = max(1.0, state.correlation_length())
    if 12 * state.correlation_length() > length:  # the two ends reach the middle
        return state.with_accuracy(1)
    span = max(length // 8, 2)
    overlaps = _overlaps(
        chain.segment(sites + span, first - span), state.segment(sites + span, -span)
    )
    near, far = (
        np.linalg.norm(chain.schmidt_values(first - k)[:, None] * overlaps[span - k])
        for k in (0, span)
    )
    infidelity = abs(1 - far / near) / span
    error = infidelity + (unevenness * decay) ** 2
    return state.with_accuracy(state.accuracy + 5 * error if error * decay < 1e-3 else 1)


def repeated(chain: MPS, first: int, cell: int, sites: int) -> InfiniteMPS:
    """One branch of the state that repeats `cell` sites of the chain, from `first` on.

    The overlap of so many `sites` with those a cell later gives the gauge between its two ends.
    """
    gauge = _overlaps(chain.segment(sites, first), chain.segment(sites, first + cell))[0]
    *inner, last = chain.segment(cell, first)
    state = InfiniteMPS([*inner, last @ dagger(gauge)], sites=chain.sites[first : first + cell])
    state.parent = chain.parent and chain.parent.shifted(first)
    return state.branches[0]


def _period(chain: MPS) -> tuple[int, float]:
    """The shortest shift that about keeps the middle quarter, and by how much it does not."""
    middle, reach = len(chain.tensors) // 2, max(len(chain.tensors) // 8, 3)
    views, step = (
        chain.local_views(3, range(middle - reach - 1, middle + reach)),
        len(chain.pattern),
    )
    if step > min(reach, _LONGEST_CELL):
        raise InputError(f"a chain whose sites repeat only after {step} is too short for a bulk")
    shifts = range(step, min(reach, _LONGEST_CELL) + 1, step)
    errors = {shift: float(shift_mismatch(views, shift).max()) for shift in shifts}
    return next(pair for pair in errors.items() if pair[1] <= 2 * min(errors.values()) + 1e-9)


def _overlaps(kets: Sequence[Array], bras: Sequence[Array]) -> list[Array]:
    """The overlap matrix of all sites from each one on, from a generic start on the right."""
    shape = kets[-1].shape[2], bras[-1].shape[2]
    matrices = [np.eye(*shape) + np.random.default_rng(0).normal(size=(*shape, 2)) @ [0.1, 0.1j]]
    for ket, bra in zip(reversed(kets), reversed(bras), strict=True):
        matrices.append(leftward_map([ket], [bra])(matrices[-1]))
    return matrices[::-1]
