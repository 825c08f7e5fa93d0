"""Ground states of random symmetric Hamiltonians, labelled by their invariants.

Most lie on lines between two phases, which are bisected so that the states gather on both sides
of a transition. That is where noisy fixed points teach a network nothing.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mpsqcnn._support import archive
from mpsqcnn._support.arrays import Array
from mpsqcnn._support.workers import Pool
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.phases.gap import WITHOUT_GAP
from mpsqcnn.states.files import pack_state, unpack_state
from mpsqcnn.states.infinite import ROUGHLY, InfiniteMPS
from mpsqcnn.training.labelled_states import Labelled
from mpsqcnn.training.random_hamiltonians import (
    hamiltonian_of,
    random_couplings,
    random_supergroup,
    random_turn,
)
from mpsqcnn.training.streams import Stream

_BATCH = 80  # Hamiltonians of one symmetry that a worker solves, and a file holds
_BISECTIONS = 7  # which end within about 0.01 of the transition
_ENDS = 0.25  # the share of Hamiltonians that are drawn freely, to be the ends of lines
_SOLVER: dict[str, Any] = {"cell": 2, "svd_min": 5e-4, "chi_max": 24, "max_correlation_length": 50}
_SWEEPS = 40
_TRUSTED_ACCURACY = 2e-4  # the infidelity per site up to which a state at `chi_max` is believed
_ROUGH_ACCURACY = 1e-5  # the infidelity per site that an unconverged state is taken to have
_NEAR_LENGTH = 4  # from this ξ on, a state is near a transition
_IMAGES = 3  # of each such state, since they are dear and the only hard ones
_REVISION = 2  # raised by any change to the states that a seed gives


class _Batch(NamedTuple):
    symmetry: Symmetry
    seed: int
    number: int
    size: int

    @property
    def name(self) -> str:
        record = json.dumps([_REVISION, self.symmetry.to_record(), *self[1:]])
        return f"{hashlib.sha256(record.encode()).hexdigest()[:24]}.npz"


def random_ground_states(
    symmetry: Symmetry,
    count: int,
    seed: int,
    pool: Pool,
    folder: Path | None,
    report: Callable[[int, str], None],
) -> list[Labelled]:
    """Those states of `count` Hamiltonians whose phase is resolved. `folder` keeps them."""
    batches = [
        _Batch(symmetry, seed, number, min(_BATCH, count - done))
        for number, done in enumerate(range(0, count, _BATCH))
    ]
    found = {b: _read(folder / b.name) for b in batches if folder and (folder / b.name).exists()}
    for batch, states in pool.each(_solved_batch, [b for b in batches if b not in found]):
        if isinstance(states, BaseException):
            raise states
        found[batch] = states
        if folder:
            _write(folder / batch.name, states)
        report(sum(batch.size for batch in found), "")
    return [labelled for batch in batches for labelled in found[batch]]


def _solved_batch(batch: _Batch) -> list[Labelled]:
    rng, symmetry = Stream.HAMILTONIANS.rng(batch.seed, batch.number), batch.symmetry
    drawn = random_supergroup(symmetry, rng)
    found: list[Labelled] = []
    ends: dict[str, list[Array]] = {}
    left = batch.size
    while left and (left > (1 - _ENDS) * batch.size or len(ends) < 2 or left % _BISECTIONS):
        couplings, left = random_couplings(drawn, rng), left - 1
        if labelled := _solved(couplings, symmetry):
            found.append(labelled)
            ends.setdefault(labelled.label, []).append(couplings)
    pairs = list(permutations(sorted(ends), 2))
    for _ in range(left // _BISECTIONS):
        phases = pairs[rng.integers(len(pairs))]
        first, last = (ends[phase][rng.integers(len(ends[phase]))] for phase in phases)
        found += _bisected(first, last, phases, symmetry, rng)
    return found + [image for each in found for image in _images(each, symmetry, drawn, rng)]


def _bisected(
    first: Array, last: Array, phases: tuple[str, str], symmetry: Symmetry, rng: np.random.Generator
) -> Iterator[Labelled]:
    """States that close in on the point of a line at which the phase of its first end stops."""
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        share = low + (high - low) * rng.uniform(0.3, 0.7)
        labelled = _solved((1 - share) * first + share * last, symmetry, phases)
        if labelled:
            yield labelled
        if labelled.label == phases[0] if labelled else rng.random() < 0.5:
            low = share
        else:
            high, phases = share, (phases[0], labelled.label) if labelled else phases


def _solved(couplings: Array, symmetry: Symmetry, between: Sequence[str] = ()) -> Labelled | None:
    """A run that is far from converged counts only in one of the phases that it lies `between`.

    Too small a χ or too few sweeps shift a transition a little, but they can also invent order.
    """
    from mpsqcnn.groundstate.solver import ground_state  # training on noise needs no TeNPy
    from mpsqcnn.phases.labels import phase

    found = ground_state(hamiltonian_of(couplings), max_sweeps=_SWEEPS, **_SOLVER)
    is_accurate = found.converged or found.state.accuracy < _TRUSTED_ACCURACY
    accuracy = found.state.accuracy if is_accurate else _ROUGH_ACCURACY
    # Without its Hamiltonian, since a network averages over translations and cannot see them.
    state = InfiniteMPS.from_branches(found.state.canonical, accuracy)
    label = phase(state, symmetry)
    is_trusted = label in between or (is_accurate and label not in WITHOUT_GAP)
    return Labelled(state, label) if is_trusted else None


def _images(
    labelled: Labelled, symmetry: Symmetry, drawn: Symmetry, rng: np.random.Generator
) -> Iterator[Labelled]:
    """A state near a transition, turned and mirrored: the ground state of another Hamiltonian."""
    from mpsqcnn.phases.labels import phase

    state = labelled.state
    if isinstance(state, InfiniteMPS) and state.correlation_length(ROUGHLY) > _NEAR_LENGTH:
        for _ in range(_IMAGES):
            image = state.transformed(random_turn(drawn, rng))
            image = image.reflected().translated(1) if rng.random() < 0.5 else image
            if (label := phase(image, symmetry)) not in WITHOUT_GAP:  # a turn can swap two phases
                yield Labelled(image, label)


def _write(path: Path, states: list[Labelled]) -> None:
    records, arrays = [], dict[str, Array]()
    for number, (state, phase) in enumerate(states):
        record, entries = pack_state(state, f"state_{number}")
        records.append({**record, "phase": phase})
        arrays |= entries
    archive.write(path, "ground-states", {"states": records}, arrays)


def _read(path: Path) -> list[Labelled]:
    with archive.reading(path, "ground-states") as (header, arrays):
        return [
            Labelled(unpack_state(record, arrays, f"state_{number}"), record["phase"])
            for number, record in enumerate(header["states"])
        ]
