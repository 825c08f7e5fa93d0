"""States from TeNPy, and back to it."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from tenpy.linalg import np_conserved as npc
from tenpy.networks.mps import MPS as TenpyMPS

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.tenpy_sites import exported, groups, imported
from mpsqcnn.operators.sites import Site
from mpsqcnn.states.charges import Charged, charge_basis
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_state, joined

_LABELS = "vL", "p", "vR"

logger = logging.getLogger("mpsqcnn")


def from_tenpy(psi: TenpyMPS, accuracy: float | None = None) -> InfiniteMPS | FiniteMPS:
    """Import a state from TeNPy (Hauschild et al., doi:10.21468/SciPostPhysCodeb.41).

    - `psi`: a TeNPy MPS, infinite or finite, with or without conserved charges.
    - `accuracy`: as for `InfiniteMPS`.

    Returns a state that knows its sites and their operators. Grouped sites are taken apart, and
    spins are reordered so that index 0 has the largest Sz.
    """
    if not isinstance(psi, TenpyMPS):
        raise InputError(f"expected a TeNPy MPS, got {type(psi).__name__}")
    if psi.bc == "segment":
        raise InputError(
            "a TeNPy segment has open bonds at its ends: import the state it was cut from"
        )
    tensors: list[Array] = []
    sites: list[Site] = []
    known = {id(site): imported(site) for site in {id(s): s for s in psi.sites}.values()}
    for k, site in enumerate(psi.sites):
        tensor = psi.get_B(k, "B" if all(psi.form) else None)
        if tensor.rank != 3:
            raise InputError("a purification has two physical legs, and cannot be imported")
        members, levels = known[id(site)]
        rest = tensor.transpose(_LABELS).to_ndarray()[:, levels]
        for member in members[:-1]:
            q, r = np.linalg.qr(rest.reshape(len(rest) * member.dim, -1))
            tensors.append(q.reshape(len(rest), member.dim, -1))
            rest = r.reshape(len(r), -1, rest.shape[2])
        tensors.append(rest)
        sites += members
    return FiniteMPS(tensors, sites) if psi.finite else InfiniteMPS(tensors, accuracy, sites)


def to_tenpy(state: MPS) -> TenpyMPS:
    """Export a state to TeNPy (Hauschild et al., doi:10.21468/SciPostPhysCodeb.41).

    - `state`: infinite, or an open chain.

    Returns a TeNPy MPS in canonical form. A state that came from TeNPy, or from a TeNPy model, goes
    back on sites like the ones that it came from, charges included. Any other goes on sites that
    conserve nothing, and so does one that breaks the symmetry of its sites' charges.
    """
    runs = groups(checked_state(state).sites)
    members = [state.sites[run.start : run.stop] for run in runs]
    blocks = [joined(state.tensors[run.start : run.stop]) for run in runs]
    schmidt = [state.schmidt_values(run.start) for run in runs]
    boundary = "infinite" if isinstance(state, InfiniteMPS) else "finite"

    def on_sites(with_charges: bool) -> tuple[list[Any], list[Array]]:
        known = {key: exported(key, with_charges) for key in set(members)}
        pairs = zip(members, blocks, strict=True)
        return [known[key][0] for key in members], [
            b[:, np.argsort(known[key][1])] for key, b in pairs
        ]

    origins = [site.origin or {} for site in state.sites]
    if all(
        "leg" in origins[run.start] and origins[run.start]["members"] == len(run) for run in runs
    ):
        sites, tensors = on_sites(with_charges=True)
        charges = [site.leg.to_qflat() * site.leg.qconj for site in sites]
        if charged := charge_basis(
            tensors, schmidt, boundary == "infinite", charges, sites[0].leg.chinfo.mod
        ):
            return charged_mps(charged, sites, boundary)
        logger.warning("the state has no definite charge, so its TeNPy sites conserve none")
    sites, tensors = on_sites(with_charges=False)
    arrays = [npc.Array.from_ndarray_trivial(tensor, labels=_LABELS) for tensor in tensors]
    for array in arrays:
        array.legs[2] = array.legs[2].conj()
    return TenpyMPS(sites, arrays, [*schmidt, schmidt[0]], boundary, unit_cell_width=len(sites))


def charged_mps(state: Charged, sites: Sequence[Any], boundary: str) -> Any:
    info, arrays = sites[0].leg.chinfo, []
    legs = [npc.LegCharge.from_qflat(info, charges).bunch()[1] for charges in state.bonds]
    for k, (tensor, site) in enumerate(zip(state.tensors, sites, strict=True)):
        sides = legs[k], site.leg, legs[k + 1].conj()
        arrays.append(npc.Array.from_ndarray(tensor, sides, qtotal=state.totals[k], labels=_LABELS))
    schmidt = [*state.schmidt, state.schmidt[0]]
    return TenpyMPS(sites, arrays, schmidt, boundary, unit_cell_width=len(sites))
