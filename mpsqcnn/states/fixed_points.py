"""Exactly known states."""

from collections.abc import Callable
from functools import cache

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import choose
from mpsqcnn.operators.spins import PAULIS
from mpsqcnn.states.infinite import InfiniteMPS

_COPY = np.einsum("as,sb->asb", np.eye(2), np.eye(2))


def _cluster(sign: int) -> list[Array]:
    """CZ on all neighbours of |+…+⟩ or |−…−⟩, which gives ZXZ = sign."""
    return [np.einsum("as,s,sb->asb", [[1, 1], [1, -1]], [1, sign], np.eye(2))]


def _aklt() -> list[Array]:
    _, x, y, z = PAULIS
    return [np.stack([(x + 1j * y) / np.sqrt(2), -z, -(x - 1j * y) / np.sqrt(2)], axis=1)]


_TENSORS: dict[str, Callable[[], list[Array]]] = {
    "ghz": lambda: [_COPY],
    "up": lambda: [np.array([[[1], [0]]])],
    "plus": lambda: [np.ones((1, 2, 1))],
    "cluster": lambda: _cluster(-1),
    "cluster-plus": lambda: _cluster(+1),
    "singlets": lambda: [np.eye(2)[None], np.array([[0, 1], [-1, 0]])[:, :, None]],
    "aklt": _aklt,
}


def fixed_point(name: str) -> InfiniteMPS:
    """An exactly known state of the infinite chain.

    - `name`: "ghz", "up" (|0…0⟩), "plus" (|+…+⟩), "cluster" (ZXZ = −1), "cluster-plus" (ZXZ = +1),
      "singlets" (on sites 0 and 1, 2 and 3, …) or "aklt" (spin 1).

    Returns an `InfiniteMPS`. The networks of arXiv:2211.11786 learn from "ghz", "plus" and
    "cluster".
    """
    return _built(choose("fixed point", name, _TENSORS))


@cache
def _built(name: str) -> InfiniteMPS:
    return InfiniteMPS(_TENSORS[name](), accuracy=0)
