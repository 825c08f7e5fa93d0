"""An operator as a sum of clusters: terms that are traceless on their first and last site.

Unlike the terms that a user wrote, the clusters are unique. So an operation is a symmetry exactly
if it maps each cluster onto the one in its place.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from math import hypot, lcm

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.operators.compression import ROUNDING, compressed_string
from mpsqcnn.operators.mpo import MPO

Place = tuple[int, int]  # a cluster's first site, and its number of sites
Cluster = Sequence[Array]  # real (left, operator, right) tensors; the last one holds the norm
Clusters = Mapping[Place, Cluster]

TOLERANCE = 1e-11  # a change this small, against the whole operator, is rounding error
_LONGEST = 24  # sites up to which the clusters of a TeNPy model's tails are listed
_SKETCH = 36  # rows up to which a cluster is written out, and beyond which it is sketched


def clusters_of(mpo: MPO) -> dict[Place, Cluster]:
    """The clusters of an MPO's Hermitian part that begin in its cell, but for those that vanish."""
    weights, cell = mpo.real_part().weights, mpo.cell
    before = _traces(weights, mpo.finite)
    after = _traces([tensor[::-1, :, ::-1].T for tensor in reversed(weights)], mpo.finite)
    span, found, sizes = max(mpo.span, _LONGEST * mpo.has_tails), {}, []
    for start in range(cell):
        carried, isometries = before[start][None], list[Array]()
        for site in range(start, min(start + span, cell) if mpo.finite else start + span):
            tensor = np.tensordot(carried, weights[site % cell], 1)
            closing = after[(-site - 1) % cell][::-1]
            last = (tensor @ closing)[:, :, None]
            sizes.append((abs(tensor) @ abs(closing))[:, 1:].max())
            last[:, 0] = 0
            if site == start:
                tensor[:, 0] = 0
            found[start, site - start + 1] = [*isometries, last]
            q, carried = np.linalg.qr(tensor[:, :, 1:-1].reshape(len(tensor) * tensor.shape[1], -1))
            if not carried.size:
                break
            isometries.append(q.reshape(len(tensor), tensor.shape[1], -1))
            carried = np.pad(carried, ((0, 0), (1, 1)))
    floor = ROUNDING * max(sizes)
    return {place: compressed_string(c) for place, c in found.items() if abs(c[-1]).max() > floor}


def constant_of(mpo: MPO) -> complex:
    """The multiple of the identity that each cell adds, which no cluster holds."""
    traces = _traces(mpo.weights, mpo.finite)
    return complex(sum(t @ tensor[:, 0, -1] for t, tensor in zip(traces, mpo.weights, strict=True)))


def norm(clusters: Clusters) -> float:
    return hypot(*(hypot(*cluster[-1].ravel()) for cluster in clusters.values()))


def sketch(cluster: Cluster, rotations: Sequence[Array] | None = None) -> Array:
    """A cluster's weights as a vector, or for a long one, fixed random combinations of them.

    `rotations` has a matrix on the operator leg of each site, or a stack of them for a batch.
    """
    carried = np.ones((1, 1))
    for k, tensor in enumerate(cluster):
        left, size, right = tensor.shape
        if carried.shape[-2] > (kept := max(_SKETCH, size)):
            carried = _projection(kept, carried.shape[-2]) @ carried
        if rotations is not None:
            turned = rotations[k] @ tensor.swapaxes(0, 1).reshape(size, -1)
            tensor = turned.reshape(*turned.shape[:-1], left, right).swapaxes(-3, -2)
        carried = carried @ tensor.reshape(*tensor.shape[:-2], size * right)
        carried = carried.reshape(*carried.shape[:-2], -1, right)
    return carried[..., 0]


def change(clusters: Clusters, mpo: MPO, rotations: Sequence[Array]) -> dict[Place, Array]:
    """What an on-site operation adds to each cluster. Its `rotations` repeat along the chain."""
    changes, cell, repeats = {}, mpo.cell, not mpo.finite
    for (start, length), cluster in clusters.items():
        plain = sketch(cluster)
        for first in range(start, lcm(cell, len(rotations)) if repeats else cell, cell):
            turns = [rotations[site % len(rotations)] for site in range(first, first + length)]
            changes[first, length] = sketch(cluster, turns) - plain
    return changes


def is_invariant(clusters: Clusters, mpo: MPO, rotations: Sequence[Array]) -> bool:
    limit = TOLERANCE * norm(clusters)
    return all(abs(moved).max() <= limit for moved in change(clusters, mpo, rotations).values())


@cache
def _projection(kept: int, rows: int) -> Array:
    return np.random.default_rng(rows).normal(size=(kept, rows)) / np.sqrt(kept)


def _traces(weights: Sequence[Array], finite: bool) -> list[Array]:
    """On each bond, the normalised trace of each open channel's left part."""
    blocks = [tensor[:-1, 0, :-1] for tensor in weights]
    vector = np.eye(len(blocks[0]), dtype=blocks[0].dtype)[0]
    if not finite:
        around = np.linalg.multi_dot([np.eye(len(vector)), *blocks])
        vector[1:] = np.linalg.solve(np.eye(len(vector) - 1) - around[1:, 1:].T, around[0, 1:])
    vectors = []
    for block in blocks:
        vectors.append(np.append(vector, 0))
        vector = vector @ block
    return vectors
