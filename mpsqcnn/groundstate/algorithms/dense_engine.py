"""TeNPy's two-site DMRG engine, with its local update done on plain arrays.

TeNPy keeps the state and the environments, runs the sweeps and does the mixing. Without conserved
charges each of its tensors is one dense block, and at small χ most of an update's time goes into
bookkeeping for blocks that are not there. The methods here act on that one block.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from tenpy.linalg import np_conserved as npc
from tenpy.networks.mpo import MPO
from tenpy.networks.mps import MPS as TenpyMPS
from tenpy.networks.site import Site

from mpsqcnn._support.arrays import Array, thin_svd
from mpsqcnn.groundstate.algorithms.engine import MULTIPLET, Engine
from mpsqcnn.groundstate.algorithms.lanczos import TwoSiteProblem, lowest_eigenpair, pair_matrix
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.operators.sites import MAX_CELL
from mpsqcnn.states.environments import Environments, boundary, grow, mirrored_site
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, joined
from mpsqcnn.states.superpositions import Projection

_TENSOR, _LEFT, _RIGHT = ("vL", "p", "vR"), ("vR*", "wR", "vR"), ("vL*", "wL", "vL")


class DenseEngine(Engine):
    """DMRG from `start`, which also gives an infinite chain its first environments."""

    def __init__(
        self,
        mpo: ScaledMPO,
        start: MPS,
        chi_max: int,
        svd_min: float,
        extra_sites: float = 0,
        orthogonal_to: Sequence[MPS] = (),
    ) -> None:
        count, infinite = len(start.tensors), isinstance(start, InfiniteMPS)
        self._mpo = mpo.sites(0, count)
        # Where each site of an open chain has its own tensor, they are too many to keep.
        self._pair = lru_cache(MAX_CELL)(lambda site: pair_matrix(*mpo.sites(site, site + 2)))
        self._period = mpo.cell
        if infinite:
            left, right = (
                Environments(start, mpo, from_right).environments(extra_sites)[0][0]
                for from_right in (False, True)
            )
        else:
            left = right = boundary(1, len(self._mpo[0]))
        psi = _tenpy_state(start)
        labels = "wL", "wR", "p", "p*"
        operator = MPO(
            psi.sites, [_wrapped(tensor, labels) for tensor in self._mpo], psi.bc,
            IdL=0, IdR=len(self._mpo[0]) - 1, mps_unit_cell_width=count,
        )  # fmt: skip
        environments = {
            "init_LP": _wrapped(left, _LEFT),
            "init_RP": _wrapped(right[:, ::-1], _RIGHT),
        }
        avoided = [_tenpy_state(state) for state in orthogonal_to]
        super().__init__(psi, operator, environments, chi_max, svd_min, avoided)
        if not infinite:
            for site in range(count - 1, 1, -1):
                right = self._store_right(site, right, start.tensors[site])
        self._avoided = [state.tensors for state in orthogonal_to]
        self._projections = [Projection(fixed, start.tensors) for fixed in self._avoided]

    def tensors(self) -> list[Array]:
        """The current state, nearly right-canonical."""
        return [_block(self.psi.get_B(site, "B"), _TENSOR) for site in range(self.psi.L)]

    def mix(self, sweeps: int, limit: int) -> None:
        super().mix(sweeps, limit)
        self._projections = [Projection(fixed, self.tensors()) for fixed in self._avoided]

    def prepare_update_local(self) -> Any:
        if self.mixer is not None:
            return super().prepare_update_local()
        self._left = _block(self.env.get_LP(self.i0), _LEFT)
        self._right = _block(self.env.get_RP(self.i0 + 1), _RIGHT)[:, ::-1]
        return _centre(self.psi, self.i0)

    def update_local(self, theta: Any, optimize: bool = True) -> dict[str, Any]:
        if self.mixer is not None:
            return super().update_local(theta, optimize)
        chi, _, chi_right = theta.shape
        problem = TwoSiteProblem(self._left, self._pair(self.i0 % self._period), self._right)
        avoided = [projection.vector(self.i0) for projection in self._projections]
        self.energy, vector = lowest_eigenpair(problem, theta, self.svd_min / 30, avoided)
        self.length = self.env.get_LP_age(self.i0) + 2 + self.env.get_RP_age(self.i0 + 1)
        dim = self._mpo[self.i0 % self.psi.L].shape[2]
        u, values, vh = self._truncated(vector.reshape(chi * dim, -1))
        a, b = u.reshape(chi, dim, -1), vh.reshape(len(vh), -1, chi_right)
        self.psi.set_B(self.i0, _wrapped(a, _TENSOR), "A")
        self.psi.set_B(self.i0 + 1, _wrapped(b, _TENSOR), "B")
        self.psi.set_SR(self.i0, values)
        return {"a": a, "b": b}

    def update_env(self, **update: Any) -> None:
        if self.mixer is not None:
            return super().update_env(**update)
        first, second = self.i0, self.i0 + 1
        for environment in self._all_envs:
            environment.del_LP(second)
            environment.del_RP(first)
        to_left, to_right = self.update_LP_RP
        if to_left:
            left = grow(self._left, update["a"], self._mpo[first % self.psi.L])
            self.env.set_LP(second, _wrapped(left, _LEFT), self.env.get_LP_age(first) + 1)
            for projection in self._projections:
                projection.pass_rightwards(first, update["a"])
        if to_right:
            self._store_right(second, self._right, update["b"])
            for projection in self._projections:
                projection.pass_leftwards(second, update["b"])
        return None

    def post_update_local(self, **update: Any) -> None:
        self.trunc_err_list.append(self.discarded)

    def _cache_optimize(self) -> None:
        """Nothing is cached on disk."""

    def _store_right(self, site: int, right: Array, tensor: Array) -> Array:
        """Extend the right environment of `site` over it, and hand that to TeNPy."""
        right = grow(right, tensor.T, mirrored_site(self._mpo[site % self.psi.L]))
        self.env.set_RP(site - 1, _wrapped(right[:, ::-1], _RIGHT), self.env.get_RP_age(site) + 1)
        return right

    def _truncated(self, matrix: Array) -> tuple[Array, Array, Array]:
        u, values, vh = thin_svd(matrix)
        wanted = int(np.count_nonzero(values > self.svd_min))
        keep = min(wanted, self.chi_max)
        whole = (
            keep
            if keep == len(values)
            else np.count_nonzero(values > (1 + MULTIPLET) * values[keep])
        )
        keep = int(whole) if 2 * whole > keep else keep
        self.saturated |= wanted > self.chi_max
        self.discarded = max(self.discarded, float(values[keep:] @ values[keep:]))
        kept = values[:keep]
        return u[:, :keep], kept / np.sqrt(kept @ kept), vh[:keep]


def _centre(psi: Any, site: int) -> Array:
    """The two-site wave function, from whichever forms TeNPy holds its two tensors in."""
    first, second = (_block(psi.get_B(k, None), _TENSOR) for k in (site, site + 1))
    (left, inner), (other_inner, right) = psi.form[site % psi.L], psi.form[(site + 1) % psi.L]
    if left != 1:
        first = psi.get_SL(site)[:, None, None] ** (1 - left) * first
    if inner + other_inner != 1:
        first = first * psi.get_SR(site) ** (1 - inner - other_inner)
    if right != 1:
        second = second * psi.get_SR(site + 1) ** (1 - right)
    return joined([first, second])


def _tenpy_state(state: MPS) -> Any:
    count = len(state.tensors)
    return TenpyMPS(
        [_site(site.dim) for site in state.sites],
        [_wrapped(tensor, _TENSOR) for tensor in state.tensors],
        [state.schmidt_values(bond % count) for bond in range(count + 1)],
        "infinite" if isinstance(state, InfiniteMPS) else "finite",
        unit_cell_width=count,
    )


@cache
def _site(dim: int) -> Any:
    return Site(npc.LegCharge.from_trivial(dim))


@lru_cache(maxsize=4096)
def _template(shape: tuple[int, ...], labels: tuple[str, ...]) -> Any:
    return npc.Array.from_ndarray_trivial(np.broadcast_to(0j, shape), labels=labels)


def _wrapped(block: Array, labels: tuple[str, ...]) -> Any:
    array = _template(block.shape, labels).copy(deep=False)
    array._data = [np.ascontiguousarray(block)]
    return array


def _block(array: Any, labels: tuple[str, ...]) -> Array:
    return array.itranspose(labels)._data[0]
