"""How well a network classifies fresh noisy fixed points, or labelled states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, instance, whole_number
from mpsqcnn._support.files import PathLike
from mpsqcnn.circuits.catalogue import as_network
from mpsqcnn.circuits.network import QCNN
from mpsqcnn.circuits.shots import MAX_SHOTS, leaders, shots_needed
from mpsqcnn.operators.invariance import require_symmetry
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.simulation.light_cone import DeviceNoise
from mpsqcnn.training.classes import checked_fixed_points, ensemble_of
from mpsqcnn.training.labelled_states import Labelled, Labels, States, labelled_states
from mpsqcnn.training.noise import Noise, as_noise
from mpsqcnn.training.sample_network import Ansatz
from mpsqcnn.training.simulator import NoiseSimulator
from mpsqcnn.training.streams import Stream

MAX_SAMPLES = 10**7
_AT_ONCE = 4800

_Part = tuple[Array, Array]  # some samples' true labels by number, and their distributions


@dataclass(frozen=True, eq=False)
class Assessment:
    """A network's record on one kind of samples.

    - `noise`: that of the fixed points, or None for labelled states.
    - `confusion[true, predicted]`: counts the samples, in the order of `labels`. Each is judged by
      one vote of `vote_shots` shots, or by its exact probabilities if that is None.
    - `exact_accuracy`: the accuracy by the exact probabilities, whatever `vote_shots` is.
    - `gaps`: each true label's probability less the largest other one; negative for an error.
    - `shots`: the median number of shots after which a vote is right with 99% confidence.
    """

    noise: Noise | None
    labels: tuple[str, ...]
    confusion: Array
    gaps: Array
    shots: float
    vote_shots: int | None = None

    @property
    def samples(self) -> int:
        return len(self.gaps)

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.samples)

    @property
    def exact_accuracy(self) -> float:
        return float(np.mean(self.gaps > 0))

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
        kind = f"samples at L = {self.noise.layers}" if self.noise else "states"
        vote = f" with {self.vote_shots} shots" if self.vote_shots else ""
        return (
            f"<Assessment: {self.accuracy:.2%} of {self.samples} {kind}{vote}, "
            f"median gap {self.median_gap:.3f}>"
        )


def evaluate(
    network: QCNN | PathLike,
    noise: int | Noise = 2,
    samples: int = 20_000,
    seed: int = 0,
    *,
    shots: int | None = None,
    device: DeviceNoise | None = None,
    symmetry: str | Symmetry | None = None,
    states: States | None = None,
    labels: Labels = None,
) -> Assessment:
    """Test a network, and return its `Assessment`.

    - `network`: a `QCNN`, a shipped network's name, or a file.
    - `noise`, `samples`, `seed`: the test of arXiv:2211.11786, on one window of each noisy fixed
      point, at a random offset. No training run uses these samples, whatever its seed.
    - `shots`: judge each sample by one simulated vote of so many shots. A coin settles a tie.
    - `device`: the `DeviceNoise` that the network runs under.
    - `symmetry`: needed only for a network that has none of its own.
    - `states`, `labels`: test on these, given as to `train`, in place of noisy fixed points.
    """
    network, device = as_network(network), instance(DeviceNoise, device or DeviceNoise())
    seed = whole_number("seed", seed, 0, 2**63)
    if shots is not None:
        whole_number("shots", shots, 1, MAX_SHOTS)
    if states is None:
        kind = as_noise(noise)
        whole_number("samples", samples, 1, MAX_SAMPLES)
        parts = _noisy(network, symmetry or network.symmetry, kind, device, samples, seed)
    else:
        kind, parts = None, _labelled(network, labelled_states(states, labels), device)
    decoder, rng = network.decoder, Stream.VOTES.rng(seed)
    confusion, gaps, needed = np.zeros((decoder.shape[1],) * 2, int), [], []
    for true, found in parts:
        distributions = found.clip(0) / found.clip(0).sum(axis=1, keepdims=True)
        shares = probabilities = distributions @ decoder
        if shots:
            shares = rng.multinomial(shots, distributions) / shots @ decoder
        np.add.at(confusion, (true, np.argmax(leaders(shares) * rng.random(shares.shape), 1)), 1)
        is_true = true[:, None] == np.arange(len(confusion))
        gaps.append(probabilities[is_true] - np.where(is_true, -1, probabilities).max(axis=1))
        needed.append(np.where(gaps[-1] > 0, shots_needed(distributions, decoder), np.inf))
    median_shots = float(np.ceil(np.median(np.concatenate(needed))))
    return Assessment(kind, network.labels, confusion, np.concatenate(gaps), median_shots, shots)


def _noisy(
    network: QCNN,
    symmetry: str | Symmetry | None,
    noise: Noise,
    device: DeviceNoise,
    samples: int,
    seed: int,
) -> Iterator[_Part]:
    if network.spin == 1:
        raise InputError("noise acts on qubits: test a network for spin 1 on labelled states")
    if symmetry is None:
        raise InputError(
            "this network has no symmetry of its own: say which one to test it on, or give states"
        )
    group = as_symmetry(symmetry)
    fixed_points = checked_fixed_points(group, network.provenance.fixed_points or None)
    _require_labels(network, list(fixed_points))
    ensemble = ensemble_of(group, fixed_points, network.labels)
    simulator = NoiseSimulator(Ansatz(network.layout, network.readout, device), ensemble, noise)
    rng = Stream.EVALUATION.rng(seed, noise.layers)
    for done in range(0, samples, _AT_ONCE):
        drawn = simulator.draw(rng, min(_AT_ONCE, samples - done))
        yield drawn.label, simulator.distributions(network.unitaries, drawn)


def _labelled(network: QCNN, states: Sequence[Labelled], device: DeviceNoise) -> Iterator[_Part]:
    _require_labels(network, [label for _, label in states])
    for state, label in states:
        require_symmetry(state.parent, network.symmetry, "the network")
        distribution = network.bitstring_probabilities(state, noise=device)
        yield np.array([network.labels.index(label)]), distribution[None]


def _require_labels(network: QCNN, labels: Sequence[str]) -> None:
    if unknown := [label for label in labels if label not in network.labels]:
        raise InputError(
            f"some samples are {unknown[0]!r}, but the network's labels are "
            f"{', '.join(network.labels)}: give states that have those"
        )
