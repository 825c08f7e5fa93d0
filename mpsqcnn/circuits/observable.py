"""What a circuit measures, as a sum of Pauli strings."""

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, choose, instance, whole_number
from mpsqcnn.circuits.circuit import Circuit
from mpsqcnn.operators.spins import PAULI_NAMES
from mpsqcnn.operators.symmetry import Element, Symmetry
from mpsqcnn.simulation.embedding import on_qubits
from mpsqcnn.simulation.light_cone import DeviceNoise, light_cone, pauli_strings
from mpsqcnn.simulation.pull_back import MAX_WIDTH, pauli_weights


def leading_strings(
    circuit: Circuit, label: str | None = None, count: int = 10
) -> dict[str, float]:
    """What a circuit measures on its input, as the largest terms of a sum of Pauli strings.

    - `circuit`: one whose light cone is up to 10 qubits wide.
    - `label`: the observable is the one whose mean is this label's probability. By default it is
      that of `expectation`.
    - `count`: the number of strings.

    Returns each string with its coefficient, the largest in size first, and without the identity.
    If the circuit has a symmetry, the observable is averaged over it, as the output is. With spin 1
    the strings are on the qubits, where the symmetry acts on each triplet and leaves the singlet
    alone.

    >>> from mpsqcnn import cluster_qcnn
    >>> leading_strings(cluster_qcnn(0))
    {'ZXZ': 1.0}
    """
    instance(Circuit, circuit, ": load_circuit takes a name or a file")
    decoder, per_site = None, circuit.qubits // circuit.sites
    if label is not None:
        shares = circuit.decoder[:, circuit.labels.index(choose("label", label, circuit.labels))]
        decoder = np.column_stack([shares, 1 - shares])
    cone = light_cone(
        circuit.gates,
        circuit.readout,
        circuit.basis,
        label is not None,
        DeviceNoise(),
        decoder=decoder,
        per_site=per_site,
    )
    if cone.width > MAX_WIDTH:
        raise InputError(f"strings are listed for up to {MAX_WIDTH} qubits, not {cone.width}")
    weights = np.tensordot(cone.readout.mixing[0], pauli_weights(cone), 1)
    weights = symmetrised(weights, circuit.symmetry, per_site, cone.first)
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


def symmetrised(weights: Array, symmetry: Symmetry | None, per_site: int, first: int = 0) -> Array:
    """Pauli weights on the qubits from `first`, averaged over the symmetry."""
    if not symmetry:
        return weights
    return np.mean([_image(weights, g, first, per_site) for g in symmetry.elements], axis=0)


def _image(weights: Array, element: Element, first: int, per_site: int) -> Array:
    """The Pauli weights of g O g⁻¹, on the qubits from `first`."""
    strings, element = pauli_strings(per_site), on_qubits(element)
    image = weights.reshape([len(strings)] * (weights.ndim // per_site))
    for site in range(first // per_site, first // per_site + image.ndim):
        turned = np.einsum("aij,bji->ab", element.on_operator(strings, site), strings)
        image = np.tensordot(image, turned.real / 2**per_site, (0, 0))
    return image.reshape(weights.shape)
