"""What the picture of a study is drawn from."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Outline:
    """What the table's columns mean. `votes` maps each trained network to its prefix and labels."""

    title: str
    shape: str
    swept: list[str]
    model: str | None
    symmetry: str | None
    votes: dict[str, tuple[str, list[str]]]
    expectations: list[str]
    measurements: list[str]
    known_transitions: list[float]


@dataclass(frozen=True, eq=False)
class Results:
    outline: Outline
    table: pd.DataFrame
    transitions: pd.DataFrame | None
