"""A TeNPy model as a Hamiltonian."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.settings import MAX_OPEN_CHAIN
from mpsqcnn.groundstate.tenpy_sites import imported
from mpsqcnn.operators.clusters import TOLERANCE, clusters_of, constant_of, norm
from mpsqcnn.operators.compression import compressed
from mpsqcnn.operators.hamiltonian import USUAL_FIT, Hamiltonian
from mpsqcnn.operators.mpo import MPO, blank_tensor, require_channels, total
from mpsqcnn.operators.sites import (
    MAX_CELL,
    MAX_DIM,
    Site,
    as_sites,
    cyclic_pattern,
    shortest_pattern,
)
from mpsqcnn.operators.spins import basis_weights, hermitian_basis
from mpsqcnn.states.mps import MPS

_LONGEST_TERM = 64  # sites, beyond which a term is treated as a tail
_TENPYS_FILLING = 0.5  # the default of the option, which therefore says nothing
_SAME_FILLING = 0.01  # on an infinite chain, where a gapless state's filling is rough


class TenpyHamiltonian(Hamiltonian):
    """It has the model's MPO and sites, and no terms."""

    def __init__(self, model: Any) -> None:
        theirs = model.H_MPO
        if theirs.bc == "segment":
            raise InputError(
                "a TeNPy model on a segment cannot be solved: make it finite or infinite"
            )
        known = {key: imported(site) for key, site in {id(s): s for s in theirs.sites}.items()}
        sites = as_sites([member for site in theirs.sites for member in known[id(site)][0]])
        if len(sites) > (most := MAX_OPEN_CHAIN if theirs.finite else MAX_CELL):
            what = "an open chain" if theirs.finite else "the unit cell"
            raise InputError(f"{what} may have {most} sites, not {len(sites)}")
        self.sites = shortest_pattern(sites) if theirs.finite else cyclic_pattern(sites)
        self.cell, self.dim, self.terms = len(sites), max(site.dim for site in sites), ()
        self._tails = []
        if self.dim > MAX_DIM:
            raise InputError(f"a site may have {MAX_DIM} levels, not {self.dim}")
        require_channels(max(theirs.chi), self.dim, slack=2)
        self.spin, self.length = (self.dim - 1) / 2, len(sites) if theirs.finite else None

        weights = []
        for site, tensor in zip(theirs.sites, _regular_tensors(theirs), strict=True):
            members, levels = known[id(site)]
            weights += _on_members(tensor[:, :, levels][:, :, :, levels], members)
        span = _span(weights)
        mpo = MPO(tuple(weights), self.sites, span or 2, not span, theirs.finite)
        if theirs.explicit_plus_hc:
            mpo = total([mpo, replace(mpo, weights=tuple(w.conj() for w in mpo.weights))])
        if span or theirs.finite:
            excess, mpo = compressed(mpo.times(-1j).real_part()), compressed(mpo.real_part())
        else:  # compression would have to follow each exponential to its end
            excess = mpo.times(-1j)
        size = norm(clusters_of(mpo)) + abs(constant_of(mpo))
        if norm(clusters_of(excess)) + abs(constant_of(excess).real) > TOLERANCE * size:
            raise InputError("the TeNPy model is not Hermitian")
        self.leading_terms, self.range = mpo.checked(), mpo.span

        counted = [site for site in theirs.sites if "N" in site.leg.chinfo.names]
        self._usual_filling = next((s.filling for s in counted if hasattr(s, "filling")), None)
        options = model.options.as_dict() if hasattr(model, "options") else {}
        filling = options.get("filling", _TENPYS_FILLING)
        self._filling = filling if counted and filling != _TENPYS_FILLING else None

    def as_mpo(self, length: int | None = None, fit_tolerance: float = USUAL_FIT) -> MPO:
        return self.leading_terms

    def fingerprint(self, length: int | None) -> list[Any]:
        mpo = self.leading_terms
        return [
            list(mpo.weights),
            [site.to_record() for site in self.sites],
            self.length,
            self._filling,
        ]

    def completed(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """The solver's options, with the length and the filling that the model sets."""
        length, filling = options.get("length"), options.get("filling")
        if self.length and length not in (None, self.length):
            raise InputError(f"the TeNPy model has {self.length} sites, but length is {length}")
        return {
            **options,
            "length": self.length or length,
            "filling": self._filling if filling is None else filling,
        }

    def require_unambiguous(self, state: MPS) -> None:
        """In TeNPy the start sets the particle number, so the model alone may not say enough."""
        if self._usual_filling is None:
            return
        numbers = [
            np.trace(state.density_matrix(1, k) @ site.operators["N"]).real
            for k, site in enumerate(state.sites)
            if "N" in site.operators
        ]
        allowed = 0.51 / len(numbers) if self.length else _SAME_FILLING  # half a particle
        if abs(np.mean(numbers) - self._usual_filling) > allowed:
            raise InputError(
                "the TeNPy model conserves N, and its lowest state has filling "
                f"{np.mean(numbers):.4g}: say which sector you want, as in "
                f"filling={self._usual_filling:g}, or conserve nothing to get the lowest of all"
            )

    def __repr__(self) -> str:
        return f"<Hamiltonian of a TeNPy model on {self.cell} sites>"


def as_hamiltonian(given: object) -> Hamiltonian:
    if isinstance(given, Hamiltonian):
        return given
    if not hasattr(given, "H_MPO"):
        raise InputError(
            f"expected a Hamiltonian, or a TeNPy model with an H_MPO; got {type(given).__name__}"
        )
    return TenpyHamiltonian(given)


def _regular_tensors(mpo: Any) -> list[Array]:
    """(left, right, out, in), with the two identity channels first and last.

    `plus_identity` leaves factors on those channels, which belong to the terms.
    """
    tensors, factors = [], []
    for k, site in enumerate(mpo.sites):
        tensor = mpo.get_W(k).transpose(["wL", "wR", "p", "p*"]).to_ndarray().astype(complex)
        ends = (mpo.IdL[k], mpo.IdR[k]), (mpo.IdL[k + 1], mpo.IdR[k + 1])
        rows, columns = (_channels(n, *end) for n, end in zip(tensor.shape, ends, strict=False))
        tensor = np.pad(tensor, ((0, 1), (0, 1), (0, 0), (0, 0)))[np.ix_(rows, columns)]
        factors.append(
            [
                1 if None in pair else tensor[c, c, 0, 0]
                for c, pair in zip((0, -1), zip(*ends, strict=True), strict=True)
            ]
        )
        regular = not (tensor[1:, 0].any() or tensor[-1, :-1].any())
        for channel, factor in zip((0, -1), factors[-1], strict=True):
            block = tensor[channel, channel]
            regular &= not block.any() or np.allclose(block, factor * np.eye(site.dim))
            block[:] = np.eye(site.dim)
        if not regular or not (mpo.finite or np.allclose(factors[-1], 1)):
            raise InputError("the TeNPy model's MPO is not a sum of local terms")
        tensors.append(tensor)
    before, after = np.transpose(factors)
    for k, tensor in enumerate(tensors):
        tensor[0, 1:] *= before[:k].prod()
        tensor[:-1, -1] *= after[k + 1 :].prod()
    if mpo.finite:  # nothing crosses the ends
        tensors[0], tensors[-1] = tensors[0][[0, -1]], tensors[-1][:, [0, -1]]
    return tensors


def _channels(size: int, before: int | None, after: int | None) -> Array:
    """An identity channel that a finite MPO lacks points at the empty one, index `size`."""
    first, last = (size if channel is None else channel % size for channel in (before, after))
    return np.array([first, *(k for k in range(size) if k not in (first, last)), last])


def _on_members(tensor: Array, members: Sequence[Site]) -> list[Array]:
    """The weights on each member of a grouped site. Each hands its operator on in a channel."""
    if len(members) == 1:
        return [basis_weights(tensor).swapaxes(1, 2)]
    (rows, columns, size, _), dim = tensor.shape, members[0].dim
    split = tensor.reshape(rows, columns, dim, size // dim, dim, size // dim)
    rest = np.einsum("pts,abskti->apbki", hermitian_basis(dim), split) / dim
    passed = (rows - 1) * dim**2  # the first of these is the identity channel
    first = blank_tensor(rows - 2, dim, passed - 1)
    first[:-1, :, :-1] = np.eye(passed).reshape(rows - 1, dim**2, passed)
    rest = np.concatenate([rest[:-1].reshape(passed, *rest.shape[2:]), rest[-1, :1]])
    return [first, *_on_members(rest, members[1:])]


def _span(weights: Sequence[Array]) -> int | None:
    """The most sites that a term covers, or None if some go on."""
    live: list[Any] = [
        tensor[0, :, 1:-1].any(axis=0) for tensor in weights
    ]  # after each starting site
    links = [tensor[1:-1, :, 1:-1].any(axis=1) for tensor in weights]
    for span in range(1, _LONGEST_TERM + 1):
        if not any(map(np.any, live)):
            return span
        live = [row @ links[(k + span) % len(links)] for k, row in enumerate(live)]
    return None
