"""The one error for bad input, and the checks that many modules share."""

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real

import numpy as np

from mpsqcnn._support.arrays import Array


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause."""


class LimitError(InputError):
    """Input past a stated limit, which stops a study even if only one of its points has it."""


def choose(kind: str, name: object, choices: Collection[str]) -> str:
    """The choice that `name` spells, whatever its letter case and surrounding spaces."""
    known = {choice.lower(): choice for choice in choices}
    if isinstance(name, str) and name in choices:
        return name
    typed = str(name).strip().lower()
    for spelling in (typed, typed.replace("_", "-"), typed.replace("-", "_")):
        if spelling in known:
            return known[spelling]
    close = get_close_matches(typed, known, n=1)
    hint = f"did you mean {known[close[0]]!r}? " if close else ""
    raise InputError(f"unknown {kind} {name!r}: {hint}choose from {', '.join(known.values())}")


def whole_number(name: str, value: object, least: int, most: int) -> int:
    """`value` as an int, if it is a whole number in the closed range."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(f"{name} must be a whole number from {least} to {most}, got {value!r}")
    return int(value)


def real_number(name: str, value: object, least: float, most: float) -> float:
    """`value` as a float, if it is a real number in the closed range."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, got {value!r}")
    return float(value)


def flag(name: str, value: object) -> bool:
    """`value`, if it is true or false. Any text would otherwise count as true, "no" too."""
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise InputError(f"{name} must be true or false, got {value!r}")
    return bool(value)


def finite_array(name: str, value: object) -> Array:
    """A complex copy of `value`, if it is an array of finite numbers."""
    try:
        array = np.array(value, dtype=complex, order="C")
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{name} must be an array of numbers") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds a number that is not finite")
    return array


def instance[Checked](kind: type[Checked], given: object, hint: str = "") -> Checked:
    """`given`, if it is of this class."""
    if not isinstance(given, kind):
        raise InputError(f"expected a {kind.__name__}, got a {type(given).__name__}{hint}")
    return given
