"""What a circuit measures, as a sum of Pauli strings."""

import numpy as np
from scipy.linalg import hadamard

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, choose, instance, whole_number
from mpsqcnn.circuits.circuit import Circuit
from mpsqcnn.operators.spins import PAULI_NAMES
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.simulation.light_cone import DeviceNoise, light_cone
from mpsqcnn.simulation.pull_back import MAX_WIDTH, pauli_weights


def leading_strings(
    circuit: Circuit, label: str | None = None, count: int = 10
) -> dict[str, float]:
    """The heaviest Pauli strings in the observable whose mean is the probability of `label`.

    With no label, the observable is that of `expectation`. The identity is left out. If the
    circuit has a symmetry, the observable is averaged over it, as the output is. The light cone
    may be up to 10 qubits wide.

    >>> from mpsqcnn import cluster_qcnn
    >>> leading_strings(cluster_qcnn(0))
    {'ZXZ': 1.0}
    """
    instance(Circuit, circuit, ": load_circuit takes a name or a file")
    labels = () if label is None else circuit.labels
    cone = light_cone(circuit.gates, circuit.readout, circuit.basis, bool(labels), DeviceNoise())
    if cone.width > MAX_WIDTH:
        raise InputError(f"strings are listed for up to {MAX_WIDTH} qubits, not {cone.width}")
    signs = np.ones(1)
    if labels:
        signs = hadamard(len(labels))[labels.index(choose("label", label, labels)), 1:] / len(
            labels
        )
    weights = np.tensordot(signs, pauli_weights(cone), 1)
    if circuit.symmetry:
        weights = np.mean(
            [_image(weights, g, cone.first) for g in circuit.symmetry.elements], axis=0
        )
    weights.flat[0] = 0
    heaviest = np.argsort(-abs(weights), axis=None, kind="stable")[
        : whole_number("count", count, 1, 4**10)
    ]
    found = {}
    for index in zip(*np.unravel_index(heaviest, weights.shape), strict=True):
        if abs(weights[index]) > 1e-12:
            letters = "I" * cone.first + "".join(PAULI_NAMES[k] for k in index)
            found[letters.ljust(circuit.qubits, "I")] = float(weights[index])
    return found


def _image(weights: Array, element: Element, first: int) -> Array:
    for site in range(first, first + weights.ndim):
        weights = np.tensordot(weights, element.rotation(site), (0, 1))
    return weights
