"""Cut an MPO's bond down to its rank (Parker, Cao and Zaletel, arXiv:1909.06341).

Across a bond, the terms are Σ_a L_a ⊗ R_a. The singular values of that sum show which channels
are needed. Each term keeps its extent, so the result also holds on an open chain.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mpsqcnn._support.arrays import Array, dagger, thin_svd, triangular_factor
from mpsqcnn.operators.mpo import MPO, blank_tensor

ROUNDING = 1e-13  # a singular value this far below the largest is rounding error


def compressed(mpo: MPO, memory: int | None = None) -> MPO:
    """The same operator with the fewest channels, whose left parts are orthonormal.

    Each side of a bond is followed for `memory` sites, by default the span of the terms.
    """
    steps = mpo.cell + (0 if mpo.finite else mpo.span if memory is None else memory)
    weights = mpo.weights
    lefts = _gram_roots(weights, steps)
    rights = _gram_roots([t[::-1, :, ::-1].T for t in reversed(weights)], steps)
    into, out_of = [], []
    for bond in range(mpo.cell):
        left, right = lefts[bond], rights[-bond][:, ::-1].T
        u, values, vh = thin_svd(left @ right)
        kept = values > ROUNDING * (abs(left) @ abs(right)).max(initial=0)
        into.append(dagger(u[:, kept]) @ left)
        out_of.append(right @ dagger(vh[kept]) / values[kept])
    tensors = []
    for site, tensor in enumerate(mpo.weights):
        left, right = into[site], out_of[(site + 1) % mpo.cell]
        dim = mpo.sites[site % len(mpo.sites)].dim
        small = blank_tensor(len(left), dim, right.shape[1], tensor.dtype.type)
        small[0, :, -1], small[0, :, 1:-1] = tensor[0, :, -1], tensor[0, :, 1:-1] @ right
        small[1:-1, :, 1:-1] = np.tensordot(left, tensor[1:-1, :, 1:-1] @ right, 1)
        small[1:-1, :, -1] = left @ tensor[1:-1, :, -1]
        tensors.append(small)
    return replace(mpo, weights=tuple(tensors), parts=None)


def compressed_string(tensors: Sequence[Array]) -> list[Array]:
    """An operator on a few sites, as (left, operator, right) tensors, with the smallest bonds.

    All but the last tensor come out left-orthonormal, so that the last holds the norm.
    """
    chain, carried = [], np.ones((1, 1))
    for tensor in reversed(tensors):
        q, r = np.linalg.qr((tensor @ carried).reshape(len(tensor), -1).T)
        chain.append(q.T.reshape(q.shape[1], tensor.shape[1], -1))
        carried = r.T
    result = []
    for tensor in reversed(chain[1:]):
        u, values, vh = thin_svd(np.tensordot(carried, tensor, 1).reshape(-1, tensor.shape[2]))
        keep = max(1, int(np.count_nonzero(values > ROUNDING * values[0])))
        result.append(u[:, :keep].reshape(-1, tensor.shape[1], keep))
        carried = values[:keep, None] * vh[:keep]
    return [*result, np.tensordot(carried, chain[0], 1)]


def _gram_roots(weights: Sequence[Array], steps: int) -> list[Array]:
    """For each bond, R with R†R the Gram matrix of the inner channels' left parts."""
    roots = [np.zeros((0, len(tensor) - 2)) for tensor in weights]
    for step in range(steps):
        tensor = weights[step % len(weights)]
        passed = np.tensordot(roots[step % len(weights)], tensor[1:-1, :, 1:-1], 1)
        rows = np.concatenate([tensor[:1, :, 1:-1], passed])
        rows = rows.reshape(len(rows) * tensor.shape[1], -1) if rows.size else rows[0]
        roots[(step + 1) % len(weights)] = triangular_factor(rows)
    return roots
