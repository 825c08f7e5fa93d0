"""TeNPy's sites as ours, and back.

A `Site.origin` records, in plain lists, what sets a TeNPy site apart from ours: its class, the
order of its levels, and its charges. A grouped site becomes its members, and the first holds it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from tenpy.linalg.charges import ChargeInfo, LegCharge
from tenpy.networks import site as tenpy

from mpsqcnn._support.arrays import Array, frozen
from mpsqcnn.operators.sites import Site, Sites, plain_site, tenpy_site
from mpsqcnn.operators.spins import spin_operators

_KINDS = {
    tenpy.SpinHalfSite: "spin",
    tenpy.SpinSite: "spin",
    tenpy.FermionSite: "fermion",
    tenpy.SpinHalfFermionSite: "spinful-fermion",
    tenpy.BosonSite: "boson",
    tenpy.ClockSite: "clock",
}


def imported(site: Any) -> tuple[Sites, Array]:
    """Our sites for one of TeNPy's, and TeNPy's index for each of their joint levels."""
    members, levels = _members(site)
    leg, info = site.leg, site.leg.chinfo
    origin = {"members": len(members), "levels": levels.tolist()}
    if type(info) is ChargeInfo and info.qnumber:
        origin["leg"] = [leg.slices.tolist(), leg.charges.tolist(), int(leg.qconj)]
        origin["charges"] = [info.mod.tolist(), list(info.names)]
    first = replace(members[0], origin={**(members[0].origin or {}), **origin})
    return (
        first,
        *(replace(m, origin={**(m.origin or {}), "members": 0}) for m in members[1:]),
    ), levels


def exported(members: Sequence[Site], with_charges: bool) -> tuple[Any, Array]:
    """The inverse of `imported`. Without charges, it is the site that `conserve=None` gives."""
    parts = [_uncharged(member) for member in members]
    site = parts[0] if len(parts) == 1 else tenpy.GroupedSite(parts)
    levels, origin = _members(site)[1], members[0].origin or {}
    if not with_charges or "leg" not in origin:
        return site, levels
    leg = LegCharge(ChargeInfo(*origin["charges"]), *origin["leg"])
    permutation = levels[np.argsort(origin["levels"])]
    for name in sorted(site.opnames):
        rows, columns = np.nonzero(site.get_op(name).to_ndarray()[np.ix_(permutation, permutation)])
        if (
            len(
                np.unique(
                    leg.chinfo.make_valid(leg.to_qflat()[rows] - leg.to_qflat()[columns]), axis=0
                )
            )
            > 1
        ):
            site.remove_op(name)  # as TeNPy has no Sx where Sz is conserved
    site.change_charge(leg, permutation)
    return site, np.array(origin["levels"])


def groups(sites: Sites) -> list[range]:
    """Which of our sites make up each of TeNPy's. Where a group is cut, each site stands alone."""
    sizes = [(site.origin or {}).get("members", 1) for site in sites]
    found = [range(k, k + size) for k, size in enumerate(sizes) if size]
    if [k for group in found for k in group] == list(range(len(sites))):
        return found
    return [range(k, k + 1) for k in range(len(sites))]


def _members(site: Any) -> tuple[Sites, Array]:
    if not isinstance(site, tenpy.GroupedSite):
        single, levels = _single(site)
        return (single,), levels
    parts = [_members(member) for member in site.sites]
    # Dropping the members' charges reorders their levels, which only the labels keep track of.
    labels = [
        [
            {index: f"{label}_{tag}" for label, index in member.state_labels.items()}.get(k, "")
            for k in levels
        ]
        for member, tag, (_, levels) in zip(site.sites, site.labels, parts, strict=True)
    ]
    if all(map(all, labels)):
        joint = [site.state_labels[" ".join(each)] for each in product(*labels)]
    else:
        joint = [site.leg.map_incoming_flat(each) for each in product(*(part[1] for part in parts))]
    return tuple(member for members, _ in parts for member in members), np.array(joint)


def _single(site: Any) -> tuple[Site, Array]:
    kind = next((kind for cls, kind in _KINDS.items() if isinstance(site, cls)), "qudit")
    matrices = {
        name: site.get_op(name).to_ndarray().astype(complex) for name in site.opnames - {"Id"}
    }
    if "Ntot" in matrices:
        matrices.setdefault("N", matrices["Ntot"])
    levels = np.argsort(site.perm)
    if "Sz" in matrices and kind in ("spin", "qudit"):
        by_spin = np.argsort(-matrices["Sz"].diagonal().real, kind="stable")
        is_spin = np.allclose(
            matrices["Sz"][np.ix_(by_spin, by_spin)], spin_operators(site.dim)["Sz"]
        )
        if is_spin and "Ntot" not in matrices:
            kind, levels = "spin", by_spin
    usual, own = {"JW": np.eye(site.dim), **plain_site(kind, site.dim).operators}, {}
    for name, matrix in matrices.items():
        matrix = matrix[np.ix_(levels, levels)]
        if name not in usual or not np.allclose(matrix, usual[name], rtol=0, atol=1e-14):
            own[name] = frozen(matrix)
    origin: Mapping[str, Any] = {"general_spin": isinstance(site, tenpy.SpinSite)}
    return Site(kind, site.dim, own, origin), levels


def _uncharged(member: Site) -> Any:
    general = member.kind == "spin" and (member.origin or {}).get("general_spin")
    site = (
        tenpy.SpinSite((member.dim - 1) / 2, None)
        if general
        else tenpy_site(member.kind, member.dim)
    )
    order = np.argsort(_single(site)[1])
    for name, matrix in member.own.items():
        if name in site.opnames:
            site.remove_op(name)
        if not hasattr(site, name):
            odd = member.is_fermionic(matrix) or name == "JW"
            site.add_op(name, matrix[np.ix_(order, order)], need_JW=odd, permute_dense=False)
    return site
