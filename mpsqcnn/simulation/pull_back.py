"""Narrow circuits: the observables are pulled back once, and a state costs one density matrix."""

from functools import reduce

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.operators.spins import PAULIS
from mpsqcnn.simulation.light_cone import LightCone

MAX_WIDTH = 10


def pauli_weights(cone: LightCone) -> Array:
    """(observable, 4, 4, …): the weight of each Pauli string on the cone's sites."""
    factors = np.tile(np.eye(4)[0], (len(cone.strings), cone.width, 1))
    factors[:, cone.readout] = cone.strings
    weights = np.array([reduce(np.multiply.outer, string) for string in factors])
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
