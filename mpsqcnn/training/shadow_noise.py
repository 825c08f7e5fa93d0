"""How noisy a network's scores are when classical shadows estimate them.

A snapshot hits a Pauli string on k qubits once in 3ᵏ times, so a string of weight w adds 3ᵏw² to
the variance (Huang, Kueng and Preskill, arXiv:2002.08953). That is exact for the maximally mixed
state, and is the least that `classify` allows for.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mpsqcnn._support.arrays import Array
from mpsqcnn.circuits.observable import symmetrised
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.training.losses import mean_score
from mpsqcnn.training.program import Program
from mpsqcnn.training.sample_network import NO_NOISE, Ansatz, dense_program
from mpsqcnn.training.simulator import Gradients, Simulator

CHAIN_SITES = 50  # of the chain whose snapshots are counted


class ShadowChain(NamedTuple):
    """The chain that is measured: the scores are averaged over its `symmetry` and its windows."""

    symmetry: Symmetry | None
    qubits_per_site: int


class _Operators(NamedTuple):
    """For each label an operator's Pauli means, which the circuit takes as it does a state's."""

    label: Array
    means: Array


class ShadowNoise(Simulator[_Operators]):
    """One snapshot's standard deviation σ of a lead, over all pairs of labels, and its slopes."""

    def __init__(self, ansatz: Ansatz, chain: ShadowChain, dtype: DTypeLike = np.float32) -> None:
        self._chain, self._program = chain, dense_program(ansatz)
        super().__init__(ansatz, NO_NOISE, [self._program], dtype)
        qubits, letters = ansatz.layout.qubits, 4**chain.qubits_per_site
        self._rarity = reduce(np.multiply.outer, [np.array([1.0, 3, 3, 3])] * qubits).ravel()
        self._rarity[0] = 0
        # Neighbouring windows share a string, so its weights at all places add before squaring.
        self._pattern = np.arange(4**qubits)
        for _ in range(qubits):
            self._pattern[self._pattern % letters == 0] //= letters

    def at(self, gates: Array, scores: Array) -> tuple[float, Array, Array]:
        """σ, and the derivatives of ln σ by the gates and by the scores."""
        count, size = scores.shape[1], len(self._pattern)
        centred = scores - scores.mean(axis=1, keepdims=True)
        blank = _Operators(np.arange(count), np.zeros((count, size), self.dtype))
        self.gradients(gates, centred, blank, mean_score, 1)
        weights = self._state[size : 2 * size, :count].T  # the slopes by the means
        pulls = np.array([self._half_slope(each) for each in weights])
        found = self.gradients(gates, centred, blank._replace(means=pulls), mean_score, 1)
        total, by_scores = found.losses.sum(), found.by_scores.sum(axis=0)
        variance = 2 * total / (count - 1) / CHAIN_SITES
        return float(np.sqrt(variance)), found.by_gates.sum(axis=0) / total, by_scores / total

    def _half_slope(self, weights: Array) -> Array:
        """Half the derivative of one label's variance by its Pauli weights."""

        def averaged(flat: Array) -> Array:
            return symmetrised(flat.reshape([4] * self.ansatz.layout.qubits), *self._chain).ravel()

        sums = np.bincount(self._pattern, averaged(weights), len(weights))
        return averaged(self._rarity * sums[self._pattern])

    def _blocks(self, samples: _Operators) -> Iterator[tuple[slice, Program]]:
        self._place(samples.means)
        yield slice(0, len(samples.label)), self._program


def with_changing_noise(found: Gradients, scores: Array, *slopes: Array) -> Gradients:
    """Gradients that were taken at a fixed σ, corrected by the `slopes` of ln σ.

    The loss depends on scores / σ alone, so a larger σ acts as smaller scores do.
    """
    by_scale = np.tensordot(found.by_scores, scores, 2)
    by_gates, by_scores = (
        (fixed - np.multiply.outer(by_scale, slope)).astype(fixed.dtype)
        for fixed, slope in zip((found.by_gates, found.by_scores), slopes, strict=True)
    )
    return found._replace(by_gates=by_gates, by_scores=by_scores)
