"""What a network learns from: noisy fixed points, labelled states, or both."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from pathlib import Path

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn._support.progress import progress_bar
from mpsqcnn._support.workers import Pool
from mpsqcnn.circuits.network import CURVE_COLUMNS, LABELS, NOISE_PERIOD, Provenance
from mpsqcnn.operators.invariance import require_symmetry
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.phases.gap import has_gap
from mpsqcnn.simulation.embedding import qubits_per_site
from mpsqcnn.simulation.windows import mixture_of
from mpsqcnn.states.finite import bulk_period
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, window_density_matrix
from mpsqcnn.training.classes import FixedPoints, checked_fixed_points, ensemble_of, output_labels
from mpsqcnn.training.ground_states import random_ground_states
from mpsqcnn.training.labelled_states import Labelled, Labels, States, labelled_states
from mpsqcnn.training.labelled_windows import LabelledWindows, pauli_window
from mpsqcnn.training.samples import Ensemble

MAX_STATES = 50_000
_AT_ONCE = 16  # states in a worker's task
_VIEW = 6  # qubits, by whose density matrix two windows of a state are compared
_SAME = 5e-4  # the distance of two such matrices that is only the solver's error
_PAPER_LABELS = {"SB": "SB", "trivial": "trivial", "SPT": "SPT", "other": LABELS[-1]}


@dataclass(frozen=True)
class TrainingSet:
    """`states` are drawn by their `weights`. `periods` and `gapless` are as in `Provenance`."""

    symmetry: Symmetry | None
    spin: float
    fixed_points: Mapping[str, Sequence[InfiniteMPS]] = field(default_factory=dict)
    states: Sequence[Labelled] = ()
    weights: Sequence[float] = ()
    periods: tuple[int, ...] = (NOISE_PERIOD,)
    gapless: tuple[str, ...] = ()
    are_own: bool = False  # the fixed points are the user's, and not the paper's

    @property
    def names(self) -> list[str]:
        """The labels that have samples, in the order in which they come."""
        return list(dict.fromkeys([*self.fixed_points, *(label for _, label in self.states)]))

    def trained_labels(self, decoded: bool) -> tuple[str, ...]:
        """A decoder is not trained for a label that has no samples."""
        return tuple(
            n for n in output_labels(self.names, decoded) if n in self.names or not decoded
        )

    def with_ground_states(
        self, count: int, seed: int, folder: Path | None, pool: Pool, progress: bool
    ) -> TrainingSet:
        """All weigh the same: to favour a rare phase would push its boundary outward."""
        assert self.symmetry
        names = _labels_of_phases(self.symmetry, self.fixed_points if self.are_own else {})
        with progress_bar("ground states", count, progress) as report:
            found = random_ground_states(self.symmetry, count, seed, pool, folder, report)
        kept = [Labelled(state, names[phase]) for state, phase in found if phase in names]
        if len({*self.fixed_points, *(label for _, label in kept)}) < 2 or not kept:
            raise InputError(f"{count} random ground states show too few phases: ask for more")
        return replace(self, states=kept, weights=[1.0] * len(kept))

    def ensemble(self, labels: Sequence[str], product: bool) -> Ensemble | None:
        if not (self.symmetry and self.fixed_points):
            return None
        return ensemble_of(self.symmetry, self.fixed_points, labels, product)

    def windows(
        self, qubits: int, labels: Sequence[str], path: Path, pool: Pool, progress: bool
    ) -> LabelledWindows | None:
        if not self.states:
            return None
        windows = LabelledWindows(path, qubits)
        members = zip(self.states, self.weights, strict=True)
        with progress_bar("windows", len(self.states), progress) as report:
            for part in batched(members, _AT_ONCE**2, strict=False):
                groups = batched((labelled.state for labelled, _ in part), _AT_ONCE, strict=False)
                tasks = ((group, qubits, self.spin, self.symmetry) for group in groups)
                found = (tensors for group in pool.ordered(_windows, tasks) for tensors in group)
                for tensors, (labelled, weight) in zip(found, part, strict=True):
                    windows.add(tensors, labels.index(labelled.label), weight)
                report(len(windows.labels), "")
        return windows

    def provenance(self, command: str, seed: int, curve: Array) -> Provenance:
        layers = int(curve[-1, CURVE_COLUMNS.index("noise")]) if self.fixed_points else None
        own = self.fixed_points if self.are_own else {}
        return Provenance(command, seed, layers, curve, own, self.periods, self.gapless)


def training_set(
    symmetry: str | Symmetry | None,
    spin: float | None,
    fixed_points: FixedPoints | None,
    states: States | None,
    labels: Labels,
    qubits: int,
) -> TrainingSet:
    """From the arguments of `train`, still without random ground states."""
    own = None if states is None else labelled_states(states, labels)
    if own is None and labels is not None:
        raise InputError("labels need states to go with")
    dim = qubits_per_site(0.5 if spin is None else spin, qubits) + 1
    if own is not None and (dim := _dimension(own)) != 2 * (spin or (dim - 1) / 2) + 1:
        raise InputError(f"the states have sites of {dim} levels, but spin is {spin}")
    name = str(symmetry).strip().lower()
    if name == "auto":
        symmetry = name = "none" if own else "time-reversal" if dim == 2 else "z2xz2"
    group = None if name == "none" or symmetry is None else as_symmetry(symmetry, dim)
    if fixed_points is not None and (own or dim != 2):
        raise InputError(
            "fixed_points are for noise on qubits: they go with neither states nor spin 1"
        )
    if own:
        return _own_states(own, group, (dim - 1) / 2, qubits)
    if group is None:
        raise InputError("training needs a symmetry, or else your own states and labels")
    if group.period > NOISE_PERIOD:
        raise InputError(
            f"noise and random Hamiltonians repeat every 2 sites, but {group!r} does not"
        )
    known = checked_fixed_points(group, fixed_points) if dim == 2 else {}
    return TrainingSet(group, (dim - 1) / 2, known, are_own=fixed_points is not None)


def _own_states(
    states: Sequence[Labelled], symmetry: Symmetry | None, spin: float, qubits: int
) -> TrainingSet:
    """Each label weighs the same, however many states it has."""
    if len(states) > MAX_STATES:
        raise InputError(f"training takes up to {MAX_STATES} states, not {len(states)}")
    counts, without_gap = Counter(label for _, label in states), Counter[str]()
    members, weights = [], []
    for state, label in states:
        state.locate(round(qubits / (2 * spin)))
        require_symmetry(state.parent, symmetry, "the network")
        without_gap[label] += not has_gap(state)
        branches = _branches(state)
        members += [Labelled(branch, label) for branch in branches]
        weights += [1 / (counts[label] * len(branches))] * len(branches)
    periods = tuple(sorted({bulk_period(state) for state, _ in states}))
    gapless = tuple(label for label, count in counts.items() if without_gap[label] > count / 2)
    return TrainingSet(symmetry, spin, {}, members, weights, periods, gapless)


def _dimension(states: Sequence[Labelled]) -> int:
    dims = sorted({site.dim for state, _ in states for site in state.pattern})
    if dims not in ([2], [3]):
        raise InputError(
            "a network takes states whose sites all have two levels, or all three; these have "
            f"{' and '.join(map(str, dims))}"
        )
    return dims[0]


def _labels_of_phases(
    symmetry: Symmetry, fixed_points: Mapping[str, Sequence[InfiniteMPS]]
) -> dict[str, str]:
    """The label that ground states of each `phase` take: that of the user's own fixed points."""
    from mpsqcnn.phases.labels import phase  # imports TeNPy

    names: dict[str, str] = {}
    for label, states in fixed_points.items():
        for state in states:
            if names.setdefault(found := phase(state, symmetry), label) != label:
                raise InputError(
                    f"ground states are labelled by their invariants, but those call both "
                    f"{names[found]!r} and {label!r} {found}"
                )
    return names or _PAPER_LABELS


def _branches(state: MPS) -> list[MPS]:
    """A broken state's images under its Hamiltonian's symmetries, since a solver may give any."""
    group = state.symmetries()
    images = [state, *(state.transformed(g) for g in (group.elements if group else ()))]
    return _distinct(images, lambda image: image.density_matrix(2))


def _windows(
    states: Sequence[MPS], qubits: int, spin: float, symmetry: Symmetry | None
) -> list[list[Array]]:
    def view(window: Sequence[Array]) -> Array:
        return window_density_matrix(window[:_VIEW])

    found = []
    for state in states:
        windows = mixture_of(state, qubits, spin, symmetry).on_qubits()
        if 2 * spin * len(state.tensors) < _VIEW:  # a view then holds the whole cell
            # Most offsets and images repeat others, and those that differ repeat equally often.
            windows = _distinct(windows, view)
        found.append(pauli_window(windows))
    return found


def _distinct[Item](items: Sequence[Item], view: Callable[[Item], Array]) -> list[Item]:
    kept: list[tuple[Item, Array]] = []
    for item, seen in zip(items, map(view, items), strict=True):
        if all(np.linalg.norm(seen - other) > _SAME for _, other in kept):
            kept.append((item, seen))
    return [item for item, _ in kept]
