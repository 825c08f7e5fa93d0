"""A study's results in a few lines of text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import isfinite, nan
from typing import Any

import pandas as pd

from mpsqcnn._support.uncertainty import with_uncertainty

_LISTED = 20  # transitions, which fill a screen

_Transitions = Sequence[Mapping[str, Any]]


def summary(table: pd.DataFrame) -> str:
    """The points, phases and transitions of a table from `sweep`."""
    counts = ", ".join(f"{n} {label}" for label, n in table["phase"].value_counts().items())
    lines = [f"{_counted(len(table), 'point')}: {counts}"]
    if "phase_name" in table:
        lines += [f"{n:6} {name}" for name, n in table["phase_name"].value_counts().items()]
    found, swept = table.attrs.get("transitions", []), table.attrs["outline"]["swept"]
    listed = list(_places(found, swept[0]) if len(swept) == 1 else _boundaries(found))
    rest = [f"and {len(listed) - _LISTED} more"] * (len(listed) > _LISTED)
    return "\n".join([*lines, *listed[:_LISTED], *rest])


def _places(transitions: _Transitions, parameter: str) -> Iterator[str]:
    for found in transitions:
        place = with_uncertainty(found[parameter], found["uncertainty"])
        words = [f"{' to '.join(_names(found))} at {parameter} = {place}", _kind(found)]
        if isfinite(charge := found.get("central_charge") or nan):
            error = found.get("central_charge_error")
            words.append(
                f"c = {with_uncertainty(charge, error) if pd.notna(error) else f'{charge:.2f}'}"
            )
        yield ", ".join(filter(None, words))


def _boundaries(transitions: _Transitions) -> Iterator[str]:
    pairs = Counter((*sorted(_names(found)), _kind(found)) for found in transitions)
    for (first, second, kind), count in pairs.most_common():
        words = f"{_counted(count, 'boundary point')} between {first} and {second}"
        yield ", ".join(filter(None, [words, kind]))


def _names(found: Mapping[str, Any]) -> list[str]:
    """Folders from before version 4 of study.json have only the labels."""
    return [str(found.get(f"name_{side}", found[side])) for side in ("before", "after")]


def _kind(found: Mapping[str, Any]) -> str:
    return kind if isinstance(kind := found.get("kind"), str) else ""


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
