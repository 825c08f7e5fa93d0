"""The exact QCNN for the cluster phase, of Cong, Choi and Lukin (arXiv:1810.03787)."""

from functools import cache

from mpsqcnn._support.errors import whole_number
from mpsqcnn.circuits.builder import CircuitBuilder
from mpsqcnn.circuits.circuit import Circuit

MAX_DEPTH = 7


def cluster_qcnn(depth: int) -> Circuit:
    """The exact QCNN for the cluster phase, of Cong, Choi and Lukin (arXiv:1810.03787).

    - `depth`: the number of levels, from 0 to 7. Each corrects X errors by a majority vote, and
      keeps every third qubit.

    Returns a `Circuit` on 4·3^depth − 1 qubits that ends by measuring ZXZ. With depth, its
    `expectation` tends to 1 in the phase of the cluster state with ZXZ = +1, and to 0 outside. The
    original swaps measured qubits between two corrections; here the second reads them in place.
    """
    return _built(whole_number("depth", depth, 0, MAX_DEPTH))


@cache
def _built(depth: int) -> Circuit:
    builder = CircuitBuilder(4 * 3**depth - 1)
    for _ in range(depth):
        kept = range(2, len(builder.live), 3)
        builder.layer("CZ", step=1)
        for k in kept[:-1]:
            builder.gate("CZ", k, k + 3)
        for k in kept:
            builder.correct("X", k, when={k - 1: "-X", k + 1: "-X"})
        for k in kept:
            builder.correct("Z", k, when={k - 2: "-X"}).correct("Z", k, when={k + 2: "-X"})
        builder.pool(3)
    return builder.measure("ZXZ")
