"""Exact contraction of a window, the circuit's first channels, and observables after them."""

from collections.abc import Hashable, Sequence
from math import inf
from typing import Any, NamedTuple

import cotengra
import numpy as np
import quimb.tensor as qtn

from mpsqcnn.arrays import Array
from mpsqcnn.groundstate.environments import grow
from mpsqcnn.operators.spins import PAULIS
from mpsqcnn.ordering import contraction_order
from mpsqcnn.qcnn.evolution import Stop
from mpsqcnn.qcnn.light_cone import LightCone
from mpsqcnn.states.mps import joined

MAX_TENSORS = 1500
_BYTES = 40  # for each element that is alive: 16, and the copies that transposing makes
_MAX_SLICING = 2**10


class Cost(NamedTuple):
    multiply_adds: float
    bytes: float


def sandwich(stop: Stop, window: Sequence[Array]) -> Array:
    """⟨O⟩ for observables that have been evolved through the whole circuit."""
    values = []
    for tensors in stop.observables:
        acting = dict(zip(stop.qubits, tensors, strict=True))
        environment = np.eye(len(window[0]), dtype=complex)[:, None]
        for site, ket in enumerate(window):
            if site in acting:
                operator = np.tensordot(acting[site], PAULIS, (1, 0))
            else:
                operator = np.multiply.outer(np.eye(environment.shape[1]), PAULIS[0])
            environment = grow(environment, ket, operator)
        values.append(environment[:, 0].trace().real)
    return np.array(values)


class Contraction:
    """The network below one `Stop`. Its order is found once for each power of two in χ."""

    def __init__(self, cone: LightCone, stop: Stop) -> None:
        self._orders: dict[int, list[tuple[int, int]]] = {}
        self._trees: dict[tuple[Any, ...], Any] = {}
        wires = {qubit: f"top {qubit}" for qubit in stop.qubits}
        if stop.remaining == len(cone.channels) and len(wires) <= 3:
            # At a small read-out, all observables share one contraction, along an open leg.
            inputs, output = [["observable", *wires.values()]], ["observable"]
            stacked = np.array([joined(tensors) for tensors in stop.observables])
            self._tops = [[stacked.reshape(-1, *[4] * len(wires))]]
        else:
            inputs = [[f"mpo {k}", wire, f"mpo {k + 1}"] for k, wire in enumerate(wires.values())]
            output, self._tops = [inputs[0][0], inputs[-1][2]], stop.observables
        self._channels = []
        for number, (qubits, matrix) in reversed(list(enumerate(cone.channels[: stop.remaining]))):
            self._channels.append(matrix[tuple(slice(None) if q in wires else 0 for q in qubits)])
            outputs = [wires[qubit] for qubit in qubits if qubit in wires]
            wires |= {qubit: f"wire {number} {qubit}" for qubit in qubits}
            inputs.append(outputs + [wires[qubit] for qubit in qubits])
        kets = [f"ket {bond}" for bond in range(cone.width + 1)]
        bras = [kets[0], *(f"bra {bond}" for bond in range(1, cone.width)), kets[-1]]
        for site in range(cone.width):
            inputs.append([kets[site], f"site {site}", kets[site + 1]])
            inputs.append(
                [bras[site], f"site {site}", *filter(None, [wires.get(site)]), bras[site + 1]]
            )
        self._wired = set(wires)
        symbols = cotengra.get_symbol_map(inputs)  # cotengra's own executor needs single letters
        self._inputs = [tuple(symbols[leg] for leg in legs) for legs in inputs]
        self._output = tuple(symbols[leg] for leg in output)

    def cost(self, window: Sequence[Array], memory: float) -> Cost:
        if len(self._inputs) > MAX_TENSORS:
            return Cost(inf, inf)
        trees = [self._tree(arrays, window, memory) for arrays in self._networks(window)]
        work = sum(tree.contraction_cost() for tree in trees)
        return Cost(work, _BYTES * max(tree.peak_size() for tree in trees))

    def values(self, window: Sequence[Array], memory: float) -> Array:
        found = []
        for arrays in self._networks(window):
            tensors = map(qtn.Tensor, arrays, self._inputs)
            tree = self._tree(arrays, window, memory)
            result = qtn.tensor_contract(*tensors, output_inds=self._output, optimize=tree)
            found.append(result.data.real.ravel())
        return np.concatenate(found)

    def _networks(self, window: Sequence[Array]) -> list[list[Array]]:
        """The arrays of each network, in the order of `_inputs`."""
        sites = []
        for site, ket in enumerate(window):
            acted = site in self._wired
            sites += [ket, np.einsum("atb,pts->aspb", ket.conj(), PAULIS) if acted else ket.conj()]
        return [[*top, *self._channels, *sites] for top in self._tops]

    def _tree(self, arrays: list[Array], window: Sequence[Array], memory: float) -> Any:
        key = memory, *(array.shape for array in arrays)
        if key not in self._trees:
            sizes: dict[Hashable, int] = {}
            for legs, array in zip(self._inputs, arrays, strict=True):
                sizes.update(zip(legs, array.shape, strict=True))
            scale = (max(len(tensor) for tensor in window) - 1).bit_length()
            if scale not in self._orders:
                attempts = 2 if len(arrays) < 100 else 4 if len(arrays) < 250 else 1
                self._orders[scale] = contraction_order(self._inputs, sizes, 16.0, attempts)
            tree = cotengra.ContractionTree.from_path(
                self._inputs, self._output, sizes, ssa_path=self._orders[scale]
            )
            if len(self._trees) > 32:
                self._trees.clear()
            self._trees[key] = _sliced(tree, memory)
        return self._trees[key]


def _sliced(whole: Any, memory: float) -> Any:
    """The tree in as many slices as make it fit, or whole if that takes too many."""
    tree = whole
    while _BYTES * tree.peak_size() > memory:
        hopeless = _BYTES * tree.peak_size() * tree.nslices > _MAX_SLICING * memory
        if hopeless or tree.max_size() < 2**10:
            return whole
        tree = tree.slice(target_size=tree.max_size() // 2, allow_outer=False, seed=0)
    return tree
