"""A finished study, read back from its folder."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from mpsqcnn._support.errors import InputError, whole_number
from mpsqcnn._support.files import PathLike, as_path
from mpsqcnn.states.mps import MPS
from mpsqcnn.study.folder import read_index, read_results
from mpsqcnn.study.grid import Point
from mpsqcnn.study.store import Store
from mpsqcnn.study.summary import summary


class StoredStudy:
    """A finished study, as `load_study` reads it from its `folder`.

    - `table`: one row for each point, as `sweep` returned it.
    - `transitions`: one row for each that was located; empty if the study was not refined.

    Printed, it lists the points, the phases and the transitions.
    """

    def __init__(self, folder: Path) -> None:
        index = read_index(folder)
        results = read_results(folder, index)
        self.table: pd.DataFrame = results.table
        self.transitions = pd.DataFrame() if results.transitions is None else results.transitions
        self.table.attrs["outline"] = asdict(index.outline)
        if index.symmetries is not None:
            self.table.attrs["symmetries"] = index.symmetries
        if results.transitions is not None:
            self.table.attrs["transitions"] = results.transitions.to_dict("records")
        self._index, place = index, folder.resolve()
        # Results that were moved aside leave their points where they were.
        is_aside = place.parent.name == "earlier" and not (place / "points").is_dir()
        self._store = Store(place.parents[1] if is_aside else place, create=False)

    def state(self, row: int | pd.Series[Any] | Mapping[str, float]) -> MPS:
        """The ground state of one point, which knows its Hamiltonian.

        - `row`: the number of a row of `table`, a row itself, or a dict of the swept parameters.
        """
        swept, point = self._index.outline.swept, self._point(row)
        place = ", ".join(f"{name} = {value:g}" for name, value in zip(swept, point, strict=True))
        rows = self.table[(self.table[swept] == list(point)).all(axis=1)]
        if rows.empty:
            raise InputError(f"the study has no point at {place}")
        if pd.isna(rows["energy"].iloc[0]):
            raise InputError(f"the point at {place} failed: {rows['error'].iloc[0]}")
        keys = self._index.keys
        key = (
            self._key_by_energy(rows["energy"].iloc[0], place) if keys is None else keys.get(point)
        )
        record = self._store.read(key, with_state=True) if key else None
        if not (record and record.state):
            raise InputError(
                f"the file of the point at {place} is missing or damaged: run the study again"
            )
        return record.state

    def _point(self, row: Any) -> Point:
        swept, count = self._index.outline.swept, len(self.table)
        if isinstance(row, Integral):
            row = self.table.iloc[whole_number("a row number", row, -count, count - 1)]
        elif isinstance(row, pd.DataFrame) and len(row) == 1:
            row = row.iloc[0]
        elif hasattr(row, "_asdict"):  # from `itertuples`
            row = row._asdict()
        try:
            return tuple(float(row[name]) for name in swept)
        except LookupError, TypeError, ValueError:
            raise InputError(
                f"a row is a whole number, or one row of the table with {', '.join(swept)}; "
                f"got a {type(row).__name__}"
            ) from None

    def _key_by_energy(self, energy: float, place: str) -> str | None:
        """Before version 4 of study.json, only its energy's last digits tie a row to its file."""
        keys = [key for key, stored in self._energies.items() if stored == energy]
        if keys and max(len(keys), (self.table["energy"] == energy).sum()) > 1:
            raise InputError(
                f"this folder is from before rows named their files, and the point at {place} "
                "shares its energy with another: run the study again"
            )
        return keys[0] if keys else None

    @cached_property
    def _energies(self) -> dict[str, float]:
        return {key: record.solved["energy"] for key, record in self._store.records()}

    def __repr__(self) -> str:
        return "\n".join(filter(None, [self._index.outline.title, summary(self.table)]))


def load_study(folder: PathLike) -> StoredStudy:
    """Open a finished study, without computing or changing anything.

    - `folder`: the one that the study wrote.

    Returns a `StoredStudy`, with the study's `table`, its `transitions` and each row's `state`.
    """
    return StoredStudy(as_path(folder))
