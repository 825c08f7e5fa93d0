"""Narrow circuits, on which a state costs one density matrix.

A few observables are pulled back once. For many, each density matrix is pushed forward instead.
"""

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.operators.spins import PAULIS
from mpsqcnn.simulation.light_cone import LightCone
from mpsqcnn.simulation.products import tensordot

MAX_WIDTH = 10
FEW_OBSERVABLES = 7  # as of three bits or eight labels: more are not worth treating one by one


def pauli_weights(cone: LightCone) -> Array:
    """(observable, 4, 4, …): the weight of each Pauli string on the cone's sites."""
    weights = np.zeros((cone.readout.observables, 4**cone.width))
    if cone.readout.weights is None:
        weights[0, _parity_strings(cone)[-1]] = 1
    else:
        weights[:, _parity_strings(cone)] = cone.readout.weights
    weights = weights.reshape(-1, *[4] * cone.width)
    for qubits, matrix in reversed(cone.channels):
        axes, outputs = [qubit + 1 for qubit in qubits], list(range(len(qubits)))
        weights = np.moveaxis(np.tensordot(matrix, weights, (outputs, axes)), outputs, axes)
    return weights


def dense_observables(cone: LightCone) -> Array:
    """Each row, times a flattened density matrix, gives an observable's value."""
    operators = pauli_weights(cone)
    for _ in range(cone.width):
        operators = np.tensordot(operators, PAULIS, (1, 0))
    rows, columns = range(1, 2 * cone.width, 2), range(2, 2 * cone.width + 1, 2)
    return operators.transpose(0, *columns, *rows).reshape(len(operators), -1)


def pushed_forward(cone: LightCone, rho: Array) -> Array:
    """The observables' values, from the means of all Pauli strings in the density matrix."""
    width = cone.width
    means = rho.reshape([2] * 2 * width).transpose(np.arange(2 * width).reshape(2, -1).T.ravel())
    for _ in range(width):
        means = means.reshape(4, -1).T @ PAULIS.conj().reshape(4, 4).T
    means = np.ascontiguousarray(means.real).reshape([4] * width)
    for qubits, matrix in cone.channels:
        inputs = tuple(range(len(qubits), 2 * len(qubits)))
        means = tensordot(means, matrix, (qubits, inputs))
        means = np.moveaxis(means, range(-len(qubits), 0), qubits)
    parities = means.ravel()[_parity_strings(cone)]
    return parities[-1:] if cone.readout.weights is None else cone.readout.weights @ parities


def _parity_strings(cone: LightCone) -> Array:
    """The flat index of each parity's Pauli string."""
    indices = np.zeros(1, int)
    for qubit, pauli in zip(cone.measured, cone.paulis, strict=True):
        indices = np.add.outer(indices, [0, pauli * 4 ** (cone.width - 1 - qubit)]).ravel()
    return indices
