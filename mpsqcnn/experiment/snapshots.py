"""Snapshots as numbers: each qubit's outcome is 2·recipe + bit, and a window's a code in base 6."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, frozen
from mpsqcnn._support.errors import InputError

MAX_WINDOW = 8  # qubits: a table has 6⁸ = 1.7 million rows, and each qubit more doubles the errors

# (outcome, Pauli matrix): what one outcome says of ⟨I⟩, ⟨X⟩, ⟨Y⟩ and ⟨Z⟩ without bias
ESTIMATES = frozen(np.column_stack([np.ones(6), np.kron(np.eye(3), [[3], [-3]])]))

_CHUNK = 2**18  # outcomes at a time, so that the work stays in the cache
_SURPRISE = 7  # standard deviations: chance gives that once in 10¹¹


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
    if pairs > by_chance + _SURPRISE * np.sqrt(by_chance):
        if len(sizes) == 1:
            raise _not_random("all snapshots have the same bases")
        _require_random(recipes[first] if 2 * len(first) < len(bits) else recipes)
        return snapshots._replace(settings=settings)
    _require_random(recipes)
    return snapshots


def _require_random(recipes: Array) -> None:
    checks = {f"qubit {{}} is measured in {letter}": (recipes, k) for k, letter in enumerate("XYZ")}
    checks["qubit {} has the basis of the next"] = recipes[:, :-1], recipes[:, 1:]
    count = len(recipes)
    for words, (given, other) in checks.items():
        hits = np.count_nonzero(given == other, axis=0)
        # The second term allows for the long tail of a small count.
        odd = abs(hits - count / 3) > _SURPRISE * np.sqrt(2 * count / 9) + 2
        for qubit in np.flatnonzero(odd):
            raise _not_random(f"{words.format(qubit)} in {hits[qubit]} of {count} settings")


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
