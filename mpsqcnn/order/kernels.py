"""The contraction behind every order parameter: a matrix carried along two rows of tensors."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.jit import kernel
from mpsqcnn._support.threads import share_out

_NOWHERE = np.zeros(0, np.int64)


class Factors(NamedTuple):
    """Operator n is Σ_r |bra[n, r]⟩⟨ket[n, r]| over r < ranks[n], plus its adjoint if `halved`."""

    kets: Array
    bras: Array
    ranks: Array
    halved: bool


def factorised(operators: Array, hermitian_start: bool = True) -> Factors:
    """A stack of on-site operators, each in as few terms as it allows.

    While the carried matrix stays Hermitian, a positive and a negative eigenvalue make one term
    and its adjoint. A Pauli matrix then costs half of what the identity does.
    """
    return _factorised(operators.astype(complex).tobytes(), operators.shape[-1], hermitian_start)


@lru_cache(maxsize=256)
def _factorised(data: bytes, dim: int, hermitian_start: bool) -> Factors:
    operators = np.frombuffer(data, complex).reshape(-1, dim, dim)
    operators = operators if operators.imag.any() else operators.real
    if not (hermitian_start and np.array_equal(operators, dagger(operators))):
        units = np.broadcast_to(np.eye(dim), operators.shape)
        return Factors(operators.copy(), units.copy(), np.full(len(operators), dim), False)
    levels, vectors = np.linalg.eigh(operators)
    rows = np.sqrt(abs(levels) / 2)[:, :, None] * dagger(vectors)
    negative = rows * (levels < 0)[:, :, None]
    positive = (rows * (levels > 0)[:, :, None])[:, ::-1]
    ranks = np.maximum(np.maximum((levels < 0).sum(axis=1), (levels > 0).sum(axis=1)), 1)
    return Factors(positive + negative, positive - negative, ranks, True)


def carry(
    matrices: Array,
    kets: Array,
    bras: Array,
    sites: Array,
    factors: Factors,
    operators: Array,
    closers: Array | None = None,
    closer_at: Array = _NOWHERE,
) -> tuple[Array, Array]:
    """M → Σ_st O[t, s] Kˢᵀ M B̄ᵗ at each step, for each M in `matrices`, (batch, χ, χ).

    `kets` and `bras` are (1 or batch, tensors, χ, d, χ). Step n takes tensor `sites[n]` and
    operator `operators[n]` of the `factors`. Returns the final matrices, and the sum of
    M ∘ closers[closer_at[n]] after each step n where that index is not negative.
    """
    given = (
        matrices,
        kets,
        bras,
        factors.kets,
        factors.bras,
        matrices[:0] if closers is None else closers,
    )
    dtype = np.result_type(*given)
    matrices, kets, bras, ket_factors, bra_factors, closers = (
        np.ascontiguousarray(array, dtype) for array in given
    )
    matrices, values = matrices.copy(), np.zeros((len(matrices), len(closer_at)), dtype)

    def run(part: slice) -> None:
        rows = part if len(kets) > 1 else slice(None)
        _carry(
            matrices[part], kets[rows], bras[rows], sites, ket_factors, bra_factors, factors.ranks,
            factors.halved, operators, closers, closer_at, values[part],
        )  # fmt: skip

    share_out(run, len(matrices), 16.0 * len(matrices) * len(sites) * kets.shape[2] ** 3)
    return matrices, values


@kernel
def _carry(
    matrices: Array,
    kets: Array,
    bras: Array,
    sites: Array,
    ket_factors: Array,
    bra_factors: Array,
    ranks: Array,
    halved: bool,
    operators: Array,
    closers: Array,
    closer_at: Array,
    values: Array,
) -> None:
    chi = kets.shape[2]
    space = np.empty((3, kets.shape[3] * chi * chi), matrices.dtype)
    for member in range(len(matrices)):
        matrix, row = matrices[member], member % len(kets)
        for step in range(len(sites)):
            which = operators[step]
            rank = ranks[which]
            ket, bra, half = (
                space[0, : rank * chi**2],
                space[1, : rank * chi**2],
                space[2, : rank * chi**2],
            )
            _dress(kets[row, sites[step]], ket_factors[which], rank, False, ket)
            _dress(bras[row, sites[step]], bra_factors[which], rank, True, bra)
            np.dot(matrix.T, ket.reshape(chi, rank * chi), half.reshape(chi, rank * chi))
            np.dot(half.reshape(chi * rank, chi).T, bra.reshape(chi * rank, chi), matrix)
            if halved:
                for a in range(chi):
                    for b in range(a + 1):
                        total = matrix[a, b] + np.conj(matrix[b, a])
                        matrix[a, b], matrix[b, a] = total, np.conj(total)
            if step < len(closer_at) and closer_at[step] >= 0:
                closer = closers[closer_at[step]]
                for a in range(chi):
                    for b in range(chi):
                        values[member, step] += matrix[a, b] * closer[a, b]


@kernel
def _dress(tensor: Array, factor: Array, rank: int, conjugate: bool, out: Array) -> None:
    """out[a, r, b] = Σ_s factor[r, s] tensor[a, s, b], or its complex conjugate."""
    chi, dim, _ = tensor.shape
    for a in range(chi):
        for r in range(rank):
            line = out[(a * rank + r) * chi : (a * rank + r + 1) * chi]
            line[:] = 0
            for s in range(dim):
                weight = factor[r, s]
                if weight != 0:
                    for b in range(chi):
                        line[b] += weight * tensor[a, s, b]
            if conjugate:
                for b in range(chi):
                    line[b] = np.conj(line[b])
