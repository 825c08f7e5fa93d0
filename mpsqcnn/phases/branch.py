"""One fixed choice among the ground states that a Hamiltonian's symmetries relate."""

from functools import cache
from itertools import groupby
from math import sqrt

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import minimize

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.groundstate.sectors import Sector
from mpsqcnn.operators.detection.group import Operation
from mpsqcnn.operators.sites import Site, along
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.phases.operations import Operations, composed, image
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS

_ROWS = 32  # of the largest density matrix that tells branches apart: five spins ½, or three of 1
_CHI = 64  # Schmidt values beyond it hardly move a density matrix, and make it dear
_EDGE = 8  # the first sites of an open chain, by which it is judged
_VIEW_ERROR = 30  # times √accuracy: the most that a state's errors move a density matrix
_ALIKE = 1e-2  # the most that is put down to them, however inaccurate the state
_OPEN_ALIKE = 1e-3  # the same on an open chain, which states no accuracy
_NEXT_SITE = 0.3  # the weight of a site against the one before, which so outweighs all the rest
# Weights on one site, each well above the next and all far above a state's errors
_DIAGONAL = {"Sz": 1.0, "N": 0.3, "Z": 0.1}
_TRANSVERSE = {"Sx": 3e-2, "Sy": 1e-2}
_GENERIC = 2e-3
_SAME_SECTOR = 1e-3  # in a charge per site, or in its commutator


def canonical_branch(state: MPS, converged: bool = True, sector: Sector | None = None) -> MPS:
    """The image of a ground state under H's group that is highest in a fixed order of states.

    Density matrices of one site decide first, with Sz or N on site 0 foremost. Longer ones decide
    between images that those leave alike. The state itself is returned if it is as high as any.
    Only operations that keep the `sector` count, and rotations only if the state has `converged`,
    since otherwise it is truncation that broke them.
    """
    assert state.parent
    group = Operations(state.parent, state.cell if isinstance(state, InfiniteMPS) else _EDGE)
    if sector:
        group.charges = _commuting_charges(group, sector)
    if isinstance(state, InfiniteMPS):
        alike = min(_VIEW_ERROR * sqrt(state.accuracy), _ALIKE)
    else:  # its `parent` may be that of the infinite chain, with translations that it lacks
        alike, group.motions = _OPEN_ALIKE, group.motions[:1]
    if operation := _highest_operation(state, group, alike, sector):
        state = _moved(state, operation)
    if converged and group.charges:
        views = _views(state, group, 1)
        if abs(group.twirled(views, 1) - views).max() > _ALIKE:
            state = _moved(state, Operation(_highest_rotation(views, group)))
    return state


def _highest_operation(
    state: MPS, group: Operations, alike: float, sector: Sector | None
) -> Operation | None:
    """None if the identity will do. Whatever a rotation could change is averaged out."""
    left = [(m, e) for m in range(len(group.motions)) for e in range(len(group.elements))]
    sites = 0
    while len(left) > 1 and (sites < 2 or state.dim ** (sites + 1) <= _ROWS):
        sites += 1
        views = group.twirled(_views(state, group, sites), sites)
        images = np.concatenate([
            group.turned(
                group.moved(views, sites, group.motions[motion]), sites,
                [group.elements[element] for _, element in pairs],
            )
            for motion, pairs in groupby(left, key=lambda pair: pair[0])
        ])  # fmt: skip
        allowed = _keep_sector(images, sector) if sector and sites == 1 else True
        heights = np.where(allowed, _heights(images, _order(group, sites)), -np.inf)
        ties = allowed & (abs(images - images[heights.argmax()]).max(axis=(1, 2, 3)) <= alike)
        left = [pair for pair, is_tie in zip(left, ties, strict=True) if is_tie]
    if left[0] == (0, 0):
        return None
    operations = (composed(Operation(group.elements[e]), group.motions[m]) for m, e in left)
    return min(operations, key=lambda each: len(each.element.shortest().matrices))


