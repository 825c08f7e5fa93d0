"""Circuits that make a finite MPS from |0…0⟩, qubit by qubit from left to right.

The exact one is that of Schön et al. (quant-ph/0501096). Layers of two-qubit gates, fitted one
gate at a time, are those of Lin et al. (arXiv:2008.10322).
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import null_space

from mpsqcnn._support.arrays import Array, dagger, nearest_unitary
from mpsqcnn.circuits.circuit import Gate
from mpsqcnn.experiment.purification import qubits_for
from mpsqcnn.states.canonical import right_orthonormal

Layer = list[Array]  # the unitaries on qubits (0, 1), (1, 2), …, which act in this order

_KICK = 0.1  # of a new layer, away from the identity, which is often a saddle point
_STARTS = 3  # of a new layer, of which the best goes on after `_ROUND` sweeps
_ROUND = 20  # sweeps
_MAX_ROUNDS = 15
_STALLED = 0.02  # of the infidelity: a round that gains less is the last


def exact_gates(chain: Sequence[Array]) -> list[Gate]:
    """A gate for each qubit, which leaves the bond to its right on the next log₂ χ qubits."""
    gates = []
    for qubit, tensor in enumerate(right_orthonormal(chain)[0]):
        left, _, right = tensor.shape
        width = qubits_for(right) + 1
        padded = np.pad(tensor, ((0, 0), (0, 0), (0, 2 ** (width - 1) - right)))
        used = np.arange(left) << (width - qubits_for(left))  # the qubits after the bond are |0⟩
        unitary = np.zeros((2**width, 2**width), complex)
        unitary[:, used] = padded.reshape(left, -1).T
        unitary[:, np.setdiff1d(range(2**width), used)] = null_space(dagger(unitary[:, used]))
        gates.append(Gate(tuple(range(qubit, qubit + width)), unitary))
    return gates


def first_layer(chain: Sequence[Array]) -> Layer:
    """The layer that makes a chain with χ ≤ 2 exactly."""
    *layer, last = (
        unitary if len(unitary) == 4 else np.kron(unitary, np.eye(2))
        for _, unitary in exact_gates(chain)
    )
    return [*layer[:-1], np.kron(np.eye(2), last[::2, ::2]) @ layer[-1]]


def layered_gates(layers: Sequence[Layer]) -> list[Gate]:
    """The gates in an order that finishes each qubit as early as possible."""
    return [Gate((qubit, qubit + 1), layers[k][qubit]) for k, qubit in _order(layers)]


def _order(layers: Sequence[Layer]) -> list[tuple[int, int]]:
    places = [(k, qubit) for k, layer in enumerate(layers) for qubit in range(len(layer))]
    return sorted(places, key=sum)


def deepened(layers: Sequence[Layer], target: Sequence[Array], goal: float) -> list[Layer]:
    """With one more layer, which acts first, and all of them fitted to the target."""
    rng, runs = np.random.default_rng(0), []
    for _ in range(_STARTS):
        kicks = _KICK * rng.normal(size=(len(target) - 1, 4, 4, 2)) @ [1, 1j]
        runs.append(_swept([list(nearest_unitary(np.eye(4) + kicks)), *layers], target))
    return fitted(max(runs, key=lambda run: run[1])[0], target, goal)


def fitted(layers: Sequence[Layer], target: Sequence[Array], goal: float) -> list[Layer]:
    """Improve the gates until their state's fidelity with the target reaches `goal` or stalls."""
    before = -np.inf
    for _ in range(_MAX_ROUNDS):
        layers, fidelity = _swept(layers, target)
        if fidelity >= goal or fidelity - before < _STALLED * fidelity * (1 - fidelity):
            break
        before = fidelity
    return list(layers)


def _swept(layers: Sequence[Layer], target: Sequence[Array]) -> tuple[list[Layer], float]:
    """One round of sweeps, in which each gate becomes the unitary nearest to its environment."""
    gates = layered_gates(layers)
    steps = list(_steps(gates, len(target)))
    for _ in range(_ROUND):
        # Bra and ket are (the target's bond, the qubits that are begun and not finished).
        bra, bras = np.ones((1, 1)), {}
        for qubit, fresh, numbers in reversed(steps):
            bra = (target[qubit] @ bra).reshape(len(target[qubit]), -1)
            for k in reversed(numbers):
                bras[k] = _around(bra, gates[k], qubit)
                bra = (dagger(gates[k].unitary) @ bras[k]).reshape(bra.shape)
            bra = bra[:, :: 2**fresh]
        ket = np.ones((1, 1))
        for qubit, fresh, numbers in steps:
            ket = _with_zeros(ket, fresh)
            for k in numbers:
                view = _around(ket, gates[k], qubit)
                unitary = nearest_unitary(np.einsum("aib,ajb->ij", bras[k], view.conj()))
                gates[k] = Gate(gates[k].qubits, unitary)
                ket = (unitary @ view).reshape(ket.shape)
            rows = 2 * len(ket)
            ket = dagger(target[qubit].reshape(rows, -1)) @ ket.reshape(rows, -1)
    improved = [list(layer) for layer in layers]
    for (k, qubit), gate in zip(_order(layers), gates, strict=True):
        improved[k][qubit] = gate.unitary
    return improved, abs(ket.item()) ** 2


def prepared_chain(gates: Sequence[Gate], qubits: int) -> list[Array]:
    """The right-canonical tensors of the state that gates on adjacent qubits make."""
    tensors, bond = [], 1
    for qubit, fresh, numbers in _steps(gates, qubits):
        block = _with_zeros(np.eye(bond), fresh)
        for k in numbers:
            block = (gates[k].unitary @ _around(block, gates[k], qubit)).reshape(bond, -1)
        tensors.append(block.reshape(bond, 2, -1))
        bond = tensors[-1].shape[2]
    return tensors


def _steps(gates: Sequence[Gate], qubits: int) -> Iterator[tuple[int, int, range]]:
    """Each qubit, how many others must be begun to finish it, and the gates that do so."""
    last = {qubit: k for k, gate in enumerate(gates) for qubit in gate.qubits}
    done = begun = 0
    for qubit in range(qubits):
        numbers = range(done, max(done, last.get(qubit, -1) + 1))
        reach = max(begun, qubit + 1, *(gates[k].qubits[-1] + 1 for k in numbers))
        yield qubit, reach - begun, numbers
        done, begun = numbers.stop, reach


def _with_zeros(amplitudes: Array, fresh: int) -> Array:
    """With more qubits on the right, in |0⟩."""
    widened = np.zeros((len(amplitudes), amplitudes.shape[1] << fresh), complex)
    widened[:, :: 2**fresh] = amplitudes
    return widened


def _around(amplitudes: Array, gate: Gate, first: int) -> Array:
    """As (before, the gate's qubits, after), where the columns start at qubit `first`."""
    return amplitudes.reshape(len(amplitudes) << (gate.qubits[0] - first), len(gate.unitary), -1)
