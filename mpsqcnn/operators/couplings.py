"""A coupling as a function of the distance r."""

from collections.abc import Callable, Iterable, Mapping
from numbers import Number
from typing import Any

import numpy as np

from mpsqcnn._support.arrays import Array, real_if_all_are
from mpsqcnn._support.errors import InputError
from mpsqcnn._support.formulas import Formula


class Coupling:
    """J(r), from a formula in r and `parameters`, a function of a whole number, or a number."""

    def __init__(self, given: Any, parameters: Mapping[str, float] | None = None) -> None:
        self._given, self._parameters = given, dict(parameters or {})
        self._function: Callable[[int], Any] | None = given if callable(given) else None
        self._known: dict[int, complex] = {}
        if isinstance(given, str):
            self._formula = Formula(given, [*self._parameters, "r"], allow_complex=True)
        elif self._function is None and (isinstance(given, bool) or not isinstance(given, Number)):
            raise InputError(
                f"a coupling is a formula in r such as '1/r**3', or a function; got {given!r}"
            )

    def __call__(self, distances: Iterable[int]) -> Array:
        """Its values, which are real if they all are."""
        return real_if_all_are(np.array([self._at(int(r)) for r in distances], complex))

    def __bool__(self) -> bool:
        return bool(self._given != 0 and self._given != "0")

    def _at(self, r: int) -> complex:
        if r not in self._known:
            try:
                if isinstance(self._given, str):
                    value = self._formula.value({**self._parameters, "r": r})
                else:
                    value = complex(self._function(r) if self._function else self._given)
            except Exception as error:  # whatever a user's function raises
                raise InputError(f"the coupling {self!r} fails at r = {r}: {error}") from None
            if not abs(value) < 1e150:
                raise InputError(f"the coupling {self!r} is not finite at r = {r}")
            self._known[r] = value
        return self._known[r]

    def __repr__(self) -> str:
        if self._function:
            return f"<{getattr(self._given, '__name__', 'function')}>"
        used = self._formula.uses if isinstance(self._given, str) else ()
        values = "".join(f", {n} = {v:g}" for n, v in self._parameters.items() if n in used)
        return repr(f"{self._given}{values}") if values else repr(self._given)
