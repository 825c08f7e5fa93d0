"""Which qubits each gate of the paper's network acts on."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

from mpsqcnn._support.errors import InputError, flag, whole_number

MAX_LAYOUT_QUBITS = 4096
MAX_DEPTH = 64


class Slot(NamedTuple):
    """A gate's place in the circuit, and the row of parameters that it takes."""

    level: int
    layer: int
    qubits: tuple[int, int]
    row: int


@dataclass(frozen=True)
class Layout:
    """Where the gates of a QCNN on a power of two `qubits` are (arXiv:2211.11786).

    Each level has `depth` brick layers, after which every other qubit is pooled: no further gate
    acts on it. When two qubits remain, one last gate acts on them. A `uniform` layout shares one
    gate across each layer.
    """

    qubits: int = 8
    depth: int = 3
    uniform: bool = False

    def __post_init__(self) -> None:
        whole_number("qubits", self.qubits, 2, MAX_LAYOUT_QUBITS)
        whole_number("depth", self.depth, 1, MAX_DEPTH)
        flag("uniform", self.uniform)
        if self.qubits & (self.qubits - 1):
            raise InputError(f"qubits must be a power of two, got {self.qubits}")

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        """The gates in the order in which they act."""
        slots, rows = [], count()
        live, level = range(self.qubits), 0
        while len(live) > 1:
            for layer in range(self.depth if len(live) > 2 else 1):
                shared = next(rows) if self.uniform else None
                for k in range(layer % 2, len(live) - 1, 2):
                    row = next(rows) if shared is None else shared
                    slots.append(Slot(level, layer, (live[k], live[k + 1]), row))
            live, level = live[1::2], level + 1
        return tuple(slots)

    @property
    def rows(self) -> int:
        """The number of independent gates."""
        return self.slots[-1].row + 1

    @property
    def readout(self) -> tuple[int, int]:
        """The two qubits that the paper measures."""
        return self.slots[-1].qubits

    def last_live(self, count: int) -> tuple[int, ...]:
        """The qubits that are left when pooling has come down to `count` of them."""
        if count > self.qubits or count & (count - 1):
            raise InputError(
                f"a network measures a power of two of its {self.qubits} qubits, not {count}"
            )
        return tuple(range(self.qubits // count - 1, self.qubits, self.qubits // count))
