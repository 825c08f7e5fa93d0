"""Votes on a finite number of measurements.

Each shot gives a bit string, and a decoder's row for it gives each label a weight. The label with
the largest total wins. With the identity as the decoder, that is the most frequent outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import whole_number

MAX_SHOTS = 10**15
UNRESOLVED = "unresolved"
_SIMULATED_COUNTS = 2**20  # experiments times outcomes: with 8 bits, a confidence to 0.008
_TIE = 1e-12  # of the shots: a lead that is only rounding


@dataclass(frozen=True, eq=False)
class Vote:
    """One simulated experiment.

    - `counts`: how often each bit string was measured.
    - `label`: the winner, or "unresolved" after a tie and where a network cannot know.
    - `shot_confidence`: the chance that this many shots elect the label that endless shots would.
      It counts shot noise alone, and does not say whether that label is the state's phase.
    """

    counts: Array
    label: str
    shot_confidence: float

    @property
    def confidence(self) -> float:
        """Short for `shot_confidence`."""
        return self.shot_confidence

    def __repr__(self) -> str:
        return (
            f"<Vote: {self.label}, from {self.counts.sum()} shots, "
            f"confidence against shot noise {self.shot_confidence:.3f}>"
        )


def majority_vote(
    distribution: Array, decoder: Array, labels: Sequence[str], shots: int, seed: int
) -> Vote:
    rng = np.random.default_rng(whole_number("seed", seed, 0, 2**63))
    experiments = _SIMULATED_COUNTS // len(distribution)
    counts = rng.multinomial(whole_number("shots", shots, 1, MAX_SHOTS), distribution, experiments)
    leading = leaders(counts / shots @ decoder)
    decided = leading.sum(axis=1) == 1
    confidence = float(np.mean(decided & leading[:, np.argmax(distribution @ decoder)]))
    label = labels[int(np.argmax(leading[0]))] if decided[0] else UNRESOLVED
    return Vote(counts[0].copy(), label, confidence)


def leaders(shares: Array, error: float = 0.0) -> Array:
    """Which labels have the largest share, or may have if each is off by `error`."""
    return shares >= shares.max(axis=-1, keepdims=True) - 2 * error - _TIE


def separations(distribution: Array, decoder: Array) -> Array:
    """z[…, a, b]: one shot's mean lead of label a over label b, in standard deviations."""
    leads = decoder[:, :, None] - decoder[:, None]
    mean, square = (np.tensordot(distribution, leads**power, 1) for power in (1, 2))
    return mean / np.sqrt(np.maximum(square - mean**2, _TIE**2))


def shots_needed(distribution: Array, decoder: Array, confidence: float = 0.99) -> Array:
    """The shots after which the leading label beats its nearest rival, if totals are normal."""
    leader = np.argmax(distribution @ decoder, axis=-1)[..., None]
    leads = np.take_along_axis(separations(distribution, decoder), leader[..., None], -2)[..., 0, :]
    nearest = np.where(np.arange(decoder.shape[1]) == leader, np.inf, leads).min(axis=-1)
    with np.errstate(divide="ignore"):
        return np.maximum(1, np.ceil((ndtri(confidence) / nearest) ** 2))
