"""What rounding has done to tensors that were written out with few digits."""

from collections.abc import Sequence
from math import lcm

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.states.canonical import Branch, canonical_branches, fidelity

_MOST_DIGITS = 7  # with more, rounding is far below any other error
_MEANT = 100  # last places: an entry such as 0.5 or 0.001 is what somebody meant, and not rounded
_TRIALS, _MARGIN = 4, 3  # random roundings, and how far the real one may exceed their mean
_MOST_CHI = 64  # a wider state has been truncated, which its rounding adds little to


def rounding_error(tensors: Sequence[Array], branches: Sequence[Branch]) -> float:
    """The infidelity per site from changing each entry within its last digit; 0 if none shows."""
    if len(branches) > 1 or len(tensors[0]) > _MOST_CHI:
        return 0.0
    parts = [np.stack([tensor.real, tensor.imag], axis=-1) for tensor in tensors]
    places = list(map(_last_places, parts))
    if not any(place.any() for place in places):
        return 0.0
    rng, own, losses = np.random.default_rng(0), branches[0].tensors, []
    for _ in range(_TRIALS):
        moved = [
            p + q * rng.uniform(-0.5, 0.5, p.shape) for p, q in zip(parts, places, strict=True)
        ]
        other = canonical_branches([entries @ [1, 1j] for entries in moved])[0].tensors
        cell = lcm(len(own), len(other))
        losses.append((1 - fidelity(own * (cell // len(own)), other * (cell // len(other)))) / cell)
    return _MARGIN * max(float(np.mean(losses)), 0.0)


def _last_places(entries: Array) -> Array:
    """The largest entries show the place, whether decimals or significant digits were kept."""
    largest = entries[abs(entries) > abs(entries).max() / 10]
    leading = np.floor(np.log10(abs(entries).max() or 1))
    for place in 10 ** (leading - np.arange(_MOST_DIGITS)):
        if np.allclose(largest / place, (largest / place).round(), rtol=1e-12, atol=0):
            return place * (abs(entries) > _MEANT * place)
    return np.zeros_like(entries)