def _highest_rotation(views: Array, group: Operations) -> Element:
    """A chain can break a rotation only by a conserved order, which shows on single sites."""

    def depth(angles: Array, start: Array, order: Array) -> float:
        return -float(_heights(group.turned(start, 1, [group.rotation(angles)]), order)[0])

    found, origin = group.elements[0], np.zeros(len(group.charges))
    # The second pass takes away the small tilt from the z axis that the lesser weights give.
    for order in (_order(group, 1), _on_sites(group, _DIAGONAL)):
        start = group.turned(views, 1, [found])[0]
        best = minimize(depth, origin, (start, order), jac="3-point", tol=_GENERIC**3)
        found = group.rotation(best.x) * found
    return found


def _views(state: MPS, group: Operations, sites: int) -> Array:
    if isinstance(state, InfiniteMPS):
        return group.views(state.cut(_CHI), sites)
    views = state.local_views(sites, range(min(_EDGE, len(state.tensors) - sites + 1)))
    return np.pad(views, ((0, group.cell - len(views)), (0, 0), (0, 0)))


def _heights(images: Array, order: Array) -> Array:
    """With geometric weights, a period has the same highest branch on any cell that holds it."""
    return (images * order.conj()).real.sum(axis=(2, 3)) @ _NEXT_SITE ** np.arange(images.shape[1])


def _order(group: Operations, sites: int) -> Array:
    """The operator whose mean ranks the views of so many sites."""
    generic = _generic_operator(max(site.dim for site in group.sites) ** sites)
    if sites > 1:
        return generic
    return _on_sites(group, _DIAGONAL | _TRANSVERSE) + _GENERIC * generic


@cache
def _generic_operator(rows: int) -> Array:
    """Fixed by a formula, since NumPy may change its random numbers. It has norm 1."""
    steps = np.arange(1.0, rows**2 + 1).reshape(rows, rows)
    matrix = np.exp(1j * steps**2) * np.cos(steps**1.5)
    matrix = matrix + dagger(matrix)
    return matrix / np.linalg.norm(matrix, 2)


def _on_sites(group: Operations, weights: dict[str, float]) -> Array:
    dim = max(site.dim for site in group.sites)

    def operator(site: Site) -> Array:
        total = np.zeros((dim, dim), complex)
        for name, weight in weights.items():
            total[: site.dim, : site.dim] += weight * site.plain.operators.get(name, 0)
        return total

    return np.array([operator(site) for site in along(group.sites, 0, group.cell)])


def _keep_sector(images: Array, sector: Sector) -> Array:
    """Whether each image has the mean charges of the first, which is the state itself."""
    occupations = images.diagonal(axis1=2, axis2=3).real
    levels = sector.charges(images.shape[1])
    means = np.mean([occupations[:, k, : len(q)] @ q for k, q in enumerate(levels)], axis=0)
    return abs(means - means[0]).max(axis=1) < _SAME_SECTOR


def _commuting_charges(group: Operations, sector: Sector) -> tuple[tuple[Array, ...], ...]:
    """A basis of H's charges whose rotations keep the sector."""
    steps = [abs(q[:, None] - q).sum(axis=2) for q in sector.charges(group.period)]
    changes = [
        np.concatenate([(matrix * step).ravel() for matrix, step in zip(q, steps, strict=True)])
        for q in group.charges
    ]
    parts = np.concatenate([np.real(changes), np.imag(changes)], axis=1).T
    if abs(parts).max() < _SAME_SECTOR:
        return group.charges
    stacks = [np.array(stack) for stack in zip(*group.charges, strict=True)]
    return tuple(
        tuple(np.tensordot(weights, stack, 1) for stack in stacks)
        for weights in null_space(parts, _SAME_SECTOR).T
    )


def _moved(state: MPS, operation: Operation) -> MPS:
    """The image, which still knows its Hamiltonian and its run."""
    if isinstance(state, InfiniteMPS):
        branches = image(state, operation).canonical
        found: MPS = InfiniteMPS.from_branches(branches, state.stated_accuracy, state.pattern)
    else:
        found = state.transformed(operation.element)
    found.parent, found.origin = state.parent, state.origin
    return found
