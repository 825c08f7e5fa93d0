"""A run handed to TeNPy's `TwoSiteDMRGEngine`, on TeNPy's own tensors, and taken back."""

from math import sqrt
from types import SimpleNamespace
from typing import Any

import numpy as np
from tenpy.algorithms.dmrg import TwoSiteDMRGEngine
from tenpy.linalg import np_conserved as npc
from tenpy.networks.mpo import MPO
from tenpy.networks.mps import MPS
from tenpy.networks.site import Site

from mpsqcnn.groundstate.algorithms.base import Goal, Run
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.blocks.conversion import assembled
from mpsqcnn.groundstate.blocks.decompositions import MULTIPLET
from mpsqcnn.groundstate.blocks.layout import Bond, Charges, reduced
from mpsqcnn.groundstate.blocks.mpo import ROUNDING, BlockMPO
from mpsqcnn.groundstate.blocks.states import OpenMPS, UniformMPS

_CUT_BY_CHI = 1.5  # times svd_min: a smallest Schmidt value above this was not cut off by it
_MOST_SWEEPS = 1000
_SWEEPS_PER_CHECK = 10  # on an infinite chain, as is TeNPy's default
_MIXER_SWEEPS = 2  # checks' worth, after which the mixer is off


def improve[State: (UniformMPS, OpenMPS)](run: Run[State], goal: Goal) -> Outcome:
    is_ring = isinstance(run.state, UniformMPS)
    if (sweeps := min(goal.max_sweeps - run.sweeps, _MOST_SWEEPS)) < 1:
        return Outcome.OUT_OF_SWEEPS
    state = run.state
    if isinstance(state, UniformMPS):
        state = state.truncated(state.chi, 0).repeated(1 + (len(state) == 1))
    sites = [
        Site(_leg(site.levels, run.mpo.modulus), sort_charge=False)
        for site in run.mpo.sites(len(state))
    ]
    each = int(min(_SWEEPS_PER_CHECK if is_ring else 1, sweeps))
    options = {
        "trunc_params": {"chi_max": goal.chi, "svd_min": goal.svd_min, "degeneracy_tol": MULTIPLET},
        "mixer": True,
        "mixer_params": {"disable_after": _MIXER_SWEEPS * each},
        "combine": True,
        "max_E_err": goal.svd_min**2 * goal.unit,
        "max_S_err": goal.svd_min * goal.unit,
        "max_trunc_err": 1.0,
        "N_sweeps_check": each,
        "max_sweeps": int(sweeps) - each,
    }
    psi, model = _state(state, sites), SimpleNamespace(H_MPO=_operator(run.mpo, sites, is_ring))
    start = {"init_env_data": {"force_init_method": "TM"}} if is_ring else None  # fits any MPO
    lower = [_state(level, sites) for level in run.avoided]
    engine = TwoSiteDMRGEngine(psi, model, options, orthogonal_to=lower, resume_data=start)
    engine.run()
    psi.canonical_form()
    for energy, chi in zip(engine.sweep_stats["E"], engine.sweep_stats["max_chi"], strict=True):
        run.count_sweep("TeNPy", chi, energy / (1 if is_ring else len(sites)))
        run.sweeps += each - 1
    run.state = _returned(psi, run.mpo, is_ring)  # type: ignore[assignment]
    run.discarded = float(engine.sweep_stats["max_trunc_err"][-1])
    run.saturated = (
        2 * max(psi.chi) > goal.chi
        and min(psi.get_SL(int(np.argmax(psi.chi)) + (not is_ring))) > _CUT_BY_CHI * goal.svd_min
    )
    run.chi, run.stalled, run.guess = goal.chi, False, None
    run.residual = sqrt(abs(engine.sweep_stats["Delta_E"][-1]) / (1 if is_ring else len(sites)))
    if run.saturated:
        return Outcome.CHI
    return Outcome.SETTLED if engine.is_converged() else Outcome.OUT_OF_SWEEPS


def _leg(charges: Charges, modulus: int) -> Any:
    """All that is conserved is packed into one number."""
    info = npc.ChargeInfo([modulus or 1])
    return npc.LegCharge.from_qflat(info, info.make_valid(np.reshape(charges, (-1, 1)))).bunch()[1]


def _bond(bond: Bond) -> Any:
    return _leg(tuple(np.repeat(bond.charges, bond.sizes)), bond.modulus)


def _state(state: UniformMPS | OpenMPS, sites: list[Any]) -> Any:
    arrays = [
        npc.Array.from_ndarray(
            b.dense(),
            [_bond(b.left), site.leg, _bond(b.right).conj()],
            qtotal=[0],
            labels=["vL", "p", "vR"],
        )
        for b, site in zip(state.right, sites, strict=True)
    ]
    if isinstance(state, UniformMPS):
        schmidt = [abs(bond.dense()[:, 0].diagonal()) for bond in state.bonds + state.bonds[:1]]
        psi = MPS(sites, arrays, schmidt, "infinite", unit_cell_width=len(sites))
    else:
        unknown = [np.ones(b.left.dim) for b in state.right] + [np.ones(1)]
        psi = MPS(sites, arrays, unknown, "finite", None, unit_cell_width=len(sites))
    psi.canonical_form()
    return psi


def _operator(mpo: BlockMPO, sites: list[Any], is_ring: bool) -> Any:
    arrays = []
    for own, site in zip(mpo.sites(len(sites)), sites, strict=True):
        tensor = own.tensor * (abs(own.tensor) > ROUNDING)
        legs = [
            _leg(own.left, mpo.modulus).conj(),
            _leg(own.right, mpo.modulus),
            site.leg,
            site.leg.conj(),
        ]
        arrays.append(
            npc.Array.from_ndarray(tensor, legs, qtotal=[0], labels=["wL", "wR", "p", "p*"])
        )
    last, boundary = len(mpo.tensors[0]) - 1, "infinite" if is_ring else "finite"
    return MPO(sites, arrays, boundary, IdL=0, IdR=last, mps_unit_cell_width=len(sites))


def _returned(psi: Any, mpo: BlockMPO, is_ring: bool) -> UniformMPS | OpenMPS:
    arrays = [psi.get_B(k, "B").transpose(["vL", "p", "vR"]) for k in range(psi.L)]
    legs = [array.legs[0] for array in arrays] + [arrays[-1].legs[2].conj()]
    shifts = np.cumsum([0, *(array.qtotal[0] for array in arrays)])
    charges = [
        reduced(leg.to_qflat()[:, 0] * leg.qconj + shift, mpo.modulus)
        for leg, shift in zip(legs, shifts, strict=True)
    ]
    schmidt = [psi.get_SL(k) for k in range(psi.L)]
    return assembled([array.to_ndarray() for array in arrays], schmidt, charges, mpo, is_ring)
