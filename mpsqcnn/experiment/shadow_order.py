"""Order parameters from classical shadows, with their errors."""

from collections.abc import Sequence
from functools import reduce
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn._support.uncertainty import with_uncertainty
from mpsqcnn.experiment.snapshots import (
    ESTIMATES,
    Snapshots,
    on_each_qubit,
    shifted,
    window_codes,
)
from mpsqcnn.operators.spins import basis_weights
from mpsqcnn.order.string_tables import String

_BATCHES = 40  # of snapshots: few pairs fall within one, and the error is known to a ninth
_LEAST_BATCHES = 4  # that the variance of a mean over pairs needs
_RESOLVED = 3  # errors by which a purity must exceed 0 before anything is divided by it
_ENOUGH_HITS = 30  # snapshots in a string's own bases, from which their scatter gives its error


class Estimate(NamedTuple):
    """A `value` and its standard `error`. They are nan and inf if the data cannot give one."""

    value: float
    error: float

    def __repr__(self) -> str:
        return "unresolved" if isnan(self.value) else with_uncertainty(self.value, self.error)


def string_estimate(snapshots: Snapshots, string: String, starts: range, length: int) -> Estimate:
    terms = [
        (term.weight, basis_weights(term.operators[term.order(0, length)]) @ ESTIMATES.T)
        for term in string.terms
    ]

    def of_chunk(outcomes: Array) -> Array:
        products = (
            weight
            * _product([(row, outcomes[:, shifted(starts, k)]) for k, row in enumerate(rows)])
            for weight, rows in terms
        )
        return reduce(np.add, products).real.mean(axis=1)

    with np.errstate(over="ignore", invalid="ignore"):
        values = np.concatenate([*map(of_chunk, snapshots.chunks())])
        mean, covariance, _ = snapshots.mean(values[:, None])
        variance = float(covariance[0, 0])
        if np.count_nonzero(values) < _ENOUGH_HITS:  # a string that was never hit is not 0 ± 0
            squares = sum(abs(w) ** 2 * np.prod(np.mean(abs(r) ** 2, axis=1)) for w, r in terms)
            variance = max(variance, float(squares) / len(values) / len(starts))
    return Estimate(float(mean[0]), variance**0.5)


def _product(factors: Sequence[tuple[Array, Array]]) -> Array:
    """Of each table's entries at its indices."""
    (table, indices), *rest = factors
    product = table[indices]
    for table, indices in rest:
        product *= table[indices]
    return product


def reflection_estimate(snapshots: Snapshots, starts: range, length: int) -> Estimate:
    swap = (ESTIMATES @ ESTIMATES.T).ravel() / 2  # SWAP = ½ Σ P⊗P

    def reflected(outcomes: Array) -> float:
        sites = [outcomes[:, shifted(starts, k)] for k in range(length)]
        pairs = [(swap, 6 * sites[k] + sites[-1 - k]) for k in range(length // 2)]
        return float(_product(pairs).sum()) / len(starts)

    batches = _batches(snapshots)
    means = np.array([sum(map(reflected, b.chunks())) / len(b.outcomes) for b in batches])
    return _normalised(np.add.outer(means, means) / 2, _purities(batches, starts, length), 0.5)


def time_reversal_estimate(snapshots: Snapshots, starts: range, rotations: list[Array]) -> Estimate:
    """`rotations` act on the Pauli weights of each qubit of the first half."""
    batches, length = _batches(snapshots), 2 * len(rotations)
    means = _pauli_means(batches, starts, length)
    images = np.array([on_each_qubit(rotations + [np.eye(4)] * len(rotations), m) for m in means])
    overlaps = means @ images.T / 2**length
    return _normalised((overlaps + overlaps.T) / 2, _purities(batches, starts, length), 1.5)


def _batches(snapshots: Snapshots) -> list[Snapshots]:
    """Independent parts. What is quadratic in ρ has no bias if its two factors come from two."""
    count = min(_BATCHES, int(snapshots.settings.max()) + 1)
    if count < _LEAST_BATCHES:
        raise InputError(f"a purity needs snapshots in at least {_LEAST_BATCHES} settings")
    chosen = (snapshots.settings % count == k for k in range(count))
    return [Snapshots(snapshots.outcomes[rows], snapshots.settings[rows]) for rows in chosen]


def _pauli_means(batches: Sequence[Snapshots], starts: range, width: int) -> Array:
    """(batch, Pauli string): each batch's estimate of the window's density matrix."""
    means = []
    for batch in batches:
        codes = (window_codes(chunk, starts, width).ravel() for chunk in batch.chunks())
        counts = sum(np.bincount(part, minlength=6**width) for part in codes)
        shares = np.divide(counts, len(batch.outcomes) * len(starts))
        means.append(on_each_qubit([ESTIMATES.T] * width, shares))
    return np.array(means)


def _purities(batches: Sequence[Snapshots], starts: range, length: int) -> Array:
    """The mean purity of the two halves, from each pair of batches."""
    half = length // 2
    right = range(starts.start + half, starts.stop + half, starts.step)
    halves = (_pauli_means(batches, places, half) for places in (starts, right))
    return np.mean([means @ means.T for means in halves], axis=0) / 2**half


def _normalised(numerators: Array, purities: Array, power: float) -> Estimate:
    numerator, (purity, error) = _over_pairs(numerators).value, _over_pairs(purities)
    if purity <= _RESOLVED * error:
        return Estimate(nan, inf)
    linearised = (numerators - power * numerator * purities / purity) / purity**power
    return Estimate(numerator / purity**power, _over_pairs(linearised).error)


def _over_pairs(kernel: Array) -> Estimate:
    """The mean of a symmetric matrix off its diagonal, and the error of that U-statistic."""
    count, apart = len(kernel), ~np.eye(len(kernel), dtype=bool)
    rows = kernel.mean(axis=1, where=apart)
    mean = rows.mean()
    jackknife = 4 * (count - 1) / (count - 2) ** 2 * rows.var()
    # The jackknife counts twice the part that belongs to neither batch alone.
    joint = 2 * np.mean((kernel - np.add.outer(rows, rows) + mean)[apart] ** 2) / apart.sum()
    return Estimate(float(mean), float(np.sqrt(max(jackknife - joint, joint))))
