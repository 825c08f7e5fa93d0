"""A network's score for each label, with its error, from counts or from shadows."""

from functools import lru_cache
from math import lcm
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.circuits.circuit import MAX_LABELS, Circuit
from mpsqcnn.circuits.observable import symmetrised
from mpsqcnn.experiment.shadows import Shadows
from mpsqcnn.experiment.snapshots import ESTIMATES, MAX_WINDOW, on_each_qubit, window_codes
from mpsqcnn.simulation.light_cone import DeviceNoise, light_cone
from mpsqcnn.simulation.pull_back import pauli_weights

# Of each label's best bitstring, after Jeffreys, so that three equal shots are not a certainty
_PRIOR_SHOTS = 0.5


class Scores(NamedTuple):
    """Each label's `mean` weight over some `shots`.

    A combination of them has the largest variance that any of the `covariances` gives it, and
    follows Student's law with this many degrees of `freedom`.
    """

    mean: Array
    covariances: list[Array]
    shots: int
    freedom: int

    def errors(self, combinations: Array) -> Array:
        variances = [np.vecdot(combinations @ c, combinations) for c in self.covariances]
        return np.sqrt(np.max(variances, axis=0).clip(0))


def count_scores(circuit: Circuit, counts: Array) -> Scores:
    decoder, shots = circuit.decoder, int(counts.sum())
    mean = counts @ decoder / shots
    deviations = np.vstack([decoder, decoder[decoder.argmax(axis=0)]]) - mean
    weights = np.append(counts, _PRIOR_SHOTS * decoder.any(axis=0))
    return Scores(mean, [deviations.T * weights @ deviations / shots**2], shots, shots)


class _Table(NamedTuple):
    """What each outcome of `width` qubits, from the circuit's qubit `first`, says of each label."""

    first: int
    width: int
    estimates: Array
    covariance: Array  # in the maximally mixed state


def shadow_scores(circuit: Circuit, shadows: Shadows) -> Scores:
    """The mean over the windows, in which those on even and on odd sites count equally."""
    per_site, spare = circuit.qubits // circuit.sites, shadows.qubits - circuit.qubits
    if spare < 0 or spare % per_site:
        raise InputError(
            f"the network needs at least {circuit.qubits} qubits"
            f"{', two for each site' * (per_site - 1)}, but the shadows have {shadows.qubits}"
        )
    period = circuit.symmetry.period if circuit.symmetry else 1
    stride, snapshots = lcm(2, period) * per_site, shadows.encoded
    offsets = range(0, min(stride, spare + 1), per_site)
    values, typical = np.zeros((shadows.snapshots, len(circuit.labels))), []
    for offset in offsets:
        table = _table(circuit, offset // per_site % period)
        starts = range(table.first + offset, table.first + spare + 1, stride)
        codes = (window_codes(chunk, starts, table.width) for chunk in snapshots.chunks())
        means = [table.estimates.take(part.T, axis=0).mean(axis=0, dtype=float) for part in codes]
        values += np.concatenate(means) / len(offsets)
        typical.append(table.covariance / (len(starts) * shadows.snapshots * len(offsets) ** 2))
    mean, covariance, freedom = snapshots.mean(values)
    # Long strings are hit seldom and weigh much, so few snapshots scatter less than they should.
    return Scores(mean, [covariance, np.sum(typical, axis=0)], shadows.snapshots, freedom)


@lru_cache(maxsize=2)
def _table(circuit: Circuit, site: int) -> _Table:
    """For a window on this site, averaged over the circuit's symmetry as its output is."""
    per_site = circuit.qubits // circuit.sites
    cone = light_cone(
        circuit.gates, circuit.readout, circuit.basis, True, DeviceNoise(),
        decoder=circuit.decoder, per_site=per_site,
    )  # fmt: skip
    if cone.width > MAX_WINDOW or len(circuit.labels) > MAX_LABELS:
        raise InputError(
            f"shadows serve networks of up to {MAX_WINDOW} qubits and {MAX_LABELS} labels, since "
            f"each qubit more takes several times the snapshots; this has {cone.width} and "
            f"{len(circuit.labels)}"
        )
    estimates = np.empty((6**cone.width, len(circuit.labels)), np.float32)
    for label, weights in enumerate(np.tensordot(cone.readout.mixing, pauli_weights(cone), 1)):
        weights = symmetrised(weights, circuit.symmetry, per_site, cone.first + site * per_site)
        weights.flat[0] += cone.readout.offset[label]
        estimates[:, label] = on_each_qubit([ESTIMATES] * cone.width, weights)
    return _Table(cone.first, cone.width, estimates, np.cov(estimates.T, ddof=0))
