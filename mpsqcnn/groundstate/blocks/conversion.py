"""Between the package's dense states, in the user's basis, and those that algorithms work on."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, overload

import numpy as np

from mpsqcnn._support.arrays import Array, dagger, takagi_basis
from mpsqcnn.groundstate.blocks.environments import EXACT, transfer_map
from mpsqcnn.groundstate.blocks.krylov import solution
from mpsqcnn.groundstate.blocks.layout import NEUTRAL, Bond, packed, reduced
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.blocks.states import OpenMPS, UniformMPS
from mpsqcnn.groundstate.blocks.tensor import Tensor
from mpsqcnn.states.canonical import Branch, restricted, schmidt_gauge
from mpsqcnn.states.charges import Charged, charge_basis
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS
from mpsqcnn.states.transfer import leading_eigenpairs, leftward_map

_LOST = 1e-3  # the weight that a start may lose, by dropping wrong charges or its imaginary part
_NO_WEIGHT = 1e-16  # a Schmidt weight that rounding cannot tell from zero
_ROUNDS = 3  # of GMRES, for the Schmidt values


@overload
def embedded(state: InfiniteMPS, mpo: BlockMPO) -> UniformMPS | None: ...
@overload
def embedded(state: FiniteMPS, mpo: BlockMPO) -> OpenMPS | None: ...
def embedded(state: MPS, mpo: BlockMPO) -> UniformMPS | OpenMPS | None:
    """None if the state lacks the MPO's charges and density, or is complex where that is real."""
    is_ring, count = isinstance(state, InfiniteMPS), len(state.tensors)
    tensors, schmidt = mpo.from_plain(state.tensors), list(map(state.schmidt_values, range(count)))
    charges = [np.zeros(len(values), int) for values in [*schmidt, schmidt[0]]]
    if mpo.charge_count:
        if not (charged := in_charge_basis(state, mpo)):
            return None
        total, sites = mpo.density or ((0,) * mpo.charge_count, 1)
        steps = [np.zeros_like(total), *(sites * np.array(charged.totals) - total)]
        offsets = np.cumsum(steps, axis=0)
        if is_ring and reduced(offsets[-1], mpo.modulus).any():
            return None
        tensors, schmidt = charged.tensors, charged.schmidt
        charges = [
            reduced(packed(sites * q + shift), mpo.modulus)
            for q, shift in zip(charged.bonds, offsets, strict=True)
        ]
    if mpo.is_real:
        if not (real := _real_gauge(tensors, schmidt, charges, is_ring)):
            return None
        tensors, schmidt = real
    return assembled(tensors, schmidt, charges, mpo, is_ring)


def in_charge_basis(state: MPS, mpo: BlockMPO) -> Charged | None:
    count, moduli = len(state.tensors), [mpo.order or 1] * mpo.charge_count
    schmidt, is_ring = list(map(state.schmidt_values, range(count))), isinstance(state, InfiniteMPS)
    return charge_basis(
        mpo.from_plain(state.tensors), schmidt, is_ring, mpo.charges(count), moduli, _LOST
    )


def assembled(
    tensors: Sequence[Array],
    schmidt: Sequence[Array],
    charges: Sequence[Array],
    mpo: BlockMPO,
    is_ring: bool,
) -> UniformMPS | OpenMPS:
    """From right-canonical tensors in the MPO's basis, and the packed charges on each bond."""
    orders = [np.argsort(bond, kind="stable") for bond in charges]
    bonds = [Bond.of(Counter(bond.tolist()), mpo.modulus) for bond in charges]
    dtype, right, matrices = mpo.tensors[0].dtype, [], []
    for k, site in enumerate(mpo.sites(len(tensors))):
        tensor = tensors[k][orders[k]][:, :, orders[k + 1]].astype(dtype)
        right.append(Tensor.from_dense(tensor, bonds[k], site.levels, bonds[k + 1]))
        if is_ring:
            matrix = np.diag(schmidt[k][orders[k]]).astype(dtype)[:, None]
            matrices.append(Tensor.from_dense(matrix, bonds[k], NEUTRAL, bonds[k]))
    if not is_ring:
        return OpenMPS(right)
    return UniformMPS([bond @ b for bond, b in zip(matrices, right, strict=True)], matrices)


