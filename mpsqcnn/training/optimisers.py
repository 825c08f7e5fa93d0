"""Update rules. Their whole memory is a dict of arrays, so a checkpoint can hold it."""

from abc import ABC, abstractmethod

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.circuits.gates import gates_from_parameters
from mpsqcnn.training.decoders import normalised
from mpsqcnn.training.pauli_basis import ROTATIONS, exponentials

REFRESH = 20  # steps between two inversions of the gradients' covariance
_SCORE_RATE = 0.7  # over that of the gates


class Optimiser(ABC):
    """`step` moves the unitaries in `memory["gates"]` downhill, and any `memory["scores"]`."""

    def __init__(self, memory: dict[str, Array]) -> None:
        self.memory = memory
        self._whitenings: dict[str, Array] = {}

    @abstractmethod
    def step(self, by_gates: Array, by_scores: Array, rate: float, count: int) -> None:
        """Update number `count` of a stage, from each sample's gradients."""

    def _average(self, name: str, value: Array, decay: float, count: int) -> Array:
        """A running mean, corrected for its start from zero."""
        earlier = self.memory[name] if count else 0
        self.memory[name] = decay * earlier + (1 - decay) * value
        return self.memory[name] / (1 - decay ** (count + 1))


class Whitened(Optimiser):
    """Momentum on the group, times the inverse square root of the gradients' covariance.

    It is Adam with the whole covariance in place of its diagonal. Neighbouring gates share
    most of their directions, so the diagonal alone leaves the problem badly conditioned.
    """

    def step(self, by_gates: Array, by_scores: Array, rate: float, count: int) -> None:
        move = self._move("", by_gates[:, None], count).reshape(-1, 15)
        turns = exponentials(-rate / 2 * move.T).transpose(2, 0, 1)
        self.memory["gates"] = turns @ self.memory["gates"]
        if "scores" in self.memory:
            move = self._move("scores_", by_scores.swapaxes(1, 2), count).T
            self.memory["scores"] = normalised(self.memory["scores"] - _SCORE_RATE * rate * move)

    def _move(self, name: str, gradients: Array, count: int) -> Array:
        """From gradients (sample, row, parameter), whose rows share one covariance."""
        flat = gradients.reshape(-1, gradients.shape[2])
        momentum = self._average(f"{name}momentum", gradients.mean(axis=0), 0.9, count)
        covariance = self._average(f"{name}covariance", flat.T @ flat, 0.98, count)
        if count < REFRESH:  # too few samples yet to tell a flat direction from an unseen one
            return np.zeros(momentum.shape)
        if count % REFRESH == 0:
            scale = float(np.trace(covariance)) / len(covariance) + 1e-20
            levels, basis = np.linalg.eigh(covariance / scale)
            weights = len(gradients) * np.sqrt(len(momentum) / (scale * (abs(levels) + 1e-4)))
            self._whitenings[name] = (basis * weights) @ basis.T
        move = (momentum @ self._whitenings[name]).astype(float)
        # Noise alone gives a root mean square of 0.23. A rare hard sample can give far more.
        return move / max(1.0, np.sqrt(np.mean(move**2)) / 0.25)


class Adam(Optimiser):
    """The paper's rule: Adam on the 15 parameters of each gate."""

    def step(self, by_gates: Array, by_scores: Array, rate: float, count: int) -> None:
        parameters = self.memory["parameters"]
        gradient = parameter_gradient(parameters, by_gates.mean(axis=0).reshape(-1, 15))
        first = self._average("first", gradient, 0.9, count)
        second = self._average("second", gradient**2, 0.999, count)
        self.memory["parameters"] = parameters - rate * first / (np.sqrt(second) + 1e-8)
        self.memory["gates"] = gates_from_parameters(self.memory["parameters"])


def parameter_gradient(parameters: Array, on_group: Array) -> Array:
    """The chain rule through the exponential: δ = (e^A − 1)/A dθ, with A = Σ θ_k ROTATIONS[k]."""
    levels, basis = np.linalg.eigh(1j * np.tensordot(parameters, ROTATIONS[:, 1:, 1:], 1))
    factors = np.exp(-0.5j * levels) * np.sinc(levels / (2 * np.pi))
    jacobian = ((basis * factors[:, None]) @ dagger(basis)).real
    return np.einsum("rk,rkl->rl", on_group, jacobian)
