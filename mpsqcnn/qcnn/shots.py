"""Finite numbers of measurements."""

import numpy as np

from mpsqcnn.arrays import Array


def shots_needed(probabilities: Array, confidence: float = 0.99) -> Array:
    """Shots after which the likeliest outcome wins the vote, by Chernoff's bound.

    Outcome j draws level with outcome i with probability at most (1 − (√p_i − √p_j)²)^shots.
    """
    roots = np.sqrt(np.sort(np.clip(probabilities, 0, 1), axis=-1))
    rivals = roots.shape[-1] - 1
    with np.errstate(divide="ignore"):
        decay = -np.log1p(-((roots[..., -1] - roots[..., -2]) ** 2))
        return np.maximum(1, np.ceil(np.log(rivals / (1 - confidence)) / decay))
