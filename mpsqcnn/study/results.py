"""The files of a finished study: the table, the transitions, and what the picture needs."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from mpsqcnn import archive
from mpsqcnn.errors import InputError
from mpsqcnn.version import __version__

_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # text that a spreadsheet would run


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

    def write(self, folder: Path) -> None:
        write_csv(self.table, folder / "results.csv")
        if self.transitions is None:
            (folder / "transitions.csv").unlink(missing_ok=True)
        else:
            write_csv(self.transitions, folder / "transitions.csv")
        stamp = {"version": archive.FORMAT_VERSIONS["study"], "mpsqcnn": __version__}
        with archive.replacing(folder / "study.json") as draft:
            draft.write_text(json.dumps({**stamp, "outline": asdict(self.outline)}, indent=1))

    @classmethod
    def read(cls, folder: Path) -> "Results":
        try:
            saved = json.loads((folder / "study.json").read_text(encoding="utf-8-sig"))
            if saved["version"] > archive.FORMAT_VERSIONS["study"]:
                raise InputError(f"its format {saved['version']} needs a newer mpsqcnn")
            outline, table = Outline(**saved["outline"]), _read_csv(folder / "results.csv")
            table[outline.swept] = table[outline.swept].astype(float)
            refined = folder / "transitions.csv"
            return cls(outline, table, _read_csv(refined) if refined.exists() else None)
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"cannot read the study in {folder}: {error}") from None


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that starts like a formula gets an apostrophe, so that no spreadsheet runs it."""

    def guarded(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    with archive.replacing(path) as draft:
        table.map(guarded).rename(columns=guarded).to_csv(draft, index=False, encoding="utf-8")


def _read_csv(path: Path) -> pd.DataFrame:
    def plain(cell: Any) -> Any:
        return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell

    table = pd.read_csv(path, encoding="utf-8-sig", keep_default_na=False, na_values=[""])
    return table.map(plain).rename(columns=plain)
