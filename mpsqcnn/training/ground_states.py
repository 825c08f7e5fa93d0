"""Ground states of random symmetric Hamiltonians, labelled by their invariants.

Most lie on lines between two phases, which are bisected so that the states gather on both sides
of a transition. That is where noisy fixed points teach a network nothing.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mpsqcnn._support import archive
from mpsqcnn._support.arrays import Array
from mpsqcnn._support.workers import Pool
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.states.files import pack_state, unpack_state
from mpsqcnn.states.infinite import ROUGHLY, InfiniteMPS
from mpsqcnn.training.labelled_states import Labelled
from mpsqcnn.training.random_hamiltonians import hamiltonian_of, random_couplings
from mpsqcnn.training.streams import Stream

_BATCH = 320  # Hamiltonians that one worker solves, and one file holds
_BISECTIONS = 6  # which end within about 0.02 of the transition
_ENDS = 0.25  # the share of Hamiltonians that are drawn freely, to be the ends of lines
_SOLVER: dict[str, Any] = {"cell": 2, "svd_min": 5e-4, "chi_max": 24, "max_correlation_length": 30}
_SWEEPS = 15, 40  # for an end, and for a point on a line
_TRUSTED_LENGTH = 8  # beyond this ξ, too small a χ can break a symmetry falsely
_REVISION = 1  # raised by any change to the states that a seed gives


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
    rng = Stream.HAMILTONIANS.rng(batch.seed, batch.number)
    found: list[Labelled] = []
    ends: dict[str, list[Array]] = {}
    left = batch.size
    while left and (left > (1 - _ENDS) * batch.size or len(ends) < 2 or left % _BISECTIONS):
        couplings, left = random_couplings(batch.symmetry, rng), left - 1
        if labelled := _solved(couplings, batch.symmetry, _SWEEPS[0]):
            found.append(labelled)
            ends.setdefault(labelled.label, []).append(couplings)
    pairs = list(permutations(sorted(ends), 2))
    for _ in range(left // _BISECTIONS):
        phases = pairs[rng.integers(len(pairs))]
        first, last = (ends[phase][rng.integers(len(ends[phase]))] for phase in phases)
        found += _bisected(first, last, phases[0], batch.symmetry, rng)
    return found


def _bisected(
    first: Array, last: Array, phase: str, symmetry: Symmetry, rng: np.random.Generator
) -> Iterator[Labelled]:
    """States that close in on the point of the line at which the `phase` of its `first` ends."""
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        share = low + (high - low) * rng.uniform(0.3, 0.7)
        if labelled := _solved((1 - share) * first + share * last, symmetry, _SWEEPS[1]):
            yield labelled
        is_inside = labelled.label == phase if labelled else rng.random() < 0.5
        low, high = (share, high) if is_inside else (low, share)


def _solved(couplings: Array, symmetry: Symmetry, sweeps: int) -> Labelled | None:
    from mpsqcnn.groundstate.solver import ground_state  # training on noise needs no TeNPy
    from mpsqcnn.phases.labels import phase

    found = ground_state(hamiltonian_of(couplings), max_sweeps=sweeps, **_SOLVER)
    # Without its Hamiltonian, since a network averages over translations and cannot see them.
    state = InfiniteMPS.from_branches(found.state.canonical, found.state.stated_accuracy)
    label = phase(state, symmetry)
    if label == "unresolved" or (
        label == "SB"
        and not found.converged
        and state.correlation_length(ROUGHLY) > _TRUSTED_LENGTH
    ):
        return None
    return Labelled(state, label)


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
