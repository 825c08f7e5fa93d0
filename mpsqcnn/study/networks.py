"""The shipped network that suits a study which names none."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.operators.clusters import clusters_of, norm
from mpsqcnn.operators.detection.words import direction_words
from mpsqcnn.operators.invariance import has_symmetry
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.spins import PAULIS
from mpsqcnn.operators.symmetry import Element, Symmetry

USUAL_NETWORKS = {name: f"{name}-sharp" for name in ("time-reversal", "z2xz2t", "z2xz2")}
SPIN_ONE_NETWORK = "spin-1-sharp"
_DIGITS = 6  # to which two axes carry the same share of H


class Basis(NamedTuple):
    """The rotation of each qubit that comes before a network, and what it does in words."""

    rotation: Element
    words: str


def reversal_bases(mpos: Sequence[MPO], elements: Sequence[Element]) -> Iterator[Basis | None]:
    """Those in which these Hamiltonians have time reversal. None stands for their own.

    That operation reverses the spin along one axis, on which the network looks for order. So the
    axis that carries most of the couplings comes first. `elements` are their common symmetries.
    """
    weights = sum(map(_coupling_weights, mpos))
    turns = [element.rotation(0)[1:, 1:] for element in elements if element.antiunitary]
    axes = [*np.eye(3)[::-1], *np.linalg.eigh(weights)[1].T]
    axes += [np.linalg.eigh(turn + turn.T)[1][:, 0] for turn in turns]
    for axis in sorted(axes, key=lambda axis: -round(axis @ weights @ axis, _DIGITS)):
        *vector, scalar = Rotation.align_vectors([0, 0, 1], axis)[0].as_quat()
        unitary = scalar * PAULIS[0] - 1j * np.tensordot(vector, PAULIS[1:], 1)
        reversal = Symmetry(antiunitary=[[dagger(unitary) @ PAULIS[1] @ unitary.conj()]])
        if all(has_symmetry(mpo, reversal) for mpo in mpos):
            words = f"with its z axis along {direction_words(axis)}"
            yield None if axis[2] == 1 else Basis(Element([unitary]), words)


def _coupling_weights(mpo: MPO) -> Array:
    """How much of H's couplings ends on each pair of axes."""
    clusters = clusters_of(mpo)
    ends = [cluster[-1][:, 1:, 0] / norm(clusters) for cluster in clusters.values() if cluster[1:]]
    return sum((end.T @ end for end in ends), np.zeros((3, 3)))
