"""Networks of mixed transfer matrices, the form of each order parameter that moves blocks.

Each is two rows of tensors joined at every site, a tensor with four bond legs. Written out it
has χ⁴ entries. A short one factorises across its few physical states instead, and a long one has
low rank between its two ends. Each network is contracted in whichever form is cheapest.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import cotengra
import numpy as np

from mpsqcnn._support.arrays import Array, dagger, leg_sizes, triangular_factor
from mpsqcnn._support.errors import InputError
from mpsqcnn.order.ladders import along_ladder
from mpsqcnn.states.mps import joined, padded_stack
from mpsqcnn.states.transfer import mirrored

MAX_WORK = 2e12  # multiply-adds
_MAX_ENTRIES = 2**25  # of any one array
_TRIVIAL_WORK = 3e7
_SPARE_PROBES = 3  # so many that find nothing new show that nothing is left


class MixedTransfer:
    """T[a, b, c, d] = Σ_s top[a, s, c] · conj(bottom[b, s, d]), with s running over a block."""

    def __init__(self, top: Sequence[Array], bottom: Sequence[Array]) -> None:
        self.top, self.bottom = top, bottom
        self.shape = len(top[0]), len(bottom[0]), top[-1].shape[2], bottom[-1].shape[2]
        self.chi = max(max(tensor.shape[::2]) for tensor in (*top, *bottom))
        self.states = prod(tensor.shape[1] for tensor in top)
        self.left = np.zeros((0, self.shape[0] * self.shape[1]))
        self.right = np.zeros((0, self.shape[2] * self.shape[3]))
        self.residual = np.inf
        self._rng = np.random.default_rng(0)

    def carried(self, matrices: Array, backwards: bool = False) -> Array:
        """Flattened matrices on the two legs of one end, taken to the other end."""
        top, bottom = (mirrored(row) if backwards else row for row in (self.top, self.bottom))
        near, far = (
            (self.shape[2:], self.shape[:2]) if backwards else (self.shape[:2], self.shape[2:])
        )
        padded = padded_stack(list(matrices.reshape(-1, *near)), self.chi)
        ends = along_ladder(padded, top, bottom, self.chi)
        return ends[:, : far[0], : far[1]].reshape(len(ends), -1)

    def sketch(self, rank: int) -> None:
        """Raise the rank of T ≈ leftᵀ·right with random probes, which also measure its error."""
        count = min(rank, self.left.shape[1], self.right.shape[1]) - len(self.right)
        if count <= 0:
            self.residual = 0.0
            return
        images = self.carried(self._rng.normal(size=(count, self.left.shape[1])))
        size = np.linalg.norm(images)
        for _ in range(2):
            images = images - (images @ dagger(self.right)) @ self.right
        self.residual = float(np.linalg.norm(images) / np.sqrt(count))
        _, values, fresh = np.linalg.svd(images, full_matrices=False)
        is_new = values > 1e-13 * size + 1e-300
        fresh = fresh[is_new]
        # A network uses two thirds of a sketch. If they hold all of T, no later one need check it.
        if count - len(fresh) >= _SPARE_PROBES and 3 * (len(self.right) + len(fresh)) <= 2 * rank:
            self.residual = float(np.linalg.norm(values[~is_new]))
        if len(fresh):
            fresh = np.linalg.qr((fresh - (fresh @ dagger(self.right)) @ self.right).T)[0].T
            self.left = np.concatenate([self.left, self.carried(fresh.conj(), backwards=True)])
            self.right = np.concatenate([self.right, fresh])

    def factor_shapes(self, rank: int | None) -> dict[str, tuple[int, ...]]:
        """The factors' legs and sizes, exactly or at a rank. Leg x joins two factors."""
        a, b, c, d = self.shape
        if self.is_short(rank):
            return {"axc": (a, self.states, c), "bxd": (b, self.states, d)}
        return {"abcd": self.shape} if rank is None else {"xab": (rank, a, b), "xcd": (rank, c, d)}

    def factors(self, rank: int | None) -> list[Array]:
        if self.is_short(rank):
            return [joined(self.top), joined(self.bottom).conj()]
        if rank is not None:
            turn = dagger(np.linalg.svd(dagger(triangular_factor(dagger(self.left))))[0][:, :rank])
            left, right = turn @ self.left, turn.conj() @ self.right
            return [left.reshape(-1, *self.shape[:2]), right.reshape(-1, *self.shape[2:])]
        return [self.carried(np.eye(self.left.shape[1])).reshape(self.shape)]

    def is_short(self, rank: int | None) -> bool:
        return self.states <= (
            max(self.left.shape[1] // 8, 4) if rank is None else max(2 * rank, 16)
        )

    def building_work(self, rank: int | None) -> float:
        probes = 0 if self.is_short(rank) else self.left.shape[1] if rank is None else 3 * rank
        return 2.0 * probes * len(self.top) * self.top[0].shape[1] * self.chi**3


class Use(NamedTuple):
    """A transfer matrix in a network, with a letter for each of its four legs."""

    transfer: MixedTransfer
    legs: str
    conjugated: bool = False


def contract_transfers(uses: Sequence[Use], tolerance: float) -> complex:
    """The network's value. Ranks rise until the change still to come is below `tolerance`."""
    transfers = list(dict.fromkeys(use.transfer for use in uses))
    exact = _work(uses, transfers, None)
    rank, value, change = 4, np.inf + 0j, np.inf
    while exact > _TRIVIAL_WORK and (work := _work(uses, transfers, rank)) < min(
        exact / 2, MAX_WORK
    ):
        wanted = tolerance if work > 30 * _TRIVIAL_WORK else min(tolerance, 1e-12)
        sketched = [transfer for transfer in transfers if not transfer.is_short(rank)]
        for transfer in sketched:
            if transfer.residual > wanted / 100:
                transfer.sketch(3 * rank // 2)  # the best `rank` directions of a larger sketch
        if any(not len(transfer.right) for transfer in sketched):
            return 0j
        earlier, value = value, _contracted(uses, transfers, rank)
        previous, change = change, abs(value - earlier)
        sizes = {
            transfer: np.linalg.norm(transfer.left) + transfer.residual for transfer in sketched
        }
        largest = np.prod([sizes.get(use.transfer, 1.0) for use in uses])
        bound = sum(largest * transfer.residual / sizes[transfer] for transfer in sketched)
        to_come = change * max(change / previous, 0.1) if 0 < previous < np.inf else change
        if bound < wanted or (to_come < wanted and bound < 30 * wanted**0.5):
            return value
        rank += 4 if rank < 16 else rank // 2
    if exact > MAX_WORK:
        raise InputError(
            f"at χ = {max(transfer.chi for transfer in transfers)}, blocks of this length need "
            f"over {MAX_WORK:.0e} operations to reach a tolerance of {tolerance:g}: "
            "raise the tolerance, or take shorter or much longer blocks"
        )
    return _contracted(uses, transfers, None)


def _labels(uses: Sequence[Use], rank: int | None) -> tuple[tuple[str, ...], ...]:
    return tuple(
        tuple(str(number) if leg == "x" else use.legs["abcd".index(leg)] for leg in factor)
        for number, use in enumerate(uses)
        for factor in use.transfer.factor_shapes(rank)
    )


def _work(uses: Sequence[Use], transfers: list[MixedTransfer], rank: int | None) -> float:
    shapes = tuple(shape for use in uses for shape in use.transfer.factor_shapes(rank).values())
    if max(np.prod(shape, dtype=float) for shape in shapes) > _MAX_ENTRIES:
        return np.inf
    cost = _tree(_labels(uses, rank), shapes).contraction_cost()
    return cost + sum(transfer.building_work(rank) for transfer in transfers)


def _contracted(uses: Sequence[Use], transfers: list[MixedTransfer], rank: int | None) -> complex:
    factors = {transfer: transfer.factors(rank) for transfer in transfers}
    arrays = [f.conj() if use.conjugated else f for use in uses for f in factors[use.transfer]]
    return complex(_tree(_labels(uses, rank), tuple(a.shape for a in arrays)).contract(arrays))


@lru_cache(maxsize=256)
def _tree(labels: tuple[tuple[str, ...], ...], shapes: tuple[tuple[int, ...], ...]) -> Any:
    sizes = leg_sizes(labels, shapes)
    path = cotengra.array_contract_path(labels, (), sizes, optimize="optimal", cache=False)
    tree = cotengra.ContractionTree.from_path(labels, (), sizes, path=path)
    return (
        tree.slice(target_size=_MAX_ENTRIES // 2, seed=0)
        if tree.max_size() > _MAX_ENTRIES
        else tree
    )
