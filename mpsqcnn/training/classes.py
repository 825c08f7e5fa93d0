"""The phases that a network learns, each given by its fixed points."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mpsqcnn._support.errors import InputError
from mpsqcnn.circuits.network import LABELS
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.states.canonical import fidelity
from mpsqcnn.states.fixed_points import fixed_point
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.training.samples import Ensemble

FixedPoint = str | InfiniteMPS
FixedPoints = Mapping[str, FixedPoint | Sequence[FixedPoint]]

MAX_FIXED_POINT_CHI = 11  # for a cat, the root of the sum of its branches' χ²


class Classes(NamedTuple):
    """The names of the four outputs, and the states of those that are trained."""

    labels: tuple[str, ...]
    states: dict[str, list[InfiniteMPS]]
    ensemble: Ensemble


def training_classes(
    symmetry: Symmetry, fixed_points: FixedPoints | None = None, product: bool = False
) -> Classes:
    """The user's fixed points, or else the paper's three, checked against the symmetry.

    With `product`, one branch of each cat state stands in for it: |0…0⟩ for GHZ.
    """
    if symmetry.period > 2:
        raise InputError(f"brick noise repeats every 2 sites, but {symmetry!r} does not")
    if not any(len(symmetry.gate_generators(bond)) for bond in (0, 1)):
        raise InputError(f"no two-qubit gate has the symmetry {symmetry.name!r}: there is no noise")
    if fixed_points is None:
        fixed_points = {
            "SB": orbit(fixed_point("up"), symmetry),
            "trivial": "plus",
            "SPT": "cluster",
        }
    if not isinstance(fixed_points, Mapping) or not 2 <= len(fixed_points) <= 4:
        raise InputError("fixed_points must map 2 to 4 labels to states")
    states = {
        str(label): [
            _checked(member, label, symmetry)
            for member in (given if isinstance(given, list | tuple) and given else [given])
        ]
        for label, given in fixed_points.items()
    }
    labels: tuple[str, ...] = LABELS
    if not set(states) <= set(LABELS):
        spare = [name for name in ("unused", "unsuccessful", "10", "11") if name not in states]
        labels = (*states, *spare[len(states) - 2 : 2])
    used = {
        labels.index(label): [_first_branch(state) if product else state for state in group]
        for label, group in states.items()
    }
    return Classes(labels, states, Ensemble(symmetry, used))


def orbit(state: InfiniteMPS, symmetry: Symmetry) -> InfiniteMPS:
    """The cat state of all the images of a state."""
    images: list[InfiniteMPS] = []
    for element in symmetry.elements:
        image = state.transformed(element)
        if not any(_same(image, known) for known in images):
            images.append(image)
    return InfiniteMPS.from_branches([image.canonical[0] for image in images], state.accuracy)


def _same(first: InfiniteMPS, second: InfiniteMPS) -> bool:
    return 1 - fidelity(first.tensors, second.tensors) <= 10 * first.cell * first.accuracy


def _first_branch(state: InfiniteMPS) -> InfiniteMPS:
    """The branch with the most spins up."""
    return max(state.branches, key=lambda branch: branch.density_matrix(2)[0, 0].real)


def _checked(given: object, label: str, symmetry: Symmetry) -> InfiniteMPS:
    state = fixed_point(given) if isinstance(given, str) else given
    if not isinstance(state, InfiniteMPS) or state.dim != 2 or state.cell > 2:
        raise InputError(
            f"the fixed point of {label!r} must be an InfiniteMPS of qubits with a cell of 1 or 2 "
            f"sites, got {state!r}"
        )
    if sum(branch.chi**2 for branch in state.branches) >= (MAX_FIXED_POINT_CHI + 0.5) ** 2:
        raise InputError(
            f"the fixed point of {label!r} has χ = {state.chi}; the limit is {MAX_FIXED_POINT_CHI}"
        )
    branches = state.with_cell(symmetry.period).branches
    for generator in symmetry.generators:
        for branch in branches:
            if not any(_same(branch.transformed(generator), other) for other in branches):
                raise InputError(
                    f"the fixed point of {label!r} lacks the symmetry {symmetry.name!r}; "
                    "a symmetry-broken phase needs the cat state of all its branches"
                )
    return state
