"""Snapshots as numbers: each qubit's outcome is 2·recipe + bit, and a window's a code in base 6."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, ndtr

from mpsqcnn._support.arrays import Array, frozen
from mpsqcnn._support.errors import InputError

MAX_WINDOW = 8  # qubits: a table has 6⁸ = 1.7 million rows, and each qubit more doubles the errors

# (outcome, Pauli matrix): what one outcome says of ⟨I⟩, ⟨X⟩, ⟨Y⟩ and ⟨Z⟩ without bias
ESTIMATES = frozen(np.column_stack([np.ones(6), np.kron(np.eye(3), [[3], [-3]])]))

_CHUNK = 2**18  # outcomes at a time, so that the work stays in the cache
_SURPRISE = 7  # standard deviations: chance gives that once in 10¹²
_LEAST_SETTINGS = 10  # with repeated shots: fewer cannot be told from a fixed choice, such as all X


class Snapshots(NamedTuple):
    """`outcomes` is (snapshots, qubits). Those with the same number in `settings` share bases."""

    outcomes: Array
    settings: Array

    def chunks(self) -> Iterator[Array]:
        rows = max(1, _CHUNK // self.outcomes.shape[1])
        return (self.outcomes[k : k + rows] for k in range(0, len(self.outcomes), rows))

    def mean(self, values: Array) -> tuple[Array, Array, int]:
        """Of (snapshots, quantities): the mean, its covariance, and the degrees of freedom.

        A snapshot's windows overlap, and shots in the same bases are alike. Only whole settings
        are independent, so the errors come from the scatter between those.
        """
        mean, count = values.mean(axis=0), int(self.settings.max()) + 1
        totals = np.array([np.bincount(self.settings, column) for column in (values - mean).T])
        scale = count / max(count - 1, 1) / len(values) ** 2
        return mean, scale * totals @ totals.T, count - 1


def snapshots_of(bits: Array, recipes: Array) -> Snapshots:
    """It is an error if the bases were not drawn evenly and for each qubit on its own."""
    snapshots = Snapshots(2 * recipes + bits, np.arange(len(bits)))
    mixer = np.random.default_rng(0).integers(2**63, size=bits.shape[1], dtype=np.uint64)
    hashes = np.concatenate([(chunk >> 1) @ mixer for chunk in snapshots.chunks()])
    _, first, settings, sizes = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    # On a short chain some snapshots have equal bases by chance, and are still independent.
    pairs, by_chance = sizes @ (sizes - 1) / 2, len(bits) ** 2 / 2 * 3.0 ** -bits.shape[1]
    if pairs <= by_chance + _SURPRISE * np.sqrt(by_chance):
        _require_random(recipes)
        return snapshots
    if len(sizes) < min(_LEAST_SETTINGS, 3 ** bits.shape[1]):
        raise _not_random(f"the {len(bits)} snapshots have only {len(sizes)} different settings")
    _require_random(recipes[first])
    return snapshots._replace(settings=settings)


def _require_random(recipes: Array) -> None:
    checks: dict[str, tuple[Array, Array | int]] = {
        f"was measured in {letter}": (recipes, k) for k, letter in enumerate("XYZ")
    }
    checks["had the basis of the next"] = recipes[:, :-1], recipes[:, 1:]
    for words, (given, other) in checks.items():
        hits = np.count_nonzero(given == other, axis=0)
        if given.size and _is_odd(hits.sum(), given.size):
            raise _not_random(f"a qubit {words} {hits.sum()} times out of {given.size}")
        for qubit in np.flatnonzero(_is_odd(hits, len(given))):
            raise _not_random(f"qubit {qubit} {words} {hits[qubit]} times out of {len(given)}")


def _is_odd(hits: Array, trials: int) -> Array:
    """For something that should happen one time in three."""
    tails = bdtr(hits, trials, 1 / 3), bdtr(trials - hits, trials, 2 / 3)
    return np.minimum(*tails) < ndtr(-_SURPRISE)


def _not_random(evidence: str) -> InputError:
    return InputError(
        f"shadows need X, Y or Z drawn with equal chance for each qubit on its own, but {evidence}"
    )


def shifted(starts: range, by: int) -> slice:
    """The qubit that lies `by` to the right of each start."""
    return slice(starts[0] + by, starts[-1] + by + 1, starts.step)


def window_codes(outcomes: Array, starts: range, width: int) -> Array:
    """(snapshots, starts): the outcomes of each window as one number, first qubit first."""
    codes = np.zeros((len(outcomes), len(starts)), np.int32)
    for qubit in range(width):
        codes *= 6
        codes += outcomes[:, shifted(starts, qubit)]
    return codes


def on_each_qubit(matrices: list[Array], vector: Array) -> Array:
    """The tensor product of the matrices, times a vector."""
    for matrix in matrices:
        vector = vector.reshape(matrix.shape[1], -1).T @ matrix.T
    return vector.ravel()
