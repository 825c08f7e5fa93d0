"""Observables evolved backwards through a circuit, as truncated MPOs.

An observable is held as a real MPS of Pauli weights, on only those qubits that it has reached.
It does not depend on the state, so one evolution serves a whole sweep.

At small bonds the time goes into bookkeeping, and plain arrays are several times as fast as quimb
(benchmarks/bench_libraries.py). At large ones they are not, and quimb applies the gates.
"""

from bisect import bisect_left
from math import sqrt
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, thin_svd
from mpsqcnn.simulation.gated_mps import ROUNDING, GatedMPS, Step, adjacent_steps
from mpsqcnn.simulation.light_cone import Channel, LightCone
from mpsqcnn.states.mps import joined

PLAIN_BOND = 32  # on both sides of a gate; beyond it plain arrays are not twice as fast as quimb


class Checkpoint(NamedTuple):
    """The observables with the circuit's first `remaining` channels still to be applied.

    `discarded` is the Hilbert–Schmidt norm that truncation has taken from each, which began at 1.
    `deepest_cut` is the most that one truncation took.
    """

    remaining: int
    qubits: tuple[int, ...]
    observables: list[list[Array]]
    discarded: Array
    deepest_cut: float

    @property
    def bond(self) -> int:
        return max(len(tensor) for tensors in self.observables for tensor in tensors)


