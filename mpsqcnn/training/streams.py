"""Random numbers for training and testing."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """Each use of random numbers has its own stream, so no two ever share a sample."""

    START = 1
    TRAINING = 2
    DATASET = 3
    ORDER = 4
    VALIDATION = 5
    STOPPING = 6
    EVALUATION = 7
    HAMILTONIANS = 8
    VOTES = 9

    def rng(self, seed: int, *place: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self, *place)))
