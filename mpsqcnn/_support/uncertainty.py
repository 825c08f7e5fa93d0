"""Numbers written to the digits that their uncertainty leaves."""

from math import isfinite

_PLAIN = range(-5, 7)  # powers of ten that are written without an exponent
_DOUBLE = 15  # the digits that a float holds


def with_uncertainty(value: float, error: float | None) -> str:
    """The error to two digits, and the value to the same place. With no error, six digits.

    >>> with_uncertainty(0.968472, 0.00123), with_uncertainty(3071.1, 885.9)
    ('0.9685 ± 0.0012', '3070 ± 890')
    """
    if not (error and isfinite(error) and isfinite(value)):
        return f"{value:.6g}"
    error = max(abs(error), abs(value) * 10.0 ** (1 - _DOUBLE))
    places = 1 - _power(error)
    value = round(value, places) + 0.0
    size = _power(value or error)
    decimals = f".{max(places, 0)}f"
    written = format(value, decimals if size in _PLAIN else f".{max(size + places, 0)}e")
    bar = format(round(error, places), decimals if _power(error) in _PLAIN else ".1e")
    return f"{written} ± {bar}"


def _power(number: float) -> int:
    """Of ten, once the number is rounded to two digits."""
    return int(f"{number:.1e}".partition("e")[2])
