"""The gradient of a large batch, from the few samples that are nearly lost.

Late in training most samples are won with ease and teach nothing. A forward pass finds the others
at a third of the cost of a gradient.
"""

from typing import Any

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.training.losses import Loss
from mpsqcnn.training.simulator import Gradients, Simulator

_SCREENED_FROM = 384  # samples; with fewer, the extra forward pass costs about what it saves
_FOLLOWED = 96  # samples that get a backward pass, as in the usual batch
_EVEN_SHARE = 0.1  # of their draws ignores the loss, which bounds the weight of any one


def screened_gradients(
    simulator: Simulator[Any],
    gates: Array,
    scores: Array,
    samples: Any,
    loss: Loss,
    sharpness: float,
    rng: np.random.Generator,
) -> Gradients:
    """The losses of all samples, and gradients whose mean is on average that of all of them."""
    if (count := len(samples.label)) < _SCREENED_FROM:
        return simulator.gradients(gates, scores, samples, loss, sharpness)
    distributions = simulator.distributions(gates, samples)
    losses = loss(distributions, scores, samples.label, sharpness).losses
    lost = np.finfo(float).tiny - np.expm1(-losses)  # a chance, to which a gradient is proportional
    shares = _EVEN_SHARE / count + (1 - _EVEN_SHARE) * lost / lost.sum()
    marks = (np.arange(_FOLLOWED) + rng.random()) / _FOLLOWED
    chosen = np.searchsorted(np.cumsum(shares)[:-1], marks)
    found = simulator.gradients(gates, scores, samples.take(chosen), loss, sharpness)
    weights = (1 / (count * shares[chosen])).astype(found.by_gates.dtype)[:, None]
    right = np.argmax(distributions @ scores, axis=1) == samples.label
    return Gradients(losses, right, found.by_gates * weights, found.by_scores * weights[..., None])
