"""A light cone's outputs: from one density matrix where that is cheapest, or else by `routes`."""

from functools import cached_property
from math import inf
from typing import TYPE_CHECKING

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.simulation import pull_back
from mpsqcnn.simulation.evaluation import Output
from mpsqcnn.simulation.light_cone import LightCone
from mpsqcnn.simulation.windows import Mixture
from mpsqcnn.states.halves import halves_bytes, halves_work

if TYPE_CHECKING:
    from mpsqcnn.simulation.routes import Router

_CHEAP_BYTES = 2**25  # of observables as matrices: seven on 8 qubits, or two on 9
_CHEAP_WORK = 2e8  # multiply-adds, which take as long as another route's overhead
_MPO_WORK = 16  # real multiply-adds, over χ³, to pass one site and one index of an MPO's bond
_ROUNDING = 1e-12  # an observable's singular value that is zero but for rounding


class Evaluator:
    """Holds all that does not depend on the state, so that a sweep pays for it once."""

    def __init__(self, cone: LightCone) -> None:
        self.cone = cone
        self._is_pulled_back = cone.readout.observables <= pull_back.FEW_OBSERVABLES
        held = cone.readout.observables if self._is_pulled_back else 1
        self._bytes = 64 * held * 4**cone.width if cone.width <= pull_back.MAX_WIDTH else inf

    def output(self, mixture: Mixture, method: str, tolerance: float, memory: float) -> Output:
        """`tolerance` bounds the outputs' estimated error. `memory` is in bytes."""
        if method == "dense" and self._bytes > memory:
            raise InputError(
                f"the dense method takes up to {pull_back.MAX_WIDTH} qubits within the memory "
                f"limit, but this light cone has {self.cone.width}"
            )
        if method != "dense" and not (method == "auto" and self._suits_dense(mixture, memory)):
            return self._router.output(mixture.on_qubits(), method, tolerance, memory)
        rho = mixture.density_matrix()
        if self._is_pulled_back:
            values = (self._observables @ rho.ravel()).real
        else:
            values = pull_back.pushed_forward(self.cone, rho)
        return Output(self.cone.readout.outputs(values), 0.0, "dense", None)

    def _suits_dense(self, mixture: Mixture, memory: float) -> bool:
        """Only observables that are thin MPOs beat a density matrix that all images share."""
        if self._bytes > _CHEAP_BYTES:
            return False
        if self._bytes + max(map(halves_bytes, mixture.distinct)) > memory:
            return False
        work = sum(map(halves_work, mixture.distinct))
        if work <= _CHEAP_WORK or not self._is_pulled_back:
            return True
        chi = max(map(len, mixture.distinct[0]))
        return work <= _MPO_WORK * self.cone.width * self._bonds * chi**3 * mixture.size

    @cached_property
    def _bonds(self) -> int:
        """The sum of the observables' bonds as MPOs, in the middle of the cone."""
        weights = pull_back.pauli_weights(self.cone)
        halves = weights.reshape(len(weights), 4 ** (self.cone.width // 2), -1)
        return int(np.linalg.matrix_rank(halves, rtol=_ROUNDING).sum())

    @cached_property
    def _observables(self) -> Array:
        return pull_back.dense_observables(self.cone)

    @cached_property
    def _router(self) -> Router:
        from mpsqcnn.simulation.routes import Router  # quimb takes a second to import

        return Router(self.cone)
