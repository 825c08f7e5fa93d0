"""Exact contraction of a window, the circuit's first channels, and observables after them."""

from collections.abc import Sequence
from math import inf
from typing import Any

import cotengra
import numpy as np

from mpsqcnn._support.arrays import Array, leg_sizes
from mpsqcnn._support.threads import share_out
from mpsqcnn.operators.spins import PAULIS
from mpsqcnn.simulation.contraction_paths import contraction_order
from mpsqcnn.simulation.evolution import Checkpoint
from mpsqcnn.simulation.light_cone import LightCone
from mpsqcnn.simulation.pauli_sites import PauliSite
from mpsqcnn.simulation.plan import Cost, Plan
from mpsqcnn.simulation.products import Operand
from mpsqcnn.states.environments import grow

MAX_TENSORS = 1500
_SMALL = 3e10  # multiply-adds
_TRAFFIC = 30.0  # multiply-adds in the time that it takes to move one element
_ATTEMPTS = 8  # of annealing, after which a tree seldom improves


def sandwich(checkpoint: Checkpoint, window: Sequence[Array]) -> Array:
    """⟨O⟩ for observables that have been evolved through the whole circuit."""
    values = []
    for tensors in checkpoint.observables:
        acting = dict(zip(checkpoint.qubits, tensors, strict=True))
        environment = np.eye(len(window[0]), dtype=complex)[:, None]
        for site, ket in enumerate(window):
            if site in acting:
                operator = np.tensordot(acting[site], PAULIS, (1, 0))
            else:
                operator = np.multiply.outer(np.eye(environment.shape[1]), PAULIS[0])
            environment = grow(environment, ket, operator)
        values.append(environment[:, 0].trace().real)
    return np.array(values)


def sandwich_work(checkpoint: Checkpoint, window: Sequence[Array]) -> float:
    """The real multiply-adds of `sandwich`, of which a complex one takes four."""
    chi = max(map(len, window))
    bonds = np.array([len(tensor) for tensors in checkpoint.observables for tensor in tensors])
    return float(16 * (bonds * chi**2.0 * (chi + bonds)).sum())


class Contraction:
    """The network below one `Checkpoint`. Its order is found once for each power of two in χ."""

    def __init__(self, cone: LightCone, checkpoint: Checkpoint) -> None:
        self._orders: dict[int, list[tuple[int, int]]] = {}
        self._plans: dict[tuple[Any, ...], Plan] = {}
        wires = {qubit: f"top {qubit}" for qubit in checkpoint.qubits}
        if checkpoint.remaining == len(cone.channels) and cone.readout.weights is not None:
            # All observables share one contraction. Its order decides how long bits stay open.
            bits = [f"bit {qubit}" for qubit in cone.measured]
            inputs, output = [["observable", *bits]], ["observable"]
            inputs += [[f"bit {qubit}", wires[qubit]] for qubit in cone.measured]
            weights = cone.readout.weights.reshape(-1, *[2] * len(bits))
            self._tops = [[weights, *map(cone.projector, range(len(bits)))]]
        else:
            inputs = [[f"mpo {k}", wire, f"mpo {k + 1}"] for k, wire in enumerate(wires.values())]
            output, self._tops = [inputs[0][0], inputs[-1][2]], checkpoint.observables
        self._channels = []
        for number, (qubits, matrix) in reversed(
            list(enumerate(cone.channels[: checkpoint.remaining]))
        ):
            self._channels.append(matrix[tuple(slice(None) if q in wires else 0 for q in qubits)])
            outputs = [wires[qubit] for qubit in qubits if qubit in wires]
            wires |= {qubit: f"wire {number} {qubit}" for qubit in qubits}
            inputs.append(outputs + [wires[qubit] for qubit in qubits])
        inputs += [["bond 0"], [f"bond {cone.width}"]]
        for site in range(cone.width):
            inputs.append([f"bond {site}", *filter(None, [wires.get(site)]), f"bond {site + 1}"])
        self._wired = set(wires)
        symbols = cotengra.get_symbol_map(inputs)  # cotengra's own executor needs single letters
        self._inputs = [tuple(symbols[leg] for leg in legs) for legs in inputs]
        self._output = tuple(symbols[leg] for leg in output)

    def cost(self, window: Sequence[Array], memory: float) -> Cost:
        if len(self._inputs) > MAX_TENSORS:
            return Cost(inf, inf)
        costs = [self._plan(operands, window, memory).cost for operands in self._networks(window)]
        return Cost(sum(cost.multiply_adds for cost in costs), max(cost.bytes for cost in costs))

    def values(self, windows: Sequence[Sequence[Array]], memory: float) -> Array:
        """(window, observable). Small networks run side by side; a large one has all the cores."""
        jobs = [
            (self._plan(operands, window, memory), operands)
            for window in windows
            for operands in self._networks(window)
        ]
        found = [np.empty(0)] * len(jobs)

        def run(part: slice) -> None:
            found[part] = [plan.contract(operands) for plan, operands in jobs[part]]

        work, needed = np.sum([plan.cost for plan, _ in jobs], axis=0)
        if work <= _SMALL * len(jobs) and needed <= memory:
            share_out(run, len(jobs), work)
        else:
            run(slice(None))
        return np.reshape(found, (len(windows), -1))

    def _networks(self, window: Sequence[Array]) -> list[list[Operand]]:
        """The operands of each network, in the order of `_inputs`."""
        ends = [np.eye(chi).ravel() for chi in (len(window[0]), window[-1].shape[2])]
        sites = [
            PauliSite(ket, PAULIS if site in self._wired else PAULIS[0])
            for site, ket in enumerate(window)
        ]
        return [[*top, *self._channels, *ends, *sites] for top in self._tops]

    def _plan(self, operands: list[Operand], window: Sequence[Array], memory: float) -> Plan:
        key = memory, *(operand.shape for operand in operands)
        if key not in self._plans:
            scale = (max(len(tensor) for tensor in window) - 1).bit_length()
            if scale not in self._orders:
                self._orders[scale] = contraction_order(
                    self._inputs,
                    leg_sizes(self._inputs, (operand.shape for operand in operands)),
                    _TRAFFIC,
                    attempts=_ATTEMPTS,
                    discounts=[getattr(operand, "discount", 1.0) for operand in operands],
                )
            if len(self._plans) > 32:
                self._plans.clear()
            self._plans[key] = Plan(
                self._inputs, self._output, operands, self._orders[scale], memory
            )
        return self._plans[key]
