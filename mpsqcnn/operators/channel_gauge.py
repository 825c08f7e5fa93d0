"""Gauges of an MPO's channels in which it is real, or in which each channel has a charge.

A symmetry maps the channels' left parts onto each other. Its matrix comes from their overlaps, and
its eigenvectors are the new channels.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import eigh

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.operators.scaled_mpo import ScaledMPO

_TAIL_MEMORY = 128  # sites after which the channels of a tail can be told apart
_PADDING = 1e-13  # keeps a Gram matrix positive
_DROPPED = 1e-9  # an entry this small, in units of the scale, is an error of the gauge

_Action = Callable[[int, Array], None]


def real_gauge(mpo: ScaledMPO) -> ScaledMPO | None:
    """Real tensors for an MPO with Hermitian channels, or None if conjugation changes it."""

    def transpose(_: int, kets: Array) -> None:
        kets[1] = kets[1].swapaxes(-1, -2).copy()

    gauges = []
    for (gram, conjugation), parts in zip(
        _overlaps(mpo, 1, transpose, True), mpo.parts, strict=True
    ):
        signs, vectors = _eigensystem(conjugation.real, gram.real, parts)
        gauges.append(vectors * np.where(signs < 0, 1j, 1))
    tensors = _gauged(mpo, gauges)
    if max(abs(tensor.imag).max() for tensor in tensors) > _DROPPED:
        return None
    return mpo._replace(tensors=tuple(tensor.real.copy() for tensor in tensors))


def charged_gauge(
    mpo: ScaledMPO, levels: Sequence[Array], order: int
) -> tuple[list[Array], list[Array]] | None:
    """The tensors, and each bond's charges, given those of the levels of each site of the cell.

    `order` is n for the one charge of Z_n, and 0 for those of U(1).
    """
    moves = [np.moveaxis(q[:, None] - q, -1, 0) for q in levels]

    def commute(site: int, kets: Array) -> None:
        if order:
            kets[1:] *= np.exp(2j * np.pi / order * moves[site][:, None, None])
        else:
            kets[1:] += moves[site][:, None, None] * kets[0]

    gauges, channels = [], []
    overlaps = _overlaps(mpo, len(moves[0]), commute, multiplies=bool(order))
    for (gram, *commutators), parts in zip(overlaps, mpo.parts, strict=True):
        generic = sum(np.pi**n * commutator for n, commutator in enumerate(commutators))
        generic = generic * np.exp(1j)  # so that its Hermitian part tells e^{iθ} from e^{−iθ}
        hermitian = generic + dagger(generic)
        if np.isrealobj(mpo.tensors[0]):
            hermitian, gram = hermitian.real, gram.real
        vectors = _eigensystem(hermitian, gram, parts)[1]
        found = np.array([(dagger(vectors) @ c @ vectors).diagonal() for c in commutators]).T
        found = np.angle(found).round(6) * order / (2 * np.pi) if order else found.real
        gauges.append(vectors)
        channels.append(np.pad(found.round().astype(int), ((1, 1), (0, 0))))
    tensors = _gauged(mpo, gauges)
    for k, tensor in enumerate(tensors):
        gained = (channels[(k + 1) % mpo.cell] - channels[k][:, None])[:, :, None, None]
        excess = gained - np.moveaxis(moves[k], 0, -1)
        forbidden = (excess % order if order else excess).any(axis=-1)
        if abs(tensor[forbidden]).max(initial=0) > _DROPPED:
            return None
        tensor[forbidden] = 0
    return tensors, channels


def _overlaps(mpo: ScaledMPO, count: int, act: _Action, multiplies: bool) -> list[Array]:
    """On each bond, the Gram matrix of the left parts, and the same with each action between."""
    size, cell = len(mpo.tensors[0]) - 1, mpo.cell
    overlaps = [np.zeros((1 + count, size, size), complex) for _ in range(cell)]
    for step in range(cell + mpo.reach + _TAIL_MEMORY * mpo.has_tails):
        before, tensor = overlaps[step % cell], mpo.tensors[step % cell][:-1, :-1]
        before[: 1 + multiplies, 0, 0] = 1
        kets = np.tensordot(before, tensor, 1)
        act(step % cell, kets)
        after = np.tensordot(kets, tensor.conj(), ((1, 3, 4), (0, 2, 3))).swapaxes(1, 2)
        overlaps[(step + 1) % cell][:, 1:, 1:] = after[:, 1:, 1:] / tensor.shape[2]
    return [matrices[:, 1:, 1:] for matrices in overlaps]


def _eigensystem(action: Array, gram: Array, parts: Array) -> tuple[Array, Array]:
    """Each exponential keeps to itself, since the left parts of two can be nearly parallel."""
    norms = gram.diagonal()
    gram = gram + np.diag(_PADDING * norms + (norms == 0))  # some channels only pad the bond
    values, vectors = np.zeros(len(gram)), np.zeros_like(gram)
    for part in np.unique(parts):
        block = np.ix_(parts == part, parts == part)
        values[parts == part], vectors[block] = eigh(action[block], gram[block])
    return values, vectors


def _gauged(mpo: ScaledMPO, inner: Sequence[Array]) -> list[Array]:
    gauges = []
    for vectors in inner:
        gauges.append(np.eye(len(vectors) + 2, dtype=vectors.dtype))
        gauges[-1][1:-1, 1:-1] = vectors / np.linalg.norm(vectors, axis=0)
    return [
        np.linalg.solve(left, tensor.transpose(2, 3, 0, 1) @ right).transpose(2, 3, 0, 1).copy()
        for left, tensor, right in zip(gauges, mpo.tensors, gauges[1:] + gauges[:1], strict=True)
    ]
