"""One sample's tensor network: a fixed point, its noise and the QCNN, cut to the light cone."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from mpsqcnn._support.errors import InputError
from mpsqcnn.circuits.layout import Layout
from mpsqcnn.simulation.light_cone import causal_gates
from mpsqcnn.training.noise import Noise
from mpsqcnn.training.program import MAX_ELEMENTS, TOO_LARGE, Program, View, compile_network

GATE = 257  # a 16 × 16 matrix, and a gap that spreads the gates over the cache


class Addresses(NamedTuple):
    """Where the inputs and outputs lie in the arena."""

    gates: int
    gradients: int
    noise: int
    output: int
    output_gradient: int
    fixed_point: int


def addresses(layout: Layout, noise: Noise) -> Addresses:
    gradients = GATE * layout.rows
    first_noise = gradients + GATE * len(layout.slots)
    output = first_noise + GATE * noise.layers * noise.gates_per_layer(layout.qubits)
    return Addresses(0, gradients, first_noise, output, output + 4, output + 8)


@lru_cache(maxsize=64)
def sample_program(layout: Layout, noise: Noise, bond: int, offset: int) -> Program:
    """The program for ⟨II⟩, ⟨IZ⟩, ⟨ZI⟩, ⟨ZZ⟩ on the read-out.

    `bond` is that of the fixed point's Pauli tensor. That tensor and the first layer of noise act
    on the qubits (q, q + 1) of the window with q ≡ `offset` mod 2.
    """
    # Any cut through the first level crosses about this many wires, so no order need be sought.
    if 4 ** (min(layout.qubits, layout.depth) - 1) > MAX_ELEMENTS:
        raise InputError(TOO_LARGE)
    at = addresses(layout, noise)
    names = count()
    dims: dict[Hashable, int] = {}

    def new_leg(dim: int) -> int:
        dims[leg := next(names)] = dim
        return leg

    # The circuit is walked backwards. A qubit with no wire yet is traced out.
    wires = {qubit: new_leg(2) for qubit in layout.readout}
    measured: dict[Hashable, int] = dict(zip(wires.values(), (2, 1), strict=True))
    leaves: list[View] = []
    gradients: dict[int, View] = {}

    circuit: list[tuple[Sequence[int], tuple[int, int | None]]] = [
        ((left, left + 1), (at.noise + GATE * noise.gate(layout.qubits, layer, left), None))
        for layer in range(noise.layers)
        for left in reversed(range(-noise.layers, layout.qubits + noise.layers))
        if (left + layer + offset) % 2 == 0
    ]
    circuit += [
        (slot.qubits, (at.gates + GATE * slot.row, at.gradients + GATE * number))
        for number, slot in enumerate(layout.slots)
    ]
    for qubits, (address, gradient) in causal_gates(circuit, layout.readout):
        strides: dict[Hashable, int] = {}
        for qubit, stride in zip(qubits, (4, 1), strict=True):
            if qubit in wires:  # a measured wire takes only the indices 0 and 3, I and Z
                strides[wires[qubit]] = 16 * stride * (3 if wires[qubit] in measured else 1)
            wires[qubit] = new_leg(4)
            strides[wires[qubit]] = stride
        if gradient is not None:
            gradients[len(leaves)] = View(gradient, strides)
        leaves.append(View(address, strides))

    first = min(wires) - (min(wires) + offset) % 2
    pairs = range(first, max(wires) + 1, 2)
    bonds = {left: new_leg(bond) for left in pairs[1:] if bond > 1}
    for left in pairs:
        legs = bonds.get(left), wires.get(left), wires.get(left + 1), bonds.get(left + 2)
        steps = zip(legs, (16 * bond, 4 * bond, bond, 1), strict=True)
        leaves.append(View(at.fixed_point, {leg: step for leg, step in steps if leg is not None}))
    output, output_gradient = View(at.output, measured), View(at.output_gradient, measured)
    scratch = at.fixed_point + 16 * bond**2
    return compile_network(leaves, gradients, output, output_gradient, dims, scratch)
