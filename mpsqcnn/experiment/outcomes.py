"""Measured outcomes, in any of the ways in which they are written, as a count of each bitstring."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.circuits.shots import MAX_SHOTS
from mpsqcnn.experiment.shadows import digits

SOURCES = ("qiskit", "cirq", "pennylane", "braket")
NAMED_COLUMNS = "named columns"  # in place of a source: the bits were put in order by their names

_QUOTED = 40  # characters of an outcome that a message shows
_DECIMAL = re.compile(r"0|[1-9][0-9]{0,17}")
_ROUNDED = re.compile(r"[0-9][.,]?[0-9]*e\+[0-9]+")

logger = logging.getLogger("mpsqcnn")


class Shots(NamedTuple):
    """`outcomes` as they were written: keys that have `counts`, or else one for each shot.

    `source` is what the data say of themselves. With `recipes` they are shadows.
    """

    outcomes: Sequence[object] | Array
    counts: Sequence[object] | None = None
    source: str | None = None
    recipes: Array | None = None


def is_reversed(shots: Shots, source: str | None) -> bool:
    """Whether the first bit is on the right."""
    if shots.source in SOURCES and source not in (None, shots.source):
        raise InputError(f"these data come from {shots.source}, but the source is {source}")
    if not (known := shots.source or source):
        raise InputError(
            "these data do not say in which order their bits are, so give the source: qiskit puts "
            "the first bit on the right, and cirq, pennylane and braket put it on the left"
        )
    return known == "qiskit"


def histogram(shots: Shots, width: int) -> Array:
    """How often each bitstring came, read as a binary number from left to right."""
    outcomes, counts = shots.outcomes, shots.counts
    if not len(outcomes):
        raise InputError("there are no shots")
    if isinstance(outcomes, np.ndarray) and outcomes.ndim == 2 and outcomes.shape[1] > 1:
        if outcomes.shape[1] != width:
            raise wrong_width(f"each of the {len(outcomes)} rows", outcomes.shape[1], width)
        codes = np.packbits(digits("bits", outcomes, 1, "0 for +1 and 1 for −1"), axis=1)
        return np.bincount(codes[:, 0] >> (8 - width), minlength=2**width)
    if counts is None:
        if isinstance(outcomes, np.ndarray):
            outcomes, counts = (a.tolist() for a in np.unique(outcomes, return_counts=True))
        else:
            tally = Counter(outcomes)
            outcomes, counts = list(tally), list(tally.values())
    numbers = [_count(*pair) for pair in zip(outcomes, counts, strict=True)]
    if not 0 < sum(numbers) <= MAX_SHOTS:
        raise InputError(f"the counts add up to {sum(numbers)}, not to 1 to {MAX_SHOTS:.0e} shots")
    values = _values(list(outcomes), width, shots.counts is None and sum(numbers) == 2**width)
    return np.bincount(values, numbers, 2**width).astype(np.int64)


def _count(outcome: object, count: object) -> int:
    if isinstance(count, str) and re.fullmatch(r"[0-9]{1,18}([.,]0{1,2})?", count.strip()):
        return int(re.split("[.,]", count)[0])
    if isinstance(count, Real) and not isinstance(count, bool) and count % 1 == 0 and not count < 0:
        return int(float(count))
    raise InputError(
        f"{_quoted(outcome)} has the count {_quoted(count)}, which is no whole number of shots: "
        "give counts in plain digits, and not probabilities"
    )


def _values(outcomes: list[object], width: int, one_for_each: bool) -> list[int]:
    texts = [*map(_text, outcomes)]
    is_binary = all(re.fullmatch("[01]+", text) for text in texts)
    # The number 10 is ten, unless some number is too large for that, and so is a row of bits.
    are_numbers = all(isinstance(outcome, Real) for outcome in outcomes)
    if is_binary and not (are_numbers and max(map(int, texts)) < 2**width):
        return [int(text, 2) for text in zero_padded(texts, width)]
    if all(re.fullmatch("0x[0-9a-f]+|0b[01]+", text) for text in texts):
        values = [int(text, 0) for text in texts]
    elif all(map(_DECIMAL.fullmatch, texts)) and (are_numbers or max(map(int, texts)) < 2**width):
        if one_for_each:
            raise InputError(
                f"{2**width} whole numbers may be as many shots, or a count for each bitstring: "
                "give them as outcomes with their counts"
            )
        values = [*map(int, texts)]
    else:
        prefixed = texts[0].startswith(("0x", "0b"))
        usual = "0x[0-9a-f]+|0b[01]+" if prefixed else "[01]+"
        raise unknown_symbol(next(text for text in texts if not re.fullmatch(usual, text)))
    used = max(values).bit_length()
    if used > width:
        raise wrong_width(f"the outcome {_quoted(texts[values.index(max(values))])}", used, width)
    if used <= width // 2:
        logger.warning(
            "these outcomes are numbers, which do not say how many bits were measured, and only "
            "%d of the network's %d are ever set: check that they come from its circuit",
            used, width,
        )  # fmt: skip
    return values


def _text(outcome: object) -> str:
    """Without the spaces between Qiskit's registers, and what keeps a spreadsheet's cell text."""
    if isinstance(outcome, tuple):
        return "".join(map(_text, outcome))
    if isinstance(outcome, Integral | np.bool_) or (isinstance(outcome, Real) and outcome % 1 == 0):
        return str(int(outcome))  # type: ignore[arg-type]
    text = outcome.decode("ascii", "replace") if isinstance(outcome, bytes) else str(outcome)
    return "".join(text.lower().split()).strip("='\"").replace("_", "").removesuffix(".0")


def zero_padded(texts: Sequence[str], width: int) -> list[str]:
    """Strings of 0 and 1, with the leading zeros that a spreadsheet dropped.

    That must be evident: none has kept one, and some string needed none.
    """
    longest, shortest = max(texts, key=len), min(texts, key=len)
    dropped = not any(text.startswith("0") for text in texts if len(text) > 1)
    if len(longest) < width and dropped:
        raise InputError(
            f"the longest outcome, {_quoted(longest)}, has {len(longest)} digits where {width} "
            "bits are needed. Either they come from another circuit, or a spreadsheet dropped "
            "their leading zeros, or they are decimal: write each with all its bits"
        )
    for text in (longest,) if dropped else (longest, shortest):
        if len(text) != width:
            raise wrong_width(f"the outcome {_quoted(text)}", len(text), width)
    return [text.zfill(width) for text in texts]


def wrong_width(what: str, found: int, width: int) -> InputError:
    return InputError(
        f"{what} has {found} bits where {width} are needed: keep only those that the network "
        "reads out, and check that it is the one that ran"
    )


def unknown_symbol(text: str) -> InputError:
    symbol = next((letter for letter in text.removeprefix("0x") if letter not in "01"), None)
    cause = "is empty" if not text else f"has the symbol {symbol or text!r}, where bits are 0 or 1"
    if _ROUNDED.fullmatch(text):
        cause = "is a number that a spreadsheet rounded: save the column as text"
    return InputError(f"the outcome {_quoted(text)} {cause}")


def _quoted(given: object) -> str:
    text = str(given)
    return repr(text[:_QUOTED] + "…" * (len(text) > _QUOTED))