def product_state(vectors: Sequence[Array], mpo: BlockMPO, is_ring: bool) -> Any:
    """Each vector is in the MPO's basis, and has one charge."""
    sites = zip(vectors, mpo.sites(len(vectors)), strict=True)
    charges = np.cumsum([0, *(site.levels[abs(vector).argmax()] for vector, site in sites)])
    tensors = [vector[None, :, None] / np.linalg.norm(vector) for vector in vectors]
    return assembled(tensors, [np.ones(1)] * len(vectors), list(charges[:, None]), mpo, is_ring)


@overload
def dense_state(state: UniformMPS, mpo: BlockMPO) -> InfiniteMPS: ...
@overload
def dense_state(state: OpenMPS, mpo: BlockMPO) -> FiniteMPS: ...
def dense_state(state: UniformMPS | OpenMPS, mpo: BlockMPO) -> MPS:
    """In canonical form, whatever the tensors describe."""
    tensors = [tensor.dense() for tensor in state.right]
    if isinstance(state, UniformMPS):
        return InfiniteMPS(mpo.to_plain(tensors), 0, mpo.plain.pattern)
    tensors, schmidt = schmidt_gauge(tensors, np.ones(1))
    return FiniteMPS.from_canonical(Branch(mpo.to_plain(tensors), schmidt))


def approximate_state(state: UniformMPS, mpo: BlockMPO) -> InfiniteMPS:
    """With the singular values of each C as Schmidt values, which they are at convergence."""
    diagonal = state.truncated(state.chi, 0)
    tensors = mpo.to_plain([tensor.dense() for tensor in diagonal.right])
    schmidt = [abs(bond.dense()[:, 0].diagonal()) for bond in diagonal.bonds]
    return InfiniteMPS.from_branches([Branch(tensors, schmidt)], 0, mpo.plain.pattern)


def injective_state(state: UniformMPS, mpo: BlockMPO) -> InfiniteMPS:
    """The same for a state that is known to be no cat, which takes one linear solve."""
    guess = state.bonds[0].project(state.bonds[0])
    transfer, (diagonal,) = transfer_map(state.right, guess.layout), guess.layout.diagonals

    def equation(data: Array) -> Array:
        return data - transfer(data) + data[diagonal].sum() * guess.data

    error = solution(equation, transfer(guess.data) - guess.data, EXACT / 100, _ROUNDS)
    weights, basis = np.linalg.eigh(guess.with_data(guess.data + error).dense()[:, 0])
    tensors = restricted(mpo.to_plain([tensor.dense() for tensor in state.right]), basis[:, ::-1])
    branch: Branch = schmidt_gauge(tensors, np.sqrt(np.maximum(weights[::-1], _NO_WEIGHT)))
    return InfiniteMPS.from_branches([branch], 0, mpo.plain.pattern)


def _real_gauge(
    tensors: Sequence[Array], schmidt: Sequence[Array], charges: Sequence[Array], is_ring: bool
) -> Branch | None:
    """Real tensors of the same state, or None if conjugation changes it or squares to −1.

    Conjugation acts on each bond as a symmetric unitary U, and in the basis √U it does nothing.
    """
    conjugates, actions = [tensor.conj() for tensor in tensors], [np.ones((1, 1), complex)]
    if is_ring:
        shape = (len(tensors[0]),) * 2
        (value,), (matrix,) = leading_eigenpairs(leftward_map(tensors, conjugates), shape)
        tensors = [tensors[0] * np.exp(-0.5j * np.angle(value)), *tensors[1:]]
        conjugates[0], actions = tensors[0].conj(), [matrix]
    for tensor, conjugate in zip(tensors[::-1], conjugates[::-1], strict=True):
        actions.insert(0, leftward_map([tensor], [conjugate])(actions[0]))
    roots = []
    for action, values, bond in zip(actions, [*schmidt, schmidt[0]], charges, strict=True):
        roots.append(takagi_basis(values[:, None] * (action + action.T) * values, bond))
    if is_ring:
        roots[-1] = roots[0]
    turned = [
        np.tensordot(dagger(left), tensor @ right, 1)
        for tensor, (left, right) in zip(tensors, pairwise(roots), strict=True)
    ]
    schmidt = [
        np.linalg.norm(s[:, None] * root, axis=0) for s, root in zip(schmidt, roots, strict=False)
    ]
    pairs = zip(schmidt, turned, strict=True)
    lost = max(np.linalg.norm(values[:, None, None] * tensor.imag) ** 2 for values, tensor in pairs)
    return Branch([tensor.real for tensor in turned], list(schmidt)) if lost < _LOST else None
