"""Isometries and truncations, block by block."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import get_lapack_funcs

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.blocks.tensor import Tensor

MULTIPLET = 1e-3  # Schmidt values this close, relatively, are kept or cut together
_ROUNDING = 2e-8  # the root of what rounding adds to a density matrix's eigenvalues
_PANEL = 64  # LAPACK's workspace for each column, enough for its blocked routines


class Truncation(NamedTuple):
    """The states kept of each charge, the weight of the rest, and whether χ set the limit."""

    sizes: dict[int, int]
    discarded: float
    saturated: bool


def isometry(tensor: Tensor) -> Tensor:
    """The Q of QR with a positive diagonal, which moves little when the tensor does."""
    blocks = tensor.layout.matrix.blocks
    if len(blocks) == 1 == len(tensor.right.sizes) and blocks[0][4][0] >= blocks[0][4][1]:
        return tensor.with_data(_orthonormal(tensor.data.reshape(blocks[0][4])).ravel())
    factors = {charge: _orthonormal(block) for charge, block in tensor.matrices().items()}
    matrix = Tensor.from_matrices(factors, tensor.matrix.left)
    return matrix.reshaped(tensor.left, tensor.layout.middle)


def truncation(values: Mapping[int, Array], chi: int, svd_min: float) -> Truncation:
    """Keep up to `chi` of the Schmidt values above `svd_min`, and whole multiplets of them."""
    charges = np.repeat(list(values), [len(sector) for sector in values.values()])
    joined = np.concatenate(list(values.values()))
    order = np.argsort(-joined, kind="stable")
    falling = joined[order]
    wanted = max(1, int(np.count_nonzero(falling > svd_min)))
    keep = min(wanted, chi)
    if keep < len(falling):
        whole = int(np.count_nonzero(falling > (1 + MULTIPLET) * falling[keep]))
        keep = whole if 2 * whole > keep else keep
    kept = charges[order[:keep]].tolist()
    sizes = {charge: kept.count(charge) for charge in set(kept)}
    return Truncation(sizes, float(falling[keep:] @ falling[keep:]), wanted > chi)


def dominant_states(density: Tensor, chi: int, svd_min: float) -> tuple[Tensor, Truncation]:
    """The leading eigenvectors of a density matrix, as the columns of an isometry."""
    spectra = {charge: _eigensystem(block) for charge, block in density.matrices().items()}
    values = {charge: np.sqrt(abs(weights)) for charge, (weights, _) in spectra.items()}
    floor = _ROUNDING * max(sector[0] for sector in values.values())
    cut = truncation(values, chi, max(svd_min, floor))
    columns = {charge: spectra[charge][1][:, :size] for charge, size in cut.sizes.items()}
    return Tensor.from_matrices(columns, density.left), cut


@cache
def _lapack(dtype: np.dtype[Any]) -> list[Any]:
    """Called directly, since NumPy's wrappers take longer than a small block does."""
    return get_lapack_funcs(
        ["geqrf", "orgqr", "heevd" if dtype.kind == "c" else "syevd"], dtype=dtype
    )


def _orthonormal(matrix: Array) -> Array:
    factor, expand, _ = _lapack(matrix.dtype)
    reflectors, scales, _, _ = factor(matrix, _PANEL * matrix.shape[1])
    signs = np.copysign(1.0, reflectors.diagonal().real)
    return expand(reflectors[:, : len(scales)], scales, _PANEL * len(scales))[0] * signs


def _eigensystem(matrix: Array) -> tuple[Array, Array]:
    """Of a positive matrix, with the largest eigenvalue first."""
    values, vectors, _ = _lapack(matrix.dtype)[2](-matrix)
    return -values, vectors
