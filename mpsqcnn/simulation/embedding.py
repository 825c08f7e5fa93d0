"""A chain's sites as qubits: a spin ½ is one, and a spin 1 is the triplet of two."""

from collections.abc import Sequence

import numpy as np

from mpsqcnn._support.arrays import Array, frozen
from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.symmetry import Element

# The columns are m = +1, 0, −1, and the rows 00, 01, 10, 11.
TRIPLET = frozen(np.array([[1, 0, 0], [0, 0.5**0.5, 0], [0, 0.5**0.5, 0], [0, 0, 1]]))


def qubits_per_site(spin: float, qubits: int) -> int:
    """1 or 2, if `qubits` make whole sites of this `spin`."""
    if isinstance(spin, bool) or not np.isscalar(spin) or spin not in (0.5, 1):
        raise InputError(f"spin must be 0.5 or 1, got {spin!r}")
    if spin == 1 and qubits % 2:
        raise InputError(f"a spin 1 takes two qubits, so their number must be even, got {qubits}")
    return 2 if spin == 1 else 1


def as_qubits(window: Sequence[Array]) -> list[Array]:
    """Each spin-1 tensor as two, of which the second is right-canonical. Qubits are kept."""
    tensors = []
    for tensor in window:
        left, dim, right = tensor.shape
        if dim == 2:
            tensors.append(tensor)
        else:
            tensors.append((TRIPLET @ tensor).reshape(left, 2, 2 * right))
            tensors.append(np.eye(2 * right, dtype=tensor.dtype).reshape(2 * right, 2, right))
    return tensors


def on_qubits(element: Element) -> Element:
    """The same operation on each site's qubits. It leaves the singlet, which is empty, alone."""
    singlet = np.eye(4) - TRIPLET @ TRIPLET.T
    matrices = [u if len(u) == 2 else TRIPLET @ u @ TRIPLET.T + singlet for u in element.matrices]
    return Element(matrices, element.antiunitary)
