"""The choice between a light cone's tensor networks, and the error of those that truncate."""

from collections.abc import Sequence
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.simulation import pull_back
from mpsqcnn.simulation.contraction import Contraction, sandwich, sandwich_work
from mpsqcnn.simulation.evaluation import Output
from mpsqcnn.simulation.evolution import Checkpoint, Evolution
from mpsqcnn.simulation.gated_state import OutOfReachError, gated_state, measured_values
from mpsqcnn.simulation.light_cone import LightCone
from mpsqcnn.simulation.plan import Cost

MAX_WORK = 1e13  # multiply-adds for one window
_CHEAP_WORK = 1e11
_CHEAP_BOND = 48
_FLOOR = 32  # bonds this small cost nothing, so they are kept whole
_COARSER = 4.0
_LOOSE = 1e-6  # a tolerance below which the state's MPS is cut too little to beat a contraction
_TRIAL_SHARE = 0.5  # of the best other route's work, that the state's MPS may be on course for
_TRIAL_WORK = 1e9  # a route that costs less is over before an MPS has applied a hundred gates

Windows = Sequence[Sequence[Array]]


class _Route(NamedTuple):
    """A checkpoint and the work left for each window, or else what each way would need."""

    checkpoint: Checkpoint | None
    work: float
    needs: list[str]


