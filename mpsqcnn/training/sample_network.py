"""One sample's tensor network: a state, its noise and the QCNN, cut to the light cone.

Its open legs hold the mean product of each subset of the measured signs.
"""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

from mpsqcnn._support.errors import InputError
from mpsqcnn.circuits.layout import Layout
from mpsqcnn.simulation.light_cone import DeviceNoise, causal_gates
from mpsqcnn.training.labelled_windows import window_bonds
from mpsqcnn.training.noise import Noise
from mpsqcnn.training.program import MAX_ELEMENTS, TOO_LARGE, Program, View, compile_network

GATE = 257  # a 16 × 16 matrix, and a gap that spreads the gates over the cache
NO_NOISE = Noise(0)


class Ansatz(NamedTuple):
    """A network without its parameters: its gates' places, its read-out and the device's errors."""

    layout: Layout
    readout: tuple[int, ...]
    device: DeviceNoise = DeviceNoise()


class Addresses(NamedTuple):
    """Where the inputs and outputs lie in the arena."""

    gates: int
    gradients: int
    noise: int
    output: int
    output_gradient: int
    state: int


def addresses(ansatz: Ansatz, noise: Noise) -> Addresses:
    layout, outcomes = ansatz.layout, 2 ** len(ansatz.readout)
    gradients = GATE * layout.rows
    first_noise = gradients + GATE * len(layout.slots)
    output = first_noise + GATE * noise.layers * noise.gates_per_layer(layout.qubits)
    return Addresses(0, gradients, first_noise, output, output + outcomes, output + 2 * outcomes)


@lru_cache(maxsize=64)
def fixed_point_program(ansatz: Ansatz, noise: Noise, bond: int, offset: int) -> Program:
    """The program for a noisy fixed point, whose Pauli tensor has this `bond`.

    That tensor and the first layer of noise act on the qubits (q, q + 1) of the window with
    q ≡ `offset` mod 2.
    """
    circuit = _Circuit(ansatz, noise, offset)
    wires = circuit.wires
    pairs = range(min(wires) - (min(wires) + offset) % 2, max(wires) + 1, 2)
    bonds = {left: circuit.new_leg(bond) for left in pairs[1:] if bond > 1}
    for left in pairs:
        legs = bonds.get(left), wires.get(left), wires.get(left + 1), bonds.get(left + 2)
        circuit.add(circuit.at.state, legs, (16 * bond, 4 * bond, bond, 1))
    return circuit.compiled(circuit.at.state + 16 * bond**2)


@lru_cache(maxsize=64)
def window_program(ansatz: Ansatz, largest: int) -> Program:
    """The program for one of the `LabelledWindows`, with bonds up to `largest`."""
    circuit = _Circuit(ansatz, NO_NOISE, 0)
    address, dims = circuit.at.state, window_bonds(ansatz.layout.qubits, largest)
    bonds = [circuit.new_leg(dim) if dim > 1 else None for dim in dims]
    for qubit, right in enumerate(dims[1:]):
        legs = bonds[qubit], circuit.wires.get(qubit), bonds[qubit + 1]
        circuit.add(address, legs, (4 * right, right, 1))
        address += dims[qubit] * 4 * right
    return circuit.compiled(address)


@lru_cache(maxsize=8)
def dense_program(ansatz: Ansatz) -> Program:
    """The program for the means of all Pauli strings. The slopes by them follow in the arena."""
    circuit, qubits = _Circuit(ansatz, NO_NOISE, 0), ansatz.layout.qubits
    legs, size = [circuit.wires.get(qubit) for qubit in range(qubits)], 4**qubits
    strides = [4 ** (qubits - 1 - qubit) for qubit in range(qubits)]
    circuit.add(circuit.at.state, legs, strides, gradient=circuit.at.state + size)
    return circuit.compiled(circuit.at.state + 2 * size)


class _Circuit:
    """The gates in the light cone, and the `wires` by which a state enters them."""

    def __init__(self, ansatz: Ansatz, noise: Noise, offset: int) -> None:
        layout = ansatz.layout
        # Any cut through the first level crosses about this many wires, so no order need be sought.
        if 4 ** (min(layout.qubits, layout.depth) - 1) > MAX_ELEMENTS:
            raise InputError(TOO_LARGE)
        self.at = at = addresses(ansatz, noise)
        self._dims: dict[Hashable, int] = {}
        self._leaves: list[View] = []
        self._gradients: dict[int, View] = {}
        # The circuit is walked backwards. A qubit with no wire yet is traced out.
        self.wires = wires = {qubit: self.new_leg(2) for qubit in ansatz.readout}
        self._measured: dict[Hashable, int] = {
            leg: 2 ** (len(wires) - 1 - bit) for bit, leg in enumerate(wires.values())
        }
        gates: list[tuple[Sequence[int], tuple[int, int | None]]] = [
            ((left, left + 1), (at.noise + GATE * noise.gate(layout.qubits, layer, left), None))
            for layer in range(noise.layers)
            for left in reversed(range(-noise.layers, layout.qubits + noise.layers))
            if (left + layer + offset) % 2 == 0
        ]
        gates += [
            (slot.qubits, (at.gates + GATE * slot.row, at.gradients + GATE * number))
            for number, slot in enumerate(layout.slots)
        ]
        for qubits, (address, gradient) in causal_gates(gates, ansatz.readout):
            strides: dict[Hashable, int] = {}
            for qubit, stride in zip(qubits, (4, 1), strict=True):
                if qubit in wires:  # a measured wire takes only the indices 0 and 3, I and Z
                    step = 3 if wires[qubit] in self._measured else 1
                    strides[wires[qubit]] = 16 * stride * step
                wires[qubit] = self.new_leg(4)
                strides[wires[qubit]] = stride
            self._add(address, strides, gradient)

    def new_leg(self, dim: int) -> int:
        self._dims[leg := len(self._dims)] = dim
        return leg

    def add(
        self,
        address: int,
        legs: Sequence[int | None],
        strides: Sequence[int],
        gradient: int | None = None,
    ) -> None:
        """One tensor of the state. A leg that is None is held at index 0."""
        steps = zip(legs, strides, strict=True)
        self._add(address, {leg: step for leg, step in steps if leg is not None}, gradient)

    def _add(self, address: int, strides: dict[Hashable, int], gradient: int | None) -> None:
        if gradient is not None:
            self._gradients[len(self._leaves)] = View(gradient, strides)
        self._leaves.append(View(address, strides))

    def compiled(self, scratch: int) -> Program:
        output, slope = (
            View(at, self._measured) for at in (self.at.output, self.at.output_gradient)
        )
        return compile_network(self._leaves, self._gradients, output, slope, self._dims, scratch)
