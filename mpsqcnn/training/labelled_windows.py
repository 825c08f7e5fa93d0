"""Labelled states as training takes them: each one's window, as a short MPS of Pauli weights.

The window is averaged over offsets and images, as a network's output is. Its bond no longer
depends on the state's χ, so a step costs the same for any state.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.operators.spins import PAULIS
from mpsqcnn.simulation.pauli_sites import PauliSite

BONDS = 4, 16, 24, 32, 48, 64  # each has a compiled program, so there are few
# The norm that a bond may lose from the vector of all ⟨P⟩. That bounds the change of any
# probability, and the usual change is some fifty times less.
_TOLERANCE = 0.01
_ROUNDING = 1e-6  # the least singular value that its square resolves


def pauli_window(windows: Sequence[Sequence[Array]]) -> list[Array]:
    """Tensors (left, Pauli, right) whose product is ⟨P_a P_b …⟩, averaged over these windows."""
    half = len(windows[0]) // 2
    left, from_left = _zipped([window[:half] for window in windows], from_right=False)
    right, from_right = _zipped([window[: half - 1 : -1] for window in windows], from_right=True)
    tensors = [*left, *(tensor.T for tensor in reversed(right))]
    tensors[half] = np.tensordot(from_left @ from_right.T / len(windows), tensors[half], 1)
    for first in (half, len(tensors) - 1):  # to the left end, and back through the whole window
        for site in range(first, 0, -1):
            matrix = tensors[site].reshape(len(tensors[site]), -1)
            basis, values = _leading(matrix @ matrix.T, _TOLERANCE)
            tensors[site] = (basis.T @ matrix / values[:, None]).reshape(len(values), 4, -1)
            tensors[site - 1] = tensors[site - 1] @ (basis * values)
        tensors = [tensor.T for tensor in reversed(tensors)]
    return [tensor.astype(np.float32) for tensor in tensors]


def _zipped(halves: Sequence[Sequence[Array]], from_right: bool) -> tuple[list[Array], Array]:
    """Isometries from one end to the middle, and the matrix from there to all the states' bonds."""
    rows = [np.eye(half[0].shape[2 * from_right]).reshape(1, -1) for half in halves]
    isometries: list[Array] = []
    for kets in zip(*halves, strict=True):
        if len(rows[0]) > BONDS[-1]:
            basis, _ = _leading(np.sum([part @ part.T for part in rows], axis=0), _ROUNDING)
            isometries[-1] = isometries[-1] @ basis
            rows = [basis.T @ part for part in rows]
        count = 4 * len(rows[0])
        isometries.append(np.eye(count).reshape(-1, 4, count))
        grown = (
            PauliSite(ket, PAULIS).after(part, (1,), (2 * from_right,))
            for ket, part in zip(kets, rows, strict=True)
        )
        rows = [(part.swapaxes(1, 2) if from_right else part).reshape(count, -1) for part in grown]
    return isometries, np.hstack(rows)


def _leading(gram: Array, tolerance: float) -> tuple[Array, Array]:
    """The left singular vectors and values of M from M Mᵀ, as many as a bond needs and can hold."""
    weights, basis = np.linalg.eigh(gram)
    keep = min(BONDS[-1], int(np.count_nonzero(np.cumsum(weights) > tolerance**2)))
    return basis[:, -keep:], np.sqrt(weights[-keep:])


def window_bonds(qubits: int, largest: int) -> list[int]:
    """The dimension of each bond of a window, the two outer ones included."""
    return [min(largest, 4 ** min(bond, qubits - bond)) for bond in range(qubits + 1)]


class LabelledWindows:
    """Results of `pauli_window`, each with its label's number and its share of the samples.

    They lie in a file, which workers map into memory, since a copy with every task would be slow.
    """

    def __init__(self, path: Path, qubits: int) -> None:
        self.qubits, self._path = qubits, path
        self.labels: list[int] = []
        self.weights: list[float] = []
        self.bonds: list[int] = []
        self._starts, self._norms = [0], list[float]()

    def add(self, tensors: Sequence[Array], label: int, weight: float) -> None:
        largest = next(bond for bond in BONDS if bond >= max(map(len, tensors)))
        bonds = window_bonds(self.qubits, largest)
        padded = _padded(tensors, bonds)
        with self._path.open("ab") as file:
            padded.tofile(file)
        self.labels.append(label)
        self.weights.append(weight)
        self.bonds.append(largest)
        self._norms.append(float(np.linalg.norm(tensors[-1])))  # the others are isometries
        self._starts.append(self._starts[-1] + len(padded))

    def entries(self, number: int, largest: int) -> Array:
        """One window's tensors in a row, padded to the bonds of `largest`."""
        stored = self._entries[self._starts[number] : self._starts[number + 1]]
        if largest == self.bonds[number]:
            return stored
        bonds = np.array(window_bonds(self.qubits, self.bonds[number]))
        parts = np.split(stored, np.cumsum(4 * bonds[:-1] * bonds[1:])[:-1])
        tensors = [part.reshape(left, 4, -1) for part, left in zip(parts, bonds, strict=False)]
        return _padded(tensors, window_bonds(self.qubits, largest))

    @property
    def fingerprint(self) -> tuple[list[int], str]:
        """Tells one set from another, whatever the gauge and rounding of its tensors."""
        return self.labels, f"{sum(self._norms):.4g}"

    @cached_property
    def _entries(self) -> Array:
        return np.asarray(np.memmap(self._path, np.float32, "r"))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_entries"}


def _padded(tensors: Sequence[Array], bonds: Sequence[int]) -> Array:
    blocks = [np.zeros((bonds[k], 4, bonds[k + 1]), np.float32) for k in range(len(tensors))]
    for block, tensor in zip(blocks, tensors, strict=True):
        block[: len(tensor), :, : tensor.shape[2]] = tensor
    return np.concatenate([block.ravel() for block in blocks])
