"""What a worker does: one stretch of one run's descent, or one run's validation."""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mpsqcnn._support.arrays import Array, nearest_unitary
from mpsqcnn.circuits.layout import Layout
from mpsqcnn.training.noise import Noise
from mpsqcnn.training.optimisers import REFRESH, Adam, Whitened
from mpsqcnn.training.samples import Ensemble, Samples
from mpsqcnn.training.schedules import SHORTEST_STAGE, Stage
from mpsqcnn.training.simulator import Simulator

_REVIEW = 0.1  # this share of samples has one layer less, so that the easier task is not forgotten
_RANKING_SHARPNESS = 150.0  # near enough to counting errors, with less variance


class Stream(IntEnum):
    """Each use of random numbers has its own stream, so no two ever share a sample."""

    START = 1
    TRAINING = 2
    DATASET = 3
    ORDER = 4
    VALIDATION = 5
    STOPPING = 6
    EVALUATION = 7

    def rng(self, seed: int, *place: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(self, *place)))


class Problem(NamedTuple):
    layout: Layout
    ensemble: Ensemble
    seed: int


class Score(NamedTuple):
    loss: float
    accuracy: float


def score(probabilities: Array, labels: Array, sharpness: float) -> Score:
    """The cross entropy of softmax(sharpness·p), and the share of right predictions."""
    logits = sharpness * probabilities
    losses = logsumexp(logits, axis=1) - logits[np.arange(len(labels)), labels]
    return Score(float(losses.mean()), float(np.mean(probabilities.argmax(axis=1) == labels)))


def descend(
    problem: Problem, stage: Stage, memory: dict[str, Array], steps: range, place: tuple[int, ...]
) -> tuple[dict[str, Array], Score]:
    """Take these steps. The score is on each batch before the network learned from it."""
    simulator = Simulator(problem.layout, problem.ensemble, stage.noise)
    optimiser = (Adam if stage.dataset else Whitened)(dict(memory))
    rng = Stream.TRAINING.rng(problem.seed, *place, steps.start)
    if stage.dataset:
        dataset = simulator.draw(
            Stream.DATASET.rng(problem.seed, stage.noise.layers), stage.dataset
        )
    outputs, labels = [], []
    # The first batches only measure the covariance. A short stage has no steps to spare for them.
    extra = REFRESH if stage.steps < SHORTEST_STAGE and not stage.dataset else 0
    for step in range(steps.start or -extra, steps.stop):
        if stage.dataset:
            samples = _minibatch(dataset, stage.batch, step, problem.seed, place)
        else:
            samples = simulator.draw(rng, stage.batch)
            if stage.noise.layers > 1:
                first_layer = stage.noise.gates_per_layer(problem.layout.qubits)
                samples.exponents[:first_layer, :, rng.random(stage.batch) < _REVIEW] = 0
        output, gradients = simulator.gradients(optimiser.memory["gates"], samples, stage.sharpness)
        optimiser.step(gradients, stage.rate_at(step), step + extra)
        outputs.append(output)
        labels.append(samples.label)
    optimiser.memory["gates"] = nearest_unitary(optimiser.memory["gates"])
    return optimiser.memory, score(np.concatenate(outputs), np.concatenate(labels), stage.sharpness)


def validate(problem: Problem, noise: Noise, gates: Array, count: int, stream: Stream) -> Score:
    """The score on samples that are the same for every run, and that none is trained on."""
    simulator = Simulator(problem.layout, problem.ensemble, noise)
    samples = simulator.draw(stream.rng(problem.seed, noise.layers), count)
    return score(simulator.probabilities(gates, samples), samples.label, _RANKING_SHARPNESS)


def _minibatch(
    dataset: Samples, batch: int, step: int, seed: int, place: tuple[int, ...]
) -> Samples:
    size = len(dataset.label)
    epoch, number = divmod(step, size // batch)
    order = _shuffled(size, seed, (*place, epoch))
    return dataset.take(np.sort(order[number * batch : (number + 1) * batch]))


@lru_cache(maxsize=1)
def _shuffled(size: int, seed: int, place: tuple[int, ...]) -> Array:
    return Stream.ORDER.rng(seed, *place).permutation(size)
