"""What training minimises, from each sample's distribution of bit strings.

`scores[bit string, label]` is a decoder before it is scaled to weights that sum to 1.
"""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array

_PROBIT = 1.7  # the logistic function of 1.7 z is the normal distribution's, to 0.01
_LEAST_VARIANCE = 1e-4  # keeps z finite where one bit string is certain; scores are of order 1
_NEGLIGIBLE = 1e-12  # a weight whose products would be subnormal numbers, which are slow


class Slopes(NamedTuple):
    """Each sample's loss, and its derivatives by the distribution and by the scores."""

    losses: Array
    by_distribution: Array
    by_scores: Array


Loss = Callable[[Array, Array, Array, float], Slopes]  # distributions, scores, labels, sharpness


def sharpness_of(shots: float) -> float:
    """The sharpness at which `lost_vote` counts votes of this many shots."""
    return _PROBIT * sqrt(shots)


def lost_vote(distributions: Array, scores: Array, labels: Array, sharpness: float) -> Slopes:
    """−ln of the chance that the true label wins a vote: ln Σ exp(−sharpness·z), over all labels.

    z is one shot's mean lead of the true label over another, in standard deviations.
    """
    leads = scores.T[labels][:, :, None] - scores
    weighted = distributions[:, :, None] * leads
    mean = weighted.sum(axis=1)
    spread = np.sqrt(np.einsum("nbc,nbc->nc", weighted, leads) - mean**2 + _LEAST_VARIANCE)
    losses, shares = _softmax(-sharpness * mean / spread)
    shares[np.arange(len(labels)), labels] = 0
    by_mean = (-sharpness * shares / spread * (1 + (mean / spread) ** 2))[:, None]
    by_square = (sharpness * shares * mean / (2 * spread**3))[:, None]
    by_scores = -distributions[:, :, None] * by_mean - 2 * by_square * weighted
    by_scores[np.arange(len(labels)), :, labels] = -by_scores.sum(axis=2)
    return Slopes(losses, np.einsum("nbc,nbc->nb", leads, by_mean + by_square * leads), by_scores)


def cross_entropy(distributions: Array, scores: Array, labels: Array, sharpness: float) -> Slopes:
    """The paper's loss: that of softmax(sharpness·p), whatever the variance of a shot."""
    logits, true = sharpness * distributions @ scores, (np.arange(len(labels)), labels)
    losses, pull = _softmax(logits - logits[true][:, None])
    pull[true] = 0
    pull[true] = -pull.sum(axis=1)
    pull *= sharpness
    return Slopes(losses, pull @ scores.T, distributions[:, :, None] * pull[:, None])


def mean_score(distributions: Array, scores: Array, labels: Array, _: float) -> Slopes:
    """The score of each sample's label, which is linear in both."""
    own, is_own = scores.T[labels], labels[:, None, None] == np.arange(scores.shape[1])
    return Slopes(np.vecdot(distributions, own), own, distributions[:, :, None] * is_own)


def _softmax(logits: Array) -> tuple[Array, Array]:
    """ln Σ exp of each row, and each entry's share of that sum."""
    top = logits.max(axis=1, keepdims=True)
    shares = np.exp(logits - top)
    total = shares.sum(axis=1, keepdims=True)
    shares[shares < _NEGLIGIBLE] = 0
    return (top + np.log(total))[:, 0], shares / total
