"""Bases of a state's bonds in which each vector has a definite charge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import schur

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.states.transfer import leading_eigenpairs, leftward_map

_U1_STEPS = 257  # U(1) is probed as this cyclic group: more charges than any one bond holds
_MIXED = 1e-6  # the weight of the wrong charges on a site, above which a state has no charge


class Charged(NamedTuple):
    """Right-canonical tensors in which bonds[k] + the site's charge = bonds[k + 1] + totals[k]."""

    tensors: list[Array]
    schmidt: list[Array]
    bonds: list[Array]
    totals: list[Array]


def charge_basis(
    tensors: Sequence[Array],
    schmidt: Sequence[Array],
    is_ring: bool,
    charges: Sequence[Array],
    moduli: Sequence[int],
    lost: float = _MIXED,
) -> Charged | None:
    """A canonical state in such bases, or None if it does not have the symmetry.

    `charges[k]` is (levels, charges) for site k. A modulus of 1 stands for U(1), as in TeNPy.
    """
    steps = np.array([_U1_STEPS if modulus == 1 else modulus for modulus in moduli])
    actions = [
        _bond_actions(
            tensors, schmidt[0], is_ring, [np.exp(2j * np.pi * q[:, n] / step) for q in charges]
        )
        for n, step in enumerate(steps)
    ]
    bases, bonds = [], []
    for bond, unitaries in enumerate(zip(*actions, strict=True)):
        weights = np.diag(schmidt[bond % len(schmidt)] ** 2)
        generic = sum(np.sqrt(n + 2) * unitary for n, unitary in enumerate(unitaries))
        basis = schur(generic, output="complex")[1]
        phases = np.array([(dagger(basis) @ u @ basis).diagonal() for u in unitaries]).T
        heaviest = (dagger(basis) @ weights @ basis).diagonal().real.argmax()
        found = -np.round(np.angle(phases * phases[heaviest].conj()) * steps / (2 * np.pi)).astype(
            int
        )
        found = _reduced(found, moduli)
        for charge in np.unique(found, axis=0):
            same = (found == charge).all(axis=1)
            basis[:, same] = (
                basis[:, same]
                @ np.linalg.eigh(dagger(basis[:, same]) @ weights @ basis[:, same])[1]
            )
        order = np.lexsort(found.T)
        bases.append(basis[:, order])
        bonds.append(found[order])
    if is_ring:
        bases[-1], bonds[-1] = bases[0], bonds[0]

    result = Charged([], [], bonds, [])
    for k, tensor in enumerate(tensors):
        tensor = np.tensordot(dagger(bases[k]), tensor @ bases[k + 1], 1)
        values = np.linalg.norm(schmidt[k][:, None] * bases[k], axis=0)
        weight = abs(values[:, None, None] * tensor) ** 2
        gained = _reduced(bonds[k][:, None, None] + charges[k][:, None] - bonds[k + 1], moduli)
        total = gained[np.unravel_index(weight.argmax(), weight.shape)]
        allowed = (gained == total).all(axis=-1)
        if weight[~allowed].sum() > lost:
            return None
        result.tensors.append(tensor * allowed)
        result.schmidt.append(values)
        result.totals.append(total)
    return result


def _bond_actions(
    tensors: Sequence[Array], first: Array, is_ring: bool, phases: Sequence[Array]
) -> list[Array]:
    """What multiplying each level by its phase does to the states on the right of each bond."""
    images = [p[:, None] * tensor for p, tensor in zip(phases, tensors, strict=True)]
    action = np.ones((1, 1), complex)
    if is_ring:
        chi = len(tensors[0])
        action = leading_eigenpairs(leftward_map(images, tensors), (chi, chi))[1][0]
        action = action / np.linalg.norm(first[:, None] * action)
    actions = [action]
    for image, tensor in zip(images[::-1], tensors[::-1], strict=True):
        actions.append(leftward_map([image], [tensor])(actions[-1]))
    return actions[::-1]


def _reduced(charges: Array, moduli: Sequence[int]) -> Array:
    return np.where(np.equal(moduli, 1), charges, charges % moduli)
