"""The stages of a training run: ours, and the paper's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil, cos, pi
from typing import NamedTuple

from mpsqcnn.circuits.layout import Layout
from mpsqcnn.training.losses import sharpness_of
from mpsqcnn.training.noise import Noise

PRESETS = ("default", "paper")
PAPER_SHARPNESS = 50.0
USUAL_SHOTS = 150
_PAPER_EPOCHS = 12_000
SHORTEST_STAGE = 100
_POLISHING_RATE = 0.03


@dataclass(frozen=True)
class Stage:
    """The best `runs` networks so far each take `steps` steps.

    With a `dataset`, the stage is the paper's: Adam at a constant rate, in epochs over that many
    fixed samples, until the test accuracy is perfect. Otherwise every step has fresh samples.
    `sharpness` is that of the loss.
    """

    noise: Noise
    runs: int
    steps: int
    batch: int
    rate: float
    sharpness: float
    dataset: int | None = None

    def rate_at(self, step: int) -> float:
        if self.dataset:
            return self.rate
        decay = 0.01 + 0.99 * (1 + cos(pi * step / self.steps)) / 2
        return self.rate * decay * min(1, (step + 1) / min(50, self.steps / 2))


class Choices(NamedTuple):
    """What the user has set. Each None is left to the schedule."""

    steps: int | None
    batch: int | None
    restarts: int | None
    sharpness: float | None


Schedule = Callable[[Layout, Noise, Choices, bool], list[Stage]]
# A stage's noise and runs, the share of all steps at which it ends, its rate and its sharpness
_Share = tuple[Noise, int, float, float, float]


def many_bit_stages(
    layout: Layout, noise: Noise, choices: Choices, from_scratch: bool
) -> list[Stage]:
    """A few short starts, and the best two continued on ever longer votes.

    With many bits, nearly every start ends about as well, so little time goes into the search.
    """
    usual_steps, usual_restarts = {16: (1000, 2), 32: (300, 1)}.get(layout.qubits, (3000, 4))
    restarts = choices.restarts or (usual_restarts if from_scratch else 1)
    final, finalists = choices.sharpness or sharpness_of(USUAL_SHOTS), min(restarts, 2)
    shares = [
        (noise, restarts, 0.1, 0.2, min(final, sharpness_of(USUAL_SHOTS / 4))),
        (noise, finalists, 0.6, 0.15, min(final, sharpness_of(USUAL_SHOTS / 2))),
        (noise, finalists, 1.0, 2 * _POLISHING_RATE, final),
    ]
    return _stages(layout, shares, choices.steps or usual_steps, choices.batch or 96)


def two_bit_stages(
    layout: Layout, noise: Noise, choices: Choices, from_scratch: bool
) -> list[Stage]:
    """Many short starts, the best quarter continued, and the best two polished.

    Local minima decide the result, so most of the time goes into finding a good one. The
    polish weights the loss towards the samples that are nearly wrong.
    """
    steps, batch, restarts, sharpness = choices
    usual_steps, usual_restarts = {16: (3000, 2), 32: (600, 1)}.get(layout.qubits, (8000, 16))
    steps, restarts, batch = steps or usual_steps, restarts or usual_restarts, batch or 96
    final = sharpness or 2 * PAPER_SHARPNESS
    early = min(final, PAPER_SHARPNESS if layout.qubits <= 8 else 80)
    finalists = min(restarts, 2)
    lighter = (
        replace(noise, layers=noise.layers - 1) if from_scratch and noise.layers > 1 else noise
    )
    shares = [
        (lighter, restarts, 0.04, 0.2, early),
        (noise, restarts, 0.17, 0.2, early),
        (noise, max(finalists, ceil(restarts / 4)), 0.6, 0.15, early),
        (noise, finalists, 1.0, _POLISHING_RATE, final),
    ]
    return _stages(layout, shares, steps, batch)


def _stages(layout: Layout, shares: Sequence[_Share], steps: int, batch: int) -> list[Stage]:
    pace = 1.0 if layout.qubits <= 8 else 0.6
    stages: list[Stage] = []
    done = 0
    for stage_noise, runs, share, rate, stage_sharpness in shares:
        length = round(share * steps) - done
        if length >= SHORTEST_STAGE or share == 1:
            if not stages:  # in a short run, the first stage that is left does the search
                _, runs, _, rate, _ = shares[0]
            stages.append(Stage(stage_noise, runs, length, batch, pace * rate, stage_sharpness))
            done += length
    return stages


def polishing_stage(schedule: Schedule, layout: Layout, noise: Noise, choices: Choices) -> Stage:
    """All the steps in a gentle last stage."""
    last = schedule(layout, noise, choices._replace(steps=None), False)[-1]
    return replace(
        last, runs=choices.restarts or 1, steps=choices.steps or last.steps, rate=_POLISHING_RATE
    )


def paper_stage(layout: Layout, noise: Noise, choices: Choices, time_reversal: bool) -> Stage:
    """One round of training with the supplement's settings."""
    steps, batch, restarts, sharpness = choices
    large = time_reversal and layout.qubits >= 8 and not layout.uniform
    dataset, batch = 60_000 if large else 30_000, batch or (50 if large else 30)
    steps = steps or _PAPER_EPOCHS * (dataset // batch)
    rate = 5e-4 if noise.layers <= 1 else 1e-4
    return Stage(noise, restarts or 1, steps, batch, rate, sharpness or PAPER_SHARPNESS, dataset)
