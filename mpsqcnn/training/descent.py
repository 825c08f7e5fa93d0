"""What a worker does: one stretch of one run's descent, or one run's validation."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, nearest_unitary
from mpsqcnn.training.labelled_windows import LabelledWindows
from mpsqcnn.training.losses import Loss, lost_vote
from mpsqcnn.training.noise import Noise
from mpsqcnn.training.optimisers import REFRESH, Adam, Whitened
from mpsqcnn.training.sample_network import Ansatz
from mpsqcnn.training.samples import Ensemble, Samples
from mpsqcnn.training.schedules import SHORTEST_STAGE, Stage
from mpsqcnn.training.screening import screened_gradients
from mpsqcnn.training.shadow_noise import ShadowChain, ShadowNoise, with_changing_noise
from mpsqcnn.training.simulator import Gradients, NoiseSimulator, WindowSimulator
from mpsqcnn.training.streams import Stream

_REVIEW = 0.1  # this share of samples has one layer less, so that the easier task is not forgotten
_RANKING_SHARPNESS = 150.0  # a cross entropy that nearly counts errors, with less variance
_PAPER_SCORES = np.eye(4)

Memory = dict[str, Array]  # a run's "gates", its "scores" if it learns a decoder, and its optimiser

Source = NoiseSimulator | WindowSimulator


class Problem(NamedTuple):
    """Samples are noisy fixed points from `ensemble`, labelled `windows`, or half of each.

    With `shadows`, the scores count in units of their noise in a snapshot of that chain.
    """

    ansatz: Ansatz
    ensemble: Ensemble | None
    windows: LabelledWindows | None
    loss: Loss
    seed: int
    shadows: ShadowChain | None = None

    @property
    def learns_decoder(self) -> bool:
        return self.loss is lost_vote or self.shadows is not None

    def simulators(self, noise: Noise) -> list[Source]:
        found: list[Source] = []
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
    shadow_noise = problem.shadows and ShadowNoise(problem.ansatz, problem.shadows)
    optimiser = (Adam if stage.dataset else Whitened)(memory := dict(memory))
    rng = Stream.TRAINING.rng(problem.seed, *place, steps.start)
    if stage.dataset:
        fixed = Stream.DATASET.rng(problem.seed, stage.noise.layers)
        dataset: Any = simulators[0].draw(fixed, stage.dataset)

    def gradients(simulator: Source, step: int, sharpness: float) -> Gradients:
        network, loss = (memory["gates"], memory.get("scores", _PAPER_SCORES)), problem.loss
        if stage.dataset:
            samples: Any = _minibatch(dataset, stage.batch, step, problem.seed, place)
            return simulator.gradients(*network, samples, loss, sharpness)
        samples = _fresh(simulator, rng, -(-stage.batch // len(simulators)))
        return screened_gradients(simulator, *network, samples, loss, sharpness, rng)

    seen = []
    # The first batches only measure the covariance. A short stage has no steps to spare for them.
    extra = REFRESH if stage.steps < SHORTEST_STAGE and not stage.dataset else 0
    for step in range(steps.start or -extra, steps.stop):
        spread, slopes = 1.0, None
        if shadow_noise:
            spread, *slopes = shadow_noise.at(memory["gates"], memory["scores"])
        parts = (gradients(simulator, step, stage.sharpness / spread) for simulator in simulators)
        found = Gradients(*map(np.concatenate, zip(*parts, strict=True)))
        if slopes:
            found = with_changing_noise(found, memory["scores"], *slopes)
        optimiser.step(found.by_gates, found.by_scores, stage.rate_at(step), step + extra)
        seen.append((found.losses.mean(), found.right.mean()))
    memory["gates"] = nearest_unitary(memory["gates"])
    return memory, Score(*np.mean(seen, axis=0).tolist())


def validate(problem: Problem, stage: Stage, run: Memory, count: int, stream: Stream) -> Score:
    """The score on samples that are the same for every run. Those of noise are all fresh."""
    scores, simulators = run.get("scores", _PAPER_SCORES), problem.simulators(stage.noise)
    sharpness = stage.sharpness if problem.learns_decoder else _RANKING_SHARPNESS
    if problem.shadows:
        sharpness /= ShadowNoise(problem.ansatz, problem.shadows).at(run["gates"], scores)[0]
    seen = []
    for simulator in simulators:
        samples: Any = simulator.draw(
            stream.rng(problem.seed, stage.noise.layers), count // len(simulators)
        )
        found = simulator.distributions(run["gates"], samples)
        losses = problem.loss(found, scores, samples.label, sharpness).losses
        seen.append((losses.mean(), np.mean(np.argmax(found @ scores, axis=1) == samples.label)))
    return Score(*np.mean(seen, axis=0).tolist())


def _fresh(simulator: Source, rng: np.random.Generator, count: int) -> Any:
    samples: Any = simulator.draw(rng, count)
    noise = simulator.noise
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
