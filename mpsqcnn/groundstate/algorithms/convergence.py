"""How far an iteration still has to go, and how to get there sooner."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array

_SLOWEST = 0.95  # the ratio of two successive changes beyond which they are taken for noise
_MEMORY = 8  # steps; older ones were taken too far away to be of use
_DEPENDENT = 1e-8  # a relative eigenvalue of the steps' Gram matrix that is only noise
_FIRST_REACH, _MOST_REACH = 2.0, 1e6  # plain steps that an extrapolation may be worth
_LEAST_DAMPING, _RECOVERY = 0.1, 1.2  # of a plain step, and its growth after each one that holds
_EXACT_DAMPING = 0.02  # the least, where a shorter step is sure to descend
_STABLE = 1.15  # damping times stiffness: an iteration diverges from 2 on
_EXTRAPOLATED, _PLAIN = 0.3, 3  # the climb that the gauge error explains, against the expected gain
_LINEAR = 0.1  # a step this short is nearly linear in the error, and can be extrapolated
_ROUNDING = 1e-14  # of an energy per site


def distance_to_go(history: Sequence[Array]) -> float:
    """The geometric tail that the last two stretches of an iteration imply."""
    lag = max(1, len(history) // 5)
    if len(history) < 2:
        return 1.0
    recent = float(np.linalg.norm(history[-1] - history[-1 - lag]))
    ratio = _SLOWEST
    if len(history) > 2 * lag:
        earlier = float(np.linalg.norm(history[-1 - lag] - history[-1 - 2 * lag]))
        ratio = recent / earlier if recent < _SLOWEST * earlier else _SLOWEST
    return recent * ratio / (1 - ratio)


class _Step(NamedTuple):
    """`descent` is about the energy that the step should gain."""

    point: Array
    step: Array
    energy: float
    descent: float


class Anderson:
    """Takes an iteration x → F(x) that should lower the energy to its fixed point.

    It extrapolates from the last few steps (Anderson, J. ACM 12, 547). Left to itself that would
    as soon go to a saddle, so a step that climbs is taken back. Where F overshoots, as it does when
    sites that share a term all move at once, it is damped. If the energies are `exact`, no climb is
    put down to their error.
    """

    def __init__(self, exact: bool = False) -> None:
        self._slack, self._least_damping = (0, _EXACT_DAMPING) if exact else (1, _LEAST_DAMPING)
        self._last: _Step | None = None
        self._history: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
        self._reach, self._damping = _FIRST_REACH, 1.0

    def retreat(self, energy: float) -> Array | None:
        """A shorter step from the last point, if this `energy` is too far above that point's."""
        if not (last := self._last):
            return None
        climb = energy - last.energy - _ROUNDING
        if self._history and climb > self._slack * _EXTRAPOLATED * last.descent:
            self._reach = max(self._reach / 8, 1)
            self._history.clear()
        elif climb > self._slack * _PLAIN * last.descent and self._damping > self._least_damping:
            self._damping /= 3
        else:
            self._reach = min(2 * self._reach, _MOST_REACH)
            return None
        return last.point + self._damping * last.step

    def next(self, point: Array, image: Array, energy: float, gradient: float) -> Array:
        step, last = image - point, self._last
        length = float(np.linalg.norm(step))
        self._last = _Step(point, step, energy, gradient * length)
        if last is not None:
            move, change = point - last.point, step - last.step
            size = np.linalg.norm(change) or 1
            steepest = _STABLE * np.linalg.norm(move) / size if _dot(move, change) < 0 else 1
            self._damping = max(min(1, _RECOVERY * self._damping, steepest), _LEAST_DAMPING)
            self._history.append((move / size, change / size))
        if length > _LINEAR:
            self._history.clear()
        plain = self._damping * step
        if not self._history:
            return point + plain
        moves, changes = map(np.array, zip(*self._history, strict=True))
        rows = changes.view(float)
        weights = np.linalg.solve(
            rows @ rows.T + _DEPENDENT * np.eye(len(rows)), rows @ step.view(float)
        )
        further = -(weights @ moves + self._damping * (weights @ changes))
        if _dot(further + plain, step) < 0:  # the fixed point lies behind: it is a saddle
            further = -further
        return (
            point + plain + further * min(1, self._reach * length / (np.linalg.norm(further) or 1))
        )


def _dot(first: Array, second: Array) -> float:
    return float(np.vdot(first, second).real)
