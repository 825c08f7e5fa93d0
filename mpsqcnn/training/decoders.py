"""Between a decoder, whose rows are weights that sum to 1, and the scores that training moves.

A vote does not change if a row of scores is shifted, or if all are scaled alike.
"""

import numpy as np

from mpsqcnn._support.arrays import Array


def normalised(scores: Array) -> Array:
    """Scores of the same votes, with rows of mean 0 and a root mean square of 1."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / (np.sqrt(np.mean(centred**2)) or 1)


def decoder_of(scores: Array) -> Array:
    """The decoder of the same votes whose weights differ most."""
    centred = normalised(scores)
    return (1 + centred / -centred.min()) / scores.shape[1]
