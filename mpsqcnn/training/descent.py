"""What a worker does: one stretch of one run's descent, or one run's validation."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, nearest_unitary
from mpsqcnn.training.labelled_windows import LabelledWindows
from mpsqcnn.training.losses import Loss, cross_entropy
from mpsqcnn.training.noise import Noise
from mpsqcnn.training.optimisers import REFRESH, Adam, Whitened
from mpsqcnn.training.sample_network import Ansatz
from mpsqcnn.training.samples import Ensemble, Samples
from mpsqcnn.training.schedules import SHORTEST_STAGE, Stage
from mpsqcnn.training.simulator import Gradients, NoiseSimulator, Simulator, WindowSimulator
from mpsqcnn.training.streams import Stream

_REVIEW = 0.1  # this share of samples has one layer less, so that the easier task is not forgotten
_RANKING_SHARPNESS = 150.0  # a cross entropy that nearly counts errors, with less variance
_PAPER_SCORES = np.eye(4)

Memory = dict[str, Array]  # a run's "gates", its "scores" if it learns a decoder, and its optimiser


class Problem(NamedTuple):
    """Samples are noisy fixed points from `ensemble`, labelled `windows`, or half of each."""

    ansatz: Ansatz
    ensemble: Ensemble | None
    windows: LabelledWindows | None
    loss: Loss
    seed: int

    def simulators(self, noise: Noise) -> list[Simulator[Any]]:
        found: list[Simulator[Any]] = []
        if self.ensemble:
            found.append(NoiseSimulator(self.ansatz, self.ensemble, noise))
        if self.windows:
            found.append(WindowSimulator(self.ansatz, self.windows))
        return found


class Score(NamedTuple):
    loss: float
    accuracy: float


def descend(
    problem: Problem, stage: Stage, memory: Memory, steps: range, place: tuple[int, ...]
) -> tuple[Memory, Score]:
    """Take these steps. The score is on each batch before the network learned from it."""
    simulators = problem.simulators(stage.noise)
    optimiser = (Adam if stage.dataset else Whitened)(memory := dict(memory))
    rng = Stream.TRAINING.rng(problem.seed, *place, steps.start)
    if stage.dataset:
        fixed = Stream.DATASET.rng(problem.seed, stage.noise.layers)
        dataset = simulators[0].draw(fixed, stage.dataset)

    def gradients(simulator: Simulator[Any], step: int) -> Gradients:
        if stage.dataset:
            samples = _minibatch(dataset, stage.batch, step, problem.seed, place)
        else:
            samples = _fresh(simulator, rng, -(-stage.batch // len(simulators)))
        scores = memory.get("scores", _PAPER_SCORES)
        return simulator.gradients(memory["gates"], scores, samples, problem.loss, stage.sharpness)

    seen = []
    # The first batches only measure the covariance. A short stage has no steps to spare for them.
    extra = REFRESH if stage.steps < SHORTEST_STAGE and not stage.dataset else 0
    for step in range(steps.start or -extra, steps.stop):
        parts = zip(*(gradients(simulator, step) for simulator in simulators), strict=True)
        found = Gradients(*map(np.concatenate, parts))
        optimiser.step(found.by_gates, found.by_scores, stage.rate_at(step), step + extra)
        seen.append((found.losses.mean(), found.right.mean()))
    memory["gates"] = nearest_unitary(memory["gates"])
    return memory, Score(*np.mean(seen, axis=0).tolist())


def validate(problem: Problem, stage: Stage, run: Memory, count: int, stream: Stream) -> Score:
    """The score on samples that are the same for every run. Those of noise are all fresh."""
    scores, simulators = run.get("scores", _PAPER_SCORES), problem.simulators(stage.noise)
    sharpness = _RANKING_SHARPNESS if problem.loss is cross_entropy else stage.sharpness
    seen = []
    for simulator in simulators:
        samples = simulator.draw(
            stream.rng(problem.seed, stage.noise.layers), count // len(simulators)
        )
        found = simulator.distributions(run["gates"], samples)
        losses = problem.loss(found, scores, samples.label, sharpness).losses
        seen.append((losses.mean(), np.mean(np.argmax(found @ scores, axis=1) == samples.label)))
    return Score(*np.mean(seen, axis=0).tolist())


def _fresh(simulator: Simulator[Any], rng: np.random.Generator, count: int) -> Any:
    samples, noise = simulator.draw(rng, count), simulator.noise
    if noise.layers > 1:
        first_layer = noise.gates_per_layer(simulator.ansatz.layout.qubits)
        samples.exponents[:first_layer, :, rng.random(count) < _REVIEW] = 0
    return samples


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
