"""Successive halving: many runs go through the stages, and after each the best continue."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mpsqcnn._support import archive
from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn._support.workers import Pool
from mpsqcnn.simulation.light_cone import DeviceNoise
from mpsqcnn.training.descent import Memory, Problem, descend, validate
from mpsqcnn.training.losses import cross_entropy
from mpsqcnn.training.optimisers import REFRESH
from mpsqcnn.training.schedules import Stage
from mpsqcnn.training.streams import Stream

_TEST_SAMPLES = 1000  # the paper's test set, for its stopping rule
_SAVE_EVERY = 2.0  # seconds

Round = Sequence[Stage]  # the stages for one number of noise layers


@dataclass
class Progress:
    """All that the rest of a run depends on. The runs are ranked at the end of each stage."""

    runs: list[Memory]
    names: list[int]
    stage: int = 0
    step: int = 0
    total_steps: int = 0
    curve: list[list[float]] = field(default_factory=list)
    finished: bool = False


def began_with_cross_entropy(checkpoint: Path | None) -> bool:
    """Whether the run of this checkpoint has that loss, as all runs of version 1 do."""
    if not (checkpoint and checkpoint.exists()):
        return False
    with archive.reading(checkpoint, "checkpoint") as (header, _):
        return header["version"] == 1 or header["cross_entropy"]


class SuccessiveHalving:
    """Each stretch has its own random stream, so neither workers nor restarts alter the result."""

    def __init__(
        self,
        problem: Problem,
        rounds: Sequence[Round],
        starts: list[Memory],
        threshold: float,
        checkpoint: Path | None,
    ) -> None:
        self.problem, self.threshold = problem, threshold
        self.stages = [stage for round_ in rounds for stage in round_]
        self._round_ends = set(np.cumsum([len(round_) for round_ in rounds]).tolist())
        self._checkpoint = checkpoint
        self._saved = time.monotonic()
        self._identity = self._digest(starts)
        self.progress = Progress(starts, list(range(len(starts))))
        if self._checkpoint and self._checkpoint.exists():
            self._resume(self._checkpoint)
        self._save(now=True)  # an unwritable place should fail before any time is spent

    def _digest(self, starts: Sequence[Memory]) -> str:
        """Of all the settings. Those that version 1 of the checkpoint had give its digest."""
        (layout, readout, device), ensemble, windows, loss, seed, shadows = self.problem
        digest = hashlib.sha256(repr((layout, seed, self.stages, self.threshold)).encode())
        arrays = [start["parameters"] for start in starts]
        arrays += [*ensemble.generators, *ensemble.tensors.values()] if ensemble else []
        for array in arrays:
            digest.update((array.round(8) + 0.0).tobytes())
        later = readout, device, windows and windows.fingerprint, loss.__name__
        if later != (layout.readout, DeviceNoise(), None, cross_entropy.__name__):
            digest.update(repr(later).encode() + b"shadows" * bool(shadows))
        return digest.hexdigest()

    @property
    def work(self) -> int:
        """The steps of all runs in all stages."""
        return sum(stage.runs * stage.steps for stage in self.stages)

    def play(self, pool: Pool, report: Callable[[int, str], None]) -> Memory:
        """The winner."""
        progress = self.progress
        while not progress.finished:
            stage = self.stages[progress.stage]
            accuracy = self._stretch(pool, stage)
            earlier = sum(s.runs * s.steps for s in self.stages[: progress.stage])
            note = f"L = {stage.noise.layers}, " * bool(self.problem.ensemble)
            note += f"accuracy {accuracy:.2%}"
            report(earlier + stage.runs * progress.step, note)
            if progress.step == stage.steps or (stage.dataset and self._passes(pool, stage)):
                self._end_stage(pool, stage)
            self._save()
        return progress.runs[0]

    def _stretch(self, pool: Pool, stage: Stage) -> float:
        progress, qubits = self.progress, self.problem.ansatz.layout.qubits
        length = REFRESH * (10 if qubits <= 8 else 2 if qubits == 16 else 1)
        if stage.dataset:
            length = stage.dataset // stage.batch
        steps = range(progress.step, min(progress.step + length, stage.steps))
        tasks = (
            (self.problem, stage, run, steps, (progress.stage, number))
            for number, run in enumerate(progress.runs)
        )
        runs, scores = zip(*pool.ordered(descend, tasks), strict=True)
        progress.runs, progress.step = list(runs), steps.stop
        progress.total_steps += len(steps)
        progress.curve += [
            [name, progress.total_steps, stage.noise.layers, *score]
            for name, score in zip(progress.names, scores, strict=True)
        ]
        return max(score.accuracy for score in scores)

    def _scores(self, pool: Pool, stage: Stage, count: int, stream: Stream) -> Array:
        tasks = ((self.problem, stage, run, count, stream) for run in self.progress.runs)
        return np.array(pool.ordered(validate, tasks))

    def _passes(self, pool: Pool, stage: Stage) -> bool:
        scores = self._scores(pool, stage, _TEST_SAMPLES, Stream.STOPPING)
        return bool(scores[:, 1].max() >= self.threshold)

    def _end_stage(self, pool: Pool, stage: Stage) -> None:
        progress = self.progress
        progress.stage, progress.step = progress.stage + 1, 0
        progress.finished = progress.stage == len(self.stages) or (
            progress.stage in self._round_ends and not self._passes(pool, stage)
        )
        ranking = np.arange(len(progress.runs))
        if len(ranking) > 1:
            count = min(19_200, max(960, stage.steps * stage.batch // 8))
            ranking = np.argsort(self._scores(pool, stage, count, Stream.VALIDATION)[:, 0])
        kept = np.resize(ranking, 1 if progress.finished else self.stages[progress.stage].runs)
        progress.runs = [progress.runs[k] for k in kept]
        progress.names = [progress.names[k] for k in kept]

    def _save(self, now: bool = False) -> None:
        if self._checkpoint and (now or time.monotonic() > self._saved + _SAVE_EVERY):
            header = {**vars(self.progress), "identity": self._identity}
            header["cross_entropy"] = not self.problem.learns_decoder
            header["runs"] = [list(run) for run in self.progress.runs]
            arrays = {
                f"{name}_{number}": array
                for number, run in enumerate(self.progress.runs)
                for name, array in run.items()
            }
            archive.write(self._checkpoint, "checkpoint", header, arrays, supersede=True)
            self._saved = time.monotonic()

    def _resume(self, path: Path) -> None:
        with archive.reading(path, "checkpoint") as (header, arrays):
            if header["identity"] != self._identity:
                raise InputError(
                    "it is the checkpoint of a run with other settings; repeat that run's command "
                    "to finish it, or delete the file"
                )
            header["runs"] = [
                {name: arrays[f"{name}_{number}"] for name in names}
                for number, names in enumerate(header["runs"])
            ]
            self.progress = Progress(**{name: header[name] for name in vars(self.progress)})
