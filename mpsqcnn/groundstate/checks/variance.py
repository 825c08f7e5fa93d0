"""The part of the energy variance that lies outside a state's bonds."""

import numpy as np

from mpsqcnn._support.arrays import dagger, triangular_factor
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.environments import Environments, absorb, closing
from mpsqcnn.states.mps import MPS


def multi_site_variance(state: MPS, mpo: ScaledMPO) -> float:
    """The energy variance per site that no change of a single tensor can remove.

    It is the weight of H|ψ⟩ that lies outside the MPS's bonds at both ends of a stretch of two
    or more sites (Hubig, Haegeman and Schollwöck, arXiv:1711.01104). It shows too small a χ, and
    also a run that is stuck because two-site updates do not see the longer terms.
    """
    left, right = (
        Environments(state, mpo, from_right=False),
        Environments(state, mpo, from_right=True),
    )
    before, after = left.environments()[0], right.environments()[0][::-1]
    count, total = len(state.tensors), 0.0
    for first in range(count):
        centre = left.schmidt[first][:, None, None] * state.tensors[first]
        basis = left.tensors[first].reshape(-1, centre.shape[2])
        carried = absorb(before[first], centre, left.w_tensors[first])
        carried -= basis @ (dagger(basis) @ carried)
        end = first + mpo.reach
        for last in range(first + 1, end if left.is_ring else min(end, count)):
            tensor = state.tensors[last % count]
            if len(carried) > carried.shape[1]:
                carried = triangular_factor(carried)
            crossing = carried.reshape(len(carried), -1, len(tensor))
            crossing[:, [0, -1]] = 0  # only terms that span the whole stretch take part
            carried = absorb(crossing, tensor, left.w_tensors[last % count])
            closed = (carried @ closing(after[last % count])).reshape(len(crossing), -1)
            rows = tensor.reshape(len(tensor), -1)
            total += np.linalg.norm(closed - (closed @ dagger(rows)) @ rows) ** 2
    return float(total / count)
