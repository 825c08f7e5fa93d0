"""From what a device measured to a phase."""

from dataclasses import dataclass
from math import ceil
from os import PathLike as OSPath

import numpy as np
from scipy.special import ndtri, stdtr

from mpsqcnn._support.arrays import Array, frozen
from mpsqcnn._support.errors import InputError, choose, real_number
from mpsqcnn._support.files import PathLike, as_path
from mpsqcnn.circuits.catalogue import load_circuit
from mpsqcnn.circuits.circuit import Circuit
from mpsqcnn.circuits.shots import UNRESOLVED
from mpsqcnn.experiment.data_files import read_data
from mpsqcnn.experiment.outcomes import SOURCES, histogram, is_reversed
from mpsqcnn.experiment.scores import Scores, count_scores, shadow_scores
from mpsqcnn.experiment.shadows import Shadows
from mpsqcnn.experiment.toolkits import unpacked

_POWER = 0.9  # the chance that `shots_needed` shots settle it, if the lead is as it was measured
_NO_ERROR = 1e-12  # keeps 0/0 away from labels that the circuit can never tell apart


@dataclass(frozen=True, eq=False)
class Classification:
    """What `classify` returns.

    - `label`: the `leader`, or "unresolved" if its confidence is too low.
    - `leader`: the label with the highest score.
    - `confidence`: the probability that endless shots of the same experiment have this leader. It
      counts shot noise alone, and neither the device's errors nor the network's. It is lowered
      where random bits would give the same scores.
    - `labels`, `scores`, `errors`: each label's mean weight, and its standard error. From
      shadows, a score can lie outside 0 to 1.
    - `shots`: how many shots or snapshots there were.
    - `shots_needed`: if unresolved, how many in all would settle it nine times in ten. A lead
      smaller than its error is taken to be that error, so a very close vote can take more.
    """

    label: str
    leader: str
    confidence: float
    labels: tuple[str, ...]
    scores: Array
    errors: Array
    shots: int
    shots_needed: int | None

    def __str__(self) -> str:
        # Rounded down, so that neither a certainty nor a threshold is claimed falsely
        confidence = f"confidence {min(int(self.confidence * 1e4), 9999) / 100:.2f}%"
        if self.shots_needed is None:
            return f"{self.label}, with {confidence} from {self.shots} shots"
        return (
            f"{UNRESOLVED}: {self.leader} leads with {confidence} from {self.shots} shots, "
            f"and about {self.shots_needed} would settle it"
        )

    def __repr__(self) -> str:
        return f"<Classification: {self}>"


def classify(
    network: Circuit | PathLike, data: object, source: str | None = None, confidence: float = 0.99
) -> Classification:
    """Name the phase from a device's shots, and return a `Classification`.

    - `network`: a network, or a name or file for `load_circuit`.
    - `data`: the bits that the network's circuit measured, or `Shadows` of the bare chain. Bits may
      be a result object of Qiskit, Cirq or Braket, a dict of counts, a list or array with one
      outcome for each shot, or the name of a JSON, CSV, text, .npy or .npz file.
    - `source`: "qiskit", which puts the first bit on the right, or "cirq", "pennylane" or "braket",
      which put it on the left. It is needed unless the data's own type tells which.
    - `confidence`: the least with which a label is given.

    The vote is that of Liu, Smith, Knap and Pollmann (arXiv:2211.11786).

    >>> classify("time-reversal-4", {"01": 90, "00": 10}, source="qiskit").label
    'SPT'
    """
    circuit = load_circuit(network)
    required = real_number("confidence", confidence, 0.5, 1 - 1e-9)
    source = source if source is None else choose("source", source, SOURCES)
    if not isinstance(data, str | OSPath):
        return _verdict(circuit, _scores(circuit, data, source), required)
    try:
        scores = _scores(circuit, read_data(as_path(data), len(circuit.readout)), source)
    except InputError as error:
        raise InputError(f"{data}: {error}") from None
    return _verdict(circuit, scores, required)


def _scores(circuit: Circuit, data: object, source: str | None) -> Scores:
    found = unpacked(data, len(circuit.readout))
    if isinstance(found, Shadows):
        if source == "qiskit":
            raise InputError(
                "column k of bits and recipes is qubit k, so leave out the source, and reverse the "
                "columns yourself if they are in Qiskit's order"
            )
        return shadow_scores(circuit, found)
    order = slice(None, None, -1 if is_reversed(found, source) else 1)
    if found.recipes is not None:
        shadows = Shadows(np.asarray(found.outcomes)[:, order], found.recipes[:, order])
        return shadow_scores(circuit, shadows)
    width = len(circuit.decoder).bit_length() - 1
    counts = histogram(found, width).reshape([2] * width).transpose(range(width)[order])
    return count_scores(circuit, counts.ravel())


def _verdict(circuit: Circuit, scores: Scores, required: float) -> Classification:
    unit, possible = np.eye(len(scores.mean)), np.flatnonzero(circuit.decoder.any(axis=0))
    leader = possible[np.argmax(scores.mean[possible])]
    contrasts = unit[leader] - unit[possible[possible != leader]]
    errors = np.maximum(scores.errors(contrasts), _NO_ERROR)
    # Random bits favour some label of a decoder too, so no lead counts for more than the distance
    # of the scores from theirs.
    signal = abs(contrasts @ (scores.mean - circuit.decoder.mean(axis=0))) / errors
    leads = np.minimum(contrasts @ scores.mean / errors, signal.max(initial=0))
    # The leads share the leader's score, so they fail together, and this errs on the safe side.
    confidence = float(np.prod(stdtr(max(scores.freedom, 1), leads)))
    needed = None
    if confidence < required:
        wanted = ndtri(required ** (1 / len(leads))) + ndtri(_POWER)
        needed = _two_digits(scores.shots * max(2, (wanted / max(leads.min(), 1)) ** 2))
    return Classification(
        UNRESOLVED if needed else circuit.labels[leader],
        circuit.labels[leader],
        confidence,
        circuit.labels,
        frozen(scores.mean),
        frozen(scores.errors(unit)),
        scores.shots,
        needed,
    )


def _two_digits(number: float) -> int:
    """Rounded up."""
    unit = 10 ** max(len(str(ceil(number))) - 2, 0)
    return int(ceil(number / unit) * unit)
