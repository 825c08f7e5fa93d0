"""The phases that a network learns, each given by its fixed points."""

from collections.abc import Mapping, Sequence

from mpsqcnn._support.errors import InputError
from mpsqcnn.circuits.circuit import MAX_LABELS
from mpsqcnn.circuits.network import LABELS
from mpsqcnn.circuits.shots import UNRESOLVED
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.states.canonical import fidelity
from mpsqcnn.states.fixed_points import fixed_point
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.training.samples import Ensemble

FixedPoint = str | InfiniteMPS
FixedPoints = Mapping[str, FixedPoint | Sequence[FixedPoint]]

MAX_FIXED_POINT_CHI = 11  # for a cat, the root of the sum of its branches' χ²


def output_labels(names: Sequence[str], decoded: bool) -> tuple[str, ...]:
    """A network's labels, for classes of these names. The paper's keep its four in its order."""
    most = MAX_LABELS if decoded else len(LABELS)
    if not 2 <= len(names) <= most:
        raise InputError(
            f"a network {'' if decoded else 'without a decoder '}tells 2 to {most} labels apart, "
            f"but there are {len(names)}: {', '.join(names[: MAX_LABELS + 1])}"
        )
    if UNRESOLVED in names:
        raise InputError(f"{UNRESOLVED!r} cannot be a label: it is a network's way to abstain")
    if set(names) <= set(LABELS):
        return LABELS
    spare = [name for name in ("unused", "unsuccessful", "10", "11") if name not in names]
    return tuple(names) if decoded else (*names, *spare[len(names) - 2 : 2])


def checked_fixed_points(
    symmetry: Symmetry, fixed_points: FixedPoints | None = None
) -> dict[str, list[InfiniteMPS]]:
    """The user's fixed points, or else the paper's three, checked against the symmetry."""
    if not any(len(symmetry.gate_generators(bond)) for bond in (0, 1)):
        raise InputError(f"no two-qubit gate has the symmetry {symmetry.name!r}: there is no noise")
    if fixed_points is None:
        fixed_points = {
            "SB": orbit(fixed_point("up"), symmetry),
            "trivial": "plus",
            "SPT": "cluster",
        }
    if not isinstance(fixed_points, Mapping) or not 2 <= len(fixed_points) <= MAX_LABELS:
        raise InputError(f"fixed_points must map 2 to {MAX_LABELS} labels to states")
    return {
        str(label): [
            _checked(member, label, symmetry)
            for member in (given if isinstance(given, list | tuple) and given else [given])
        ]
        for label, given in fixed_points.items()
    }


def ensemble_of(
    symmetry: Symmetry,
    states: Mapping[str, Sequence[InfiniteMPS]],
    labels: Sequence[str] = LABELS,
    product: bool = False,
) -> Ensemble:
    """The states under their labels' numbers. With `product`, a cat is replaced by one branch."""
    used = {
        labels.index(label): [_first_branch(state) if product else state for state in group]
        for label, group in states.items()
    }
    return Ensemble(symmetry, used)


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
