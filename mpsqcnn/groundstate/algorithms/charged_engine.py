"""TeNPy's iDMRG on tensors with conserved charges, which keeps a state in its sector."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import eigh
from tenpy.linalg import np_conserved as npc
from tenpy.networks.mpo import MPO
from tenpy.networks.site import Site

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.groundstate.algorithms.engine import MULTIPLET, Engine
from mpsqcnn.groundstate.tenpy_objects import charged_mps
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.canonical import Branch
from mpsqcnn.states.charges import Charged
from mpsqcnn.states.environments import Environments
from mpsqcnn.states.infinite import InfiniteMPS

_LABELS = "wL", "wR", "p", "p*"
_FIRST_MIXING = 3  # sweeps; with charges, a product state hides most terms from a two-site update
_LANCZOS_STEPS = 12
_TAIL_MEMORY = 128  # sites after which the channels of a tail can be told apart


class ChargedEngine(Engine):
    """`charges[k]` holds the whole-number charges of each level of site k of the start's cell."""

    def __init__(
        self,
        mpo: ScaledMPO,
        start: Charged,
        charges: Sequence[Array],
        chi_max: int,
        svd_min: float,
        extra_sites: float,
    ) -> None:
        info = npc.ChargeInfo([1] * charges[0].shape[1])
        sites = [Site(npc.LegCharge.from_qflat(info, q), sort_charge=False) for q in charges]
        tensors, channels = _charged_channels(mpo, charges[: mpo.cell])
        legs = [npc.LegCharge.from_qflat(info, q).bunch()[1] for q in channels]
        arrays, zero = [], info.make_valid()
        for k, site in enumerate(sites):
            sides = legs[k % mpo.cell], legs[(k + 1) % mpo.cell].conj(), site.leg, site.leg.conj()
            arrays.append(
                npc.Array.from_ndarray(tensors[k % mpo.cell], sides, qtotal=zero, labels=_LABELS)
            )
        last = len(tensors[0]) - 1
        operator = MPO(sites, arrays, "infinite", IdL=0, IdR=last, mps_unit_cell_width=len(sites))
        psi = charged_mps(start, sites, "infinite")
        gauged = mpo._replace(tensors=tuple(tensors))
        ends = {
            "init_LP": (psi.get_B(0).get_leg("vL"), legs[0].conj(), ("vR*", "wR", "vR")),
            "init_RP": (psi.get_B(-1).get_leg("vR"), legs[0], ("vL*", "wL", "vL")),
        }
        environments = {}
        for from_right, (name, (bond, channel, labels)) in enumerate(ends.items()):
            environments[name] = npc.Array.from_ndarray(
                _environment(start, gauged, bool(from_right), extra_sites),
                [bond, channel, bond.conj()],
                qtotal=zero,
                labels=labels,
                raise_wrong_sector=False,  # rounding error, which is dropped
                warn_wrong_sector=False,
            )
        super().__init__(psi, operator, environments, chi_max, svd_min)
        if max(psi.chi) == 1:
            self.mix(_FIRST_MIXING, chi_max)
            self.sweeps = self.mixings = 0

    def tensors(self) -> list[Array]:
        held = (self.psi.get_B(site, "B") for site in range(self.psi.L))
        return [tensor.transpose(["vL", "p", "vR"]).to_ndarray() for tensor in held]

    def sweep(self, optimize: bool = True, meas_E_trunc: bool = False) -> float:
        if self.mixer is None:
            limits = {"chi_max": self.chi_max, "svd_min": self.svd_min, "degeneracy_tol": MULTIPLET}
            self.trunc_params.update(limits)
            self.lanczos_params.update({"N_max": _LANCZOS_STEPS, "P_tol": self.svd_min**2 / 100})
        return super().sweep(optimize, meas_E_trunc)

    def post_update_local(self, **update: Any) -> None:
        super().post_update_local(**update)
        self.energy, self.length = float(update["E0"]), update["age"]
        self.discarded = max(self.discarded, float(update["err"].eps))
        if self.mixer is None:
            kept = self.psi.get_SR(self.i0)
            self.saturated |= 2 * len(kept) > self.chi_max and kept.min() > 1.5 * self.svd_min


def _environment(start: Charged, mpo: ScaledMPO, from_right: bool, extra_sites: float) -> Array:
    """That of the start, in the order of its charges rather than of its Schmidt values."""
    state = InfiniteMPS.from_branches([Branch(start.tensors, start.schmidt)])
    environment = Environments(state, mpo, from_right).environments(extra_sites)[0][0]
    back = np.argsort(np.argsort(-start.schmidt[0], kind="stable"))
    return environment[back][:, :: -1 if from_right else 1][:, :, back]


def _charged_channels(mpo: ScaledMPO, charges: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """The MPO in a gauge where each channel has a definite charge, and the charges on each bond.

    The commutator with a charge maps the channels' left parts onto each other. Its matrix comes
    from their overlaps, and its eigenvectors are the new channels.
    """
    size, count, cell = len(mpo.tensors[0]) - 1, charges[0].shape[1], mpo.cell
    moves = [np.moveaxis(q[:, None] - q, -1, 0) for q in charges]
    # The Gram matrix of the left parts, and the same with each commutator between them
    overlaps = [np.zeros((1 + count, size, size), complex) for _ in range(cell)]
    for step in range(cell + mpo.reach + _TAIL_MEMORY * mpo.has_tails):
        before, tensor = overlaps[step % cell], mpo.tensors[step % cell][:-1, :-1]
        before[0, 0, 0] = 1
        kets = np.tensordot(before, tensor, 1)
        kets[1:] += moves[step % cell][:, None, None] * kets[0]
        after = np.tensordot(kets, tensor.conj(), ((1, 3, 4), (0, 2, 3))).swapaxes(1, 2)
        overlaps[(step + 1) % cell] = (
            np.pad(after[:, 1:, 1:], ((0, 0), (1, 0), (1, 0))) / tensor.shape[2]
        )

    gauges, channels = [], []
    for bond, parts in enumerate(mpo.parts):
        # Each exponential keeps to itself, since the left parts of two can be nearly parallel.
        gram, *commutators = overlaps[bond][:, 1:, 1:] * (parts[:, None] == parts)
        gram += np.diag(1e-13 * gram.diagonal() + (gram.diagonal() == 0))  # some only pad the bond
        generic = sum(np.pi**n * commutator for n, commutator in enumerate(commutators))
        vectors = eigh(generic, gram)[1] if size > 1 else gram
        found = np.array([(dagger(vectors) @ c @ vectors).diagonal().real for c in commutators]).T
        gauges.append(np.eye(size + 1, dtype=complex))
        gauges[-1][1:-1, 1:-1] = vectors / np.linalg.norm(vectors, axis=0)
        channels.append(np.pad(found.round().astype(int), ((1, 1), (0, 0))))
    tensors = []
    for k, tensor in enumerate(mpo.tensors):
        right = (k + 1) % cell
        tensor = np.einsum(
            "ab,bcst,cd->adst", np.linalg.inv(gauges[k]), tensor, gauges[right], optimize=True
        )
        gained = (channels[right] - channels[k][:, None])[:, :, None, None]
        tensors.append(tensor * (gained == np.moveaxis(moves[k], 0, -1)).all(axis=-1))
    return tensors, channels
