"""Compile a tensor network and its gradient into address tables for `lanes.run`."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import NDArray

from mpsqcnn._support.errors import InputError
from mpsqcnn.simulation.contraction_paths import contraction_order
from mpsqcnn.training.lanes import COLUMNS, ROWS

MAX_ELEMENTS = 3 * 2**24  # 3 GB with 16 single-precision lanes
TOO_LARGE = (
    "one sample's contraction would need more than 3 GB: "
    "use fewer qubits, less depth or fewer noise layers"
)


@dataclass(frozen=True)
class View:
    """A tensor in the arena. A leg left out of `strides` is held at index 0."""

    address: int
    strides: Mapping[Hashable, int]


@dataclass(frozen=True)
class Program:
    """The forward and backward steps, and the arena that they need."""

    table: NDArray[np.int32]
    forward: NDArray[np.int64]
    backward: NDArray[np.int64]
    elements: int
    multiply_adds: int


def compile_network(
    leaves: Sequence[View],
    gradients: Mapping[int, View],
    output: View,
    output_gradient: View,
    dims: Mapping[Hashable, int],
    scratch: int,
) -> Program:
    """Contract `leaves` into `output`, then carry `output_gradient` back into `gradients`.

    `gradients` maps a leaf's position to the place for its gradient. Intermediate tensors live
    from address `scratch` upward.
    """
    flows = [leaf in gradients for leaf in range(len(leaves))]
    legs = [list(leaf.strides) for leaf in leaves]
    pairs = contraction_order(legs, dims, traffic=4.0, attempts=6, trained=flows)
    writer = _Writer(dims, scratch)
    values = list(leaves)
    for number, (a, b) in enumerate(pairs):
        last = number == len(pairs) - 1
        values.append(writer.contract(values[a], values[b], output if last else None))
        flows.append(flows[a] or flows[b])
        for operand, other in ((a, b), (b, a)):
            if not flows[other]:
                writer.release(values[operand])
    forward = len(writer.steps)

    adjoints = {len(values) - 1: output_gradient}
    for node, (a, b) in reversed(list(enumerate(pairs, len(leaves)))):
        if flows[node]:
            for operand, other in ((a, b), (b, a)):
                if flows[operand]:
                    place = gradients.get(operand)
                    adjoints[operand] = writer.contract(adjoints[node], values[other], place)
                    writer.release(values[other])
            writer.release(adjoints[node])
    steps = np.array(writer.steps)
    table = np.concatenate(writer.tables).astype(np.int32)
    return Program(table, steps[:forward], steps[forward:], writer.top, writer.multiply_adds)


class _Writer:
    """Collects the steps, and hands out scratch space, most recently freed first."""

    def __init__(self, dims: Mapping[Hashable, int], scratch: int) -> None:
        self.dims, self.top = dims, scratch
        self.tables: list[NDArray[np.int64]] = []
        self.steps: list[list[int]] = []
        self.multiply_adds = 0
        self._entries = 0
        self._held: dict[int, int] = {}
        self._free: defaultdict[int, list[int]] = defaultdict(list)

    def contract(self, a: View, b: View, out: View | None) -> View:
        if self._size(a) < self._size(b):  # the larger operand is streamed once
            a, b = b, a
        rows = _slowest_first(a, [leg for leg in a.strides if leg not in b.strides])
        columns = _slowest_first(b, [leg for leg in b.strides if leg not in a.strides])
        inner = _slowest_first(a, [leg for leg in a.strides if leg in b.strides])
        out = out or self._allocate(rows + columns)
        tables = [
            _fill_tiles(self._offsets(rows, a, out) + np.array([a.address, out.address]), ROWS),
            _fill_tiles(self._offsets(columns, b, out) + np.array([b.address, 0]), COLUMNS),
            self._offsets(inner, a, b),
        ]
        bounds = self._entries + np.cumsum([0, *map(len, tables)])
        self._entries = int(bounds[-1])
        self.tables += tables
        self.steps.append(bounds.tolist())
        self.multiply_adds += prod(self.dims[leg] for leg in rows + columns + inner)
        return out

    def release(self, view: View) -> None:
        if view.address in self._held:
            self._free[self._held.pop(view.address)].append(view.address)

    def _size(self, view: View) -> int:
        return prod(self.dims[leg] for leg in view.strides)

    def _allocate(self, legs: list[Hashable]) -> View:
        strides, extent = {}, 1
        for leg in reversed(legs):
            strides[leg] = extent
            extent *= self.dims[leg]
            extent += extent % 64 == 0  # strides of 4 kB would all share one cache set
        size = prod(self.dims[leg] for leg in legs)
        room = size + size // 32
        if self._free[room]:
            address = self._free[room].pop()
        else:
            address, self.top = self.top, self.top + room
        if self.top > MAX_ELEMENTS:
            raise InputError(TOO_LARGE)
        self._held[address] = room
        return View(address, strides)

    def _offsets(self, legs: list[Hashable], first: View, second: View) -> NDArray[np.int64]:
        offsets = np.zeros((1, 2), np.int64)
        for leg in legs:
            moves = np.outer(range(self.dims[leg]), [first.strides[leg], second.strides[leg]])
            offsets = (offsets[:, None] + moves).reshape(-1, 2)
        return offsets


def _slowest_first(view: View, legs: list[Hashable]) -> list[Hashable]:
    return sorted(legs, key=lambda leg: -view.strides[leg])


def _fill_tiles(offsets: NDArray[np.int64], tile: int) -> NDArray[np.int64]:
    return np.concatenate([offsets, offsets[[-1] * (-len(offsets) % tile)]])