class Router:
    """Holds all that does not depend on the state, so that a sweep pays for it once."""

    def __init__(self, cone: LightCone) -> None:
        self.cone = cone
        self._evolutions: dict[tuple[float, int], Evolution] = {}
        self._contractions: dict[tuple[Evolution | None, int], Contraction] = {}

    def output(self, windows: Windows, method: str, tolerance: float, memory: float) -> Output:
        """`tolerance` bounds the outputs' estimated error. `memory` is in bytes."""
        if method == "mps":
            return self._forwards(windows, tolerance, memory, MAX_WORK)
        try:
            return self._to_tolerance(windows, method, tolerance, memory)
        except BaseException:  # even Ctrl-C may have left an evolution halfway through a gate
            self._evolutions.clear()
            self._contractions.clear()
            raise

    def _to_tolerance(
        self, windows: Windows, method: str, tolerance: float, memory: float
    ) -> Output:
        readout = self.cone.readout
        widest = max(windows, key=lambda window: max(len(tensor) for tensor in window))
        cutoff, floor = tolerance / sqrt(2 * len(self.cone.channels) + 1), _FLOOR
        may_gate = method == "auto" and self.cone.unitaries is not None
        while True:
            evolution = self._evolution(cutoff, floor)
            checkpoint, work, needs = self._route(evolution, widest, method, memory, tolerance)
            # What an MPS costs depends on the state's entanglement, so only a trial can tell.
            if may_gate and (allowed := _trial_work(work, tolerance)):
                try:
                    return self._forwards(windows, tolerance, memory, allowed)
                except OutOfReachError as refusal:
                    needs.append(refusal.need)
            if checkpoint is None:
                raise InputError(
                    f"this circuit is out of reach within {memory / 2**30:.3g} GB and "
                    f"{MAX_WORK:.0e} operations: {', and '.join(needs)}; raise the tolerance or "
                    "the memory, or lower χ"
                )
            values = self._mean(evolution, checkpoint, windows, memory)
            if checkpoint.remaining and not checkpoint.deepest_cut:
                return Output(readout.outputs(values), 0.0, "exact", None)
            errors = checkpoint.discarded
            if checkpoint.deepest_cut:
                # A norm alone can miss a light part of an observable that one state weighs heavily.
                coarse = self._evolution(
                    _COARSER * checkpoint.deepest_cut, min(floor, checkpoint.bond) // 2
                )
                rough = self._mean(coarse, coarse.reach(checkpoint.remaining), windows, memory)
                errors = errors + abs(values - rough)
            if (error := readout.error(errors)) <= tolerance:
                return Output(readout.outputs(values), error, "evolution", checkpoint.bond)
            cutoff, floor = cutoff / 2, 2 * floor

    def _forwards(self, windows: Windows, tolerance: float, memory: float, work: float) -> Output:
        # A state that is off by ε moves a probability by at most ε, and a mean sign by twice that.
        spread = 2 if self.cone.readout.weights is None else 1
        values, errors, bond = [], [], 1
        for window in windows:
            state = gated_state(self.cone, window, tolerance / spread, memory, work)
            values.append(measured_values(self.cone, state.window))
            errors.append(spread * state.discarded)
            bond = max(bond, state.bond)
        outputs = self.cone.readout.outputs(np.mean(values, axis=0))
        return Output(outputs, float(np.mean(errors)), "mps", bond)

    def _evolution(self, cutoff: float, floor: int) -> Evolution:
        if (cutoff, floor) not in self._evolutions:
            self._evolutions[cutoff, floor] = Evolution(self.cone, cutoff, floor)
        return self._evolutions[cutoff, floor]

    def _contraction(self, evolution: Evolution, checkpoint: Checkpoint) -> Contraction:
        key = (None if checkpoint is evolution.checkpoints[0] else evolution), checkpoint.remaining
        if key not in self._contractions:
            self._contractions[key] = Contraction(self.cone, checkpoint)
        return self._contractions[key]

    def _mean(
        self, evolution: Evolution, checkpoint: Checkpoint, windows: Windows, memory: float
    ) -> Array:
        if not checkpoint.remaining:
            return np.mean([sandwich(checkpoint, window) for window in windows], axis=0)
        return self._contraction(evolution, checkpoint).values(windows, memory).mean(axis=0)

    def _route(
        self,
        evolution: Evolution,
        window: Sequence[Array],
        method: str,
        memory: float,
        tolerance: float,
    ) -> _Route:
        """How far to evolve the observables. What is left below is contracted exactly."""
        costs: dict[int, Cost] = {}
        best, least = None, MAX_WORK

        def consider(checkpoint: Checkpoint) -> None:
            nonlocal best, least
            if method != "evolution" and checkpoint.remaining not in costs:
                cost = self._contraction(evolution, checkpoint).cost(window, memory)
                costs[checkpoint.remaining] = cost
                if cost.bytes <= memory and cost.multiply_adds < least:
                    best, least = checkpoint, cost.multiply_adds

        needed, count = 0.0, self.cone.readout.observables
        while method != "exact" and evolution.remaining:
            coming = evolution.coming_bond
            # Bytes and multiply-adds for the singular values of a block of two tensors.
            needed = 8 * 6 * (4 * coming) ** 2 * count
            if (
                evolution.bond * max(1, count / pull_back.FEW_OBSERVABLES) > _CHEAP_BOND
                or needed > memory
            ):
                consider(evolution.checkpoints[0])
                if best and self.cone.width <= pull_back.MAX_WIDTH:
                    break  # the evolved observables would be as large as the density matrix
                if least > _CHEAP_WORK:
                    consider(evolution.checkpoints[-1])
                work = 30 * (4 * coming) ** 3 * count
                if needed > memory or work > least or least <= _CHEAP_WORK:
                    break
            evolution.step()
        if method != "exact" and not evolution.remaining:
            evolved = evolution.checkpoints[-1]
            return _Route(evolved, sandwich_work(evolved, window), [])
        consider(evolution.checkpoints[0])
        if best is None:
            return _Route(None, inf, _needs(costs.get(len(self.cone.channels)), needed, tolerance))
        return _Route(best, least, [])


def _trial_work(rival: float, tolerance: float) -> float:
    """What the state's MPS may cost, if the best other route costs `rival`. Zero rules it out."""
    if rival == inf:
        return MAX_WORK if tolerance >= _LOOSE else _CHEAP_WORK
    return _TRIAL_SHARE * rival if tolerance >= _LOOSE and rival > _TRIAL_WORK else 0.0


def _needs(exact: Cost | None, evolving: float, tolerance: float) -> list[str]:
    needs = []
    if exact and exact.bytes < inf:
        needs.append(
            f"exact contraction needs {exact.bytes / 2**30:.3g} GB and "
            f"{exact.multiply_adds:.0e} operations"
        )
    elif exact:
        needs.append("it has too many gates to contract exactly")
    if evolving:
        needs.append(f"truncating to {tolerance:g} needs at least {evolving / 2**30:.3g} GB")
    return needs
