"""Matrices carried along two rows of tensors, at a cost that stops growing with their length.

A long ladder forgets all but a few directions of what it is given. Only those are carried on, and
once a repeating ladder keeps them among themselves, the rest of it is a power of a small matrix.
"""

from collections.abc import Sequence

import numpy as np

from mpsqcnn._support.arrays import Array, dagger, thin_svd
from mpsqcnn.order.kernels import carry, factorised
from mpsqcnn.states.mps import padded_stack

_STRETCH = 16  # sites, which cost far more than the singular values after them
_LONG = 4 * _STRETCH  # a shorter ladder has too little left to skip
_FEW = 12  # matrices: more are asked for only where the ladder has not forgotten them
_ROUNDING = 1e-14  # relative to the largest direction


def along_ladder(matrices: Array, top: Sequence[Array], bottom: Sequence[Array], chi: int) -> Array:
    """M → Σ_s topˢᵀ M conj(bottomˢ) at each site, for a stack of M that is padded to `chi`."""

    def across(rows: Array, sites: slice) -> Array:
        kets, bras = (padded_stack(row[sites], chi)[None] for row in (top, bottom))
        plain = factorised(np.eye(kets.shape[3])[None], hermitian_start=False)
        steps = np.arange(kets.shape[1])
        ends = carry(rows.reshape(-1, chi, chi), kets, bras, steps, plain, 0 * steps)[0]
        return ends.reshape(rows.shape)

    if len(top) < _LONG or len(matrices) > _FEW:
        return across(matrices, slice(None))
    # The two end sites hold a block's weights, so only those between them can repeat.
    period = _period(top[1:-1], bottom[1:-1])
    stretch = -(-_STRETCH // period) * period if period else _STRETCH
    weights, images = np.eye(len(matrices)), across(matrices.reshape(-1, chi**2), slice(1))
    site = 1
    while (remaining := (len(top) - 1 - site) // stretch) > 0:
        left, values, basis = thin_svd(weights @ images)
        if not (kept := values > _ROUNDING * values[0]).any():
            return np.zeros_like(matrices)
        weights, basis = left[:, kept] * values[kept], basis[kept]
        images = across(basis, slice(site, site + stretch))
        step = images @ dagger(basis)
        leak = np.linalg.norm(weights @ (images - step @ basis))
        if period and leak <= _ROUNDING * np.linalg.norm(weights @ step):
            weights = weights @ np.linalg.matrix_power(step, remaining - 1)
            site += (remaining - 1) * stretch
        site += stretch
    return (weights @ across(images, slice(site, None))).reshape(matrices.shape)


def _period(*rows: Sequence[Array]) -> int | None:
    """The shortest shift that leaves every row exactly as it is, if they hold it twice."""
    for shift in range(1, len(rows[0]) // 2 + 1):
        pairs = (pair for row in rows for pair in zip(row, row[shift:], strict=False))
        if all(a is b or np.array_equal(a, b) for a, b in pairs):
            return shift
    return None
