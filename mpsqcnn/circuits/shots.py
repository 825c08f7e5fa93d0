"""Finite numbers of measurements."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import whole_number

_TRIALS = 100_000


@dataclass(frozen=True, eq=False)
class Vote:
    """One experiment's `counts` and winning `label`, which is "unresolved" after a tie.

    `confidence` is the chance that an experiment of this many shots elects the likeliest outcome,
    from 100,000 simulated ones.
    """

    counts: Array
    label: str
    confidence: float

    def __repr__(self) -> str:
        return (
            f"<Vote: {self.label}, counts {self.counts.tolist()}, confidence {self.confidence:.3f}>"
        )


def majority_vote(probabilities: Array, labels: Sequence[str], shots: int, seed: int) -> Vote:
    rng = np.random.default_rng(whole_number("seed", seed, 0, 2**63))
    trials = rng.multinomial(whole_number("shots", shots, 1, 10**15), probabilities, _TRIALS)
    leaders = trials == trials.max(axis=1, keepdims=True)
    decided = leaders.sum(axis=1) == 1
    confidence = float(np.mean(decided & leaders[:, np.argmax(probabilities)]))
    label = labels[int(np.argmax(trials[0]))] if decided[0] else "unresolved"
    return Vote(trials[0].copy(), label, confidence)


def shots_needed(probabilities: Array, confidence: float = 0.99) -> Array:
    """Shots after which the likeliest outcome wins the vote, by Chernoff's bound.

    Outcome j draws level with outcome i with probability at most (1 − (√p_i − √p_j)²)^shots.
    """
    roots = np.sqrt(np.sort(np.clip(probabilities, 0, 1), axis=-1))
    rivals = roots.shape[-1] - 1
    with np.errstate(divide="ignore"):
        decay = -np.log1p(-((roots[..., -1] - roots[..., -2]) ** 2))
        return np.maximum(1, np.ceil(np.log(rivals / (1 - confidence)) / decay))
