"""States and models from TeNPy, and states back to it."""

from typing import Any

import numpy as np
from tenpy.networks.mps import MPS as TenpyMPS
from tenpy.networks.site import SpinHalfSite, SpinSite

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_state


def from_tenpy(psi: Any, accuracy: float | None = None) -> InfiniteMPS | FiniteMPS:
    """A live TeNPy MPS, infinite or finite, with or without conserved charges.

    Spins are reordered so that index 0 has the largest Sz, whichever order TeNPy holds them in.
    `accuracy` is as for `InfiniteMPS`.
    """
    if not isinstance(psi, TenpyMPS) or psi.bc == "segment":
        raise InputError(f"expected a finite or infinite TeNPy MPS, got {type(psi).__name__}")
    tensors = []
    for k, site in enumerate(psi.sites):
        tensor = psi.get_B(k, "B" if all(psi.form) else None)
        if tensor.rank != 3:
            raise InputError("a purification has two physical legs, and cannot be imported")
        tensors.append(tensor.transpose(["vL", "p", "vR"]).to_ndarray()[:, _basis_order(site)])
    return FiniteMPS(tensors) if psi.finite else InfiniteMPS(tensors, accuracy)


def to_tenpy(state: MPS) -> Any:
    """A TeNPy MPS in canonical form, on spin sites that conserve nothing."""
    count, dim = len(checked_state(state).tensors), state.dim
    site = SpinHalfSite(conserve=None) if dim == 2 else SpinSite((dim - 1) / 2, conserve=None)
    order = np.argsort(_basis_order(site))
    return TenpyMPS.from_Bflat(
        [site] * count,
        [tensor[:, order].swapaxes(0, 1).copy() for tensor in state.tensors],
        [state.schmidt_values(bond % count) for bond in range(count + 1)],
        "infinite" if isinstance(state, InfiniteMPS) else "finite",
        permute=False,
        unit_cell_width=count,
    )


def dense_mpo(model: Any) -> list[Array]:
    """A TeNPy model's MPO as (left, right, out, in) tensors, identity channels first and last."""
    mpo = getattr(model, "H_MPO", None)
    if mpo is None or mpo.bc == "segment":
        raise InputError(
            "expected a Hamiltonian, or a finite or infinite TeNPy model with an H_MPO; "
            f"got {type(model).__name__}"
        )
    if len({site.dim for site in mpo.sites}) > 1:
        raise InputError("all sites of a TeNPy model must have the same dimension")
    tensors = []
    for k, site in enumerate(mpo.sites):
        tensor = mpo.get_W(k).transpose(["wL", "wR", "p", "p*"]).to_ndarray()
        ends = (mpo.IdL[k], mpo.IdR[k]), (mpo.IdL[k + 1], mpo.IdR[k + 1])
        rows, columns = (_channels(n, *end) for n, end in zip(tensor.shape, ends, strict=False))
        basis = _basis_order(site)
        tensor = np.pad(tensor, ((0, 1), (0, 1), (0, 0), (0, 0)))[
            np.ix_(rows, columns, basis, basis)
        ]
        tensor[0, 0] = tensor[-1, -1] = np.eye(site.dim)
        tensors.append(_plus_adjoint(tensor) if mpo.explicit_plus_hc else tensor)
    if not (mpo.explicit_plus_hc or mpo.is_hermitian()):
        raise InputError("the TeNPy model is not Hermitian")
    return tensors


def _basis_order(site: Any) -> Array:
    if "Sz" in site.opnames and "Ntot" not in site.opnames:
        return np.argsort(-site.get_op("Sz").to_ndarray().diagonal().real, kind="stable")
    return np.argsort(site.perm)


def _channels(size: int, before: int | None, after: int | None) -> Array:
    """An identity channel that a finite MPO lacks points at the empty one, index `size`."""
    first, last = (size if channel is None else channel % size for channel in (before, after))
    return np.array([first, *(k for k in range(size) if k not in (first, last)), last])


def _plus_adjoint(tensor: Array) -> Array:
    rows, columns = (2 * size - 2 for size in tensor.shape[:2])
    total = np.zeros((rows, columns, *tensor.shape[2:]), complex)
    total[np.ix_([*range(rows // 2), -1], [*range(columns // 2), -1])] += tensor
    total[np.ix_([0, *range(rows // 2, rows)], [0, *range(columns // 2, columns)])] += dagger(
        tensor
    )
    total[0, 0] = total[-1, -1] = tensor[0, 0]
    return total
