"""How well a network classifies fresh noisy fixed points."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, whole_number
from mpsqcnn._support.files import PathLike
from mpsqcnn.circuits.catalogue import as_network
from mpsqcnn.circuits.network import QCNN
from mpsqcnn.circuits.shots import shots_needed
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.training.classes import training_classes
from mpsqcnn.training.descent import Stream
from mpsqcnn.training.noise import Noise, as_noise
from mpsqcnn.training.simulator import Simulator

MAX_SAMPLES = 10**7
_AT_ONCE = 4800


@dataclass(frozen=True, eq=False)
class Assessment:
    """A network's record on one kind of noise.

    `confusion[true, predicted]` counts samples. A sample's gap is its true label's probability
    minus the largest other one, so it is negative where the network errs. `shots` is the
    median number of measurements after which the majority vote is right with 99% confidence.
    """

    noise: Noise
    labels: tuple[str, ...]
    confusion: Array
    gaps: Array
    shots: float

    @property
    def samples(self) -> int:
        return len(self.gaps)

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.samples)

    @property
    def interval(self) -> tuple[float, float]:
        """The Clopper–Pearson 95% confidence interval of the accuracy."""
        right = int(np.trace(self.confusion))
        wrong = self.samples - right
        low = float(betaincinv(right, wrong + 1, 0.025)) if right else 0.0
        return low, float(betaincinv(right + 1, wrong, 0.975)) if wrong else 1.0

    @property
    def median_gap(self) -> float:
        return float(np.median(self.gaps))

    def __repr__(self) -> str:
        return (
            f"<Assessment: {self.accuracy:.2%} of {self.samples} samples at "
            f"L = {self.noise.layers}, median gap {self.median_gap:.3f}>"
        )


def evaluate(
    network: QCNN | PathLike,
    noise: int | Noise = 2,
    samples: int = 20_000,
    seed: int = 0,
    *,
    symmetry: str | Symmetry | None = None,
) -> Assessment:
    """Test a network as the paper does: one window of each sample, at a random offset.

    The samples come from a random stream that no training run uses, whatever its seed.
    `symmetry` is needed only for a network that has none of its own.
    """
    network, noise = as_network(network), as_noise(noise)
    whole_number("samples", samples, 1, MAX_SAMPLES)
    group = symmetry or network.symmetry
    if group is None:
        raise InputError("this network has no symmetry of its own: say which one to test it on")
    classes = training_classes(as_symmetry(group), network.provenance.fixed_points or None)
    simulator = Simulator(network.layout, classes.ensemble, noise)
    rng = Stream.EVALUATION.rng(whole_number("seed", seed, 0, 2**63), noise.layers)
    confusion, gaps, shots = np.zeros((4, 4), int), [], []
    for done in range(0, samples, _AT_ONCE):
        drawn = simulator.draw(rng, min(_AT_ONCE, samples - done))
        probabilities = simulator.probabilities(network.unitaries, drawn)
        np.add.at(confusion, (drawn.label, probabilities.argmax(axis=1)), 1)
        is_true = drawn.label[:, None] == np.arange(4)
        gaps.append(probabilities[is_true] - np.where(is_true, -1, probabilities).max(axis=1))
        shots.append(np.where(gaps[-1] > 0, shots_needed(probabilities), np.inf))
    median_shots = float(np.ceil(np.median(np.concatenate(shots))))
    return Assessment(noise, network.labels, confusion, np.concatenate(gaps), median_shots)