class Evolution:
    """Proceeds a channel at a time, with a `Checkpoint` wherever pooling has halved the qubits.

    A truncation takes a norm of at most `cutoff`, and none while a bond is below `floor`.
    """

    def __init__(self, cone: LightCone, cutoff: float, floor: int) -> None:
        self._channels, self.remaining = cone.channels, len(cone.channels)
        self._strings = [
            _String(sorted(cone.measured), tensors, cutoff, floor) for tensors in _observables(cone)
        ]
        self._halvings = _halvings(cone)
        self.bond, self._growth, self._fullest = 1, 1.0, 4 ** min(cone.width // 2, 16)
        self.checkpoints = [self._checkpoint()]

    @property
    def coming_bond(self) -> float:
        """What to expect after the next gate, if the bond grows as it last did."""
        return min(self.bond * min(self._growth, 4), self._fullest)

    def reach(self, remaining: int) -> Checkpoint:
        while self.remaining > remaining:
            self.step()
        return next(
            checkpoint for checkpoint in self.checkpoints if checkpoint.remaining == remaining
        )

    def step(self) -> None:
        self.remaining -= 1
        for string in self._strings:
            string.apply(self._channels[self.remaining])
        bond = max(string.largest_bond for string in self._strings)
        if bond > self.bond:
            self.bond, self._growth = bond, bond / self.bond
        if self.remaining in self._halvings:
            self.checkpoints.append(self._checkpoint())

    def _checkpoint(self) -> Checkpoint:
        observables = [list(string.tensors) for string in self._strings]
        discarded = np.sqrt([string.discarded for string in self._strings])
        deepest = max(string.deepest_cut for string in self._strings)
        return Checkpoint(
            self.remaining, tuple(self._strings[0].qubits), observables, discarded, deepest
        )


def _observables(cone: LightCone) -> list[list[Array]]:
    """Each as a right-canonical MPS on the measured qubits, from left to right."""
    order = np.argsort(cone.measured)
    if cone.readout.weights is None:
        return [[cone.projector(bit)[1].reshape(1, 4, 1) for bit in order]]
    found = []
    for weights in cone.readout.weights:
        rest, tensors = weights.reshape([2] * len(order)).transpose(order)[..., None], []
        for bit in order[::-1]:
            u, values, vh = thin_svd(rest.reshape(-1, 2 * rest.shape[-1]))
            rank = np.count_nonzero(values > ROUNDING * values[0])
            tensors.append(cone.projector(bit).T @ vh[:rank].reshape(rank, 2, -1))
            rest = u[:, :rank] * values[:rank]
        found.append([rest.item() * tensors[-1], *tensors[-2::-1]])
    return found


def _halvings(cone: LightCone) -> set[int]:
    """After how many channels the qubits that are still to be used have halved, each time."""
    last_use = {q: k + 1 for k, channel in enumerate(cone.channels) for q in channel.qubits}
    retired = sorted(after for qubit, after in last_use.items() if qubit not in cone.measured)
    found, total = {0}, len(retired) + len(cone.measured)
    live = total // 2
    while live >= len(cone.measured):
        found.add(retired[total - live - 1])
        live //= 2
    return found


class _String:
    """One observable, in mixed canonical form."""

    def __init__(self, qubits: list[int], tensors: list[Array], cutoff: float, floor: int) -> None:
        self.qubits, self.tensors = qubits, tensors
        self.discarded, self.deepest_cut, self.largest_bond = 0.0, 0.0, max(map(len, tensors))
        self._centre, self._cutoff, self._floor = 0, cutoff, floor

    def apply(self, channel: Channel) -> None:
        for qubit in channel.qubits:
            self._reach(qubit)
        places = [bisect_left(self.qubits, qubit) for qubit in channel.qubits]
        backwards = channel.matrix.reshape(4 ** len(places), -1).T
        for step in adjacent_steps(backwards, places):
            first, last = min(step[1]), max(step[1])
            if min(len(self.tensors[first]), self.tensors[last].shape[2]) > PLAIN_BOND:
                self._on_quimb(step)
            else:
                self._on_arrays(step)
            self.largest_bond = max(self.largest_bond, *map(len, self.tensors[first : last + 1]))

    def _on_quimb(self, step: Step) -> None:
        matrix, places = step
        first, end = min(self._centre, *places), max(self._centre, *places) + 1
        mps = GatedMPS(self.tensors[first:end], self._centre - first, self._floor)
        for loss in mps.apply((matrix, tuple(place - first for place in places)), self._cutoff):
            self._record(loss)
        self.tensors[first:end], self._centre = mps.window(), first + mps.centre

    def _on_arrays(self, step: Step) -> None:
        matrix, places = step
        first, count = min(places), len(places)
        block = self._block(first, count)
        if matrix is None:
            return self._rewrite(first, block.swapaxes(1, 2))
        axes, inputs = [place - first + 1 for place in places], range(count, 2 * count)
        block = np.tensordot(matrix.reshape([4] * 2 * count), block, (inputs, axes))
        return self._rewrite(first, np.moveaxis(block, range(count), axes))

    def _record(self, loss: float) -> None:
        self.discarded += loss**2
        self.deepest_cut = max(self.deepest_cut, loss)

    def _reach(self, qubit: int) -> None:
        place = bisect_left(self.qubits, qubit)
        if self.qubits[place : place + 1] != [qubit]:
            bond = self.tensors[place - 1].shape[2] if place else 1
            self.qubits.insert(place, qubit)
            self.tensors.insert(place, np.eye(bond)[:, None] * np.eye(4)[0][:, None])
            self._centre += place <= self._centre

    def _block(self, first: int, count: int) -> Array:
        """Adjacent tensors as one, with the centre of orthogonality among them."""
        tensors = self.tensors
        for k in range(self._centre, first):
            q, r = np.linalg.qr(tensors[k].reshape(-1, tensors[k].shape[2]))
            tensors[k] = q.reshape(len(tensors[k]), 4, -1)
            tensors[k + 1] = (r @ tensors[k + 1].reshape(r.shape[1], -1)).reshape(len(r), 4, -1)
        for k in range(self._centre, first + count - 1, -1):
            q, r = np.linalg.qr(tensors[k].reshape(len(tensors[k]), -1).T)
            tensors[k], tensors[k - 1] = q.T.reshape(len(r), 4, -1), tensors[k - 1] @ r.T
        return joined(tensors[first : first + count]).reshape(len(tensors[first]), *[4] * count, -1)

    def _rewrite(self, first: int, block: Array) -> None:
        for k in range(first + block.ndim - 3, first, -1):
            matrix = block.reshape(-1, 4 * block.shape[-1])
            u, values, vh = thin_svd(matrix)
            tails = np.cumsum(values[::-1] ** 2)[::-1]
            rank = int(np.count_nonzero(values > ROUNDING * values[0]))
            needed = int(np.count_nonzero(tails > self._cutoff**2))
            keep = max(1, min(rank, max(needed, self._floor)))
            if keep < rank:
                self._record(sqrt(tails[keep]))
            self.tensors[k] = vh[:keep].reshape(keep, 4, -1)
            block = (u[:, :keep] * values[:keep]).reshape(*block.shape[:-2], keep)
        self.tensors[first], self._centre = block, first
