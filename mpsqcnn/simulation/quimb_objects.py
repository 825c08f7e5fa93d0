"""States from quimb, and windows of states as quimb MPS."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.simulation.quimb_import import qtn
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.mps import MPS, checked_state


def from_quimb(mps: qtn.MatrixProductState) -> FiniteMPS:
    """Import a state from quimb (Gray, doi:10.21105/joss.00819).

    - `mps`: a `MatrixProductState` with open ends, and one tensor on each site.

    Returns the same state, normalised, as a `FiniteMPS` of spins.
    """
    if not isinstance(mps, qtn.MatrixProductState):
        raise InputError(f"expected a quimb MatrixProductState, got {type(mps).__name__}")
    if mps.num_tensors != mps.L:
        raise InputError(
            f"this quimb MPS has {mps.num_tensors} tensors on {mps.L} sites, as after lazy or "
            'merged gates: apply them with contract="swap+split"'
        )
    if mps.L > 2 and mps[0].bonds(mps[mps.L - 1]):
        raise InputError("a cyclic quimb MPS cannot be imported")
    # By site, since gates leave a quimb MPS's tensors out of order.
    bonds = [[], *(list(mps[k].bonds(mps[k + 1])) for k in range(mps.L - 1)), []]
    tensors = []
    for site in range(mps.L):
        tensor, physical = mps[site], mps.site_ind(site)
        if tensor.ndim != len(bonds[site]) + 1 + len(bonds[site + 1]):
            raise InputError(f"site {site} of this quimb MPS has a bond to a distant site")
        array = np.asarray(tensor.transpose(*bonds[site], physical, *bonds[site + 1]).data)
        tensors.append(array.reshape(tensor.inds_size(bonds[site]), tensor.ind_size(physical), -1))
    return FiniteMPS(tensors)


def to_quimb(
    state: MPS, sites: int | None = None, start: int | None = None
) -> qtn.MatrixProductState:
    """Export a state, or a window of it, to quimb (Gray, doi:10.21105/joss.00819).

    - `state`: infinite, or an open chain.
    - `sites`: the number of sites in the window. Without it, a whole open chain is exported.
    - `start`: the window's first site. By default it is 0, or on an open chain so that the window
      is centred.

    Returns a `MatrixProductState`. A window has one more site at each end, of dimension χ, that
    stands exactly for the rest of the chain on that side. So its site k + 1 is the chain's site
    `start` + k.
    """
    if sites is not None:
        return quimb_window(checked_state(state).window(sites, start))
    if not isinstance(state, FiniteMPS) or state.length < 2:
        raise InputError("give the number of sites in the window")
    first, *inner, last = (tensor.copy() for tensor in state.tensors)
    return qtn.MatrixProductState([first[0], *inner, last[..., 0]], shape="lpr")


def quimb_window(window: Sequence[Array]) -> Any:
    ends = [np.eye(chi, dtype=window[0].dtype) for chi in (len(window[0]), window[-1].shape[2])]
    return qtn.MatrixProductState([ends[0], *(t.copy() for t in window), ends[1]], shape="lpr")
