"""The files of a finished study: the table, the transitions, and what the picture needs."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from mpsqcnn._support import archive
from mpsqcnn._support.archive import PathLike
from mpsqcnn._support.errors import InputError
from mpsqcnn.plotting.pictures import draw
from mpsqcnn.plotting.results import Outline, Results
from mpsqcnn.plotting.style import save_picture
from mpsqcnn.version import __version__

_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # text that a spreadsheet would run


def plot(folder: PathLike, pdf: bool = False) -> Figure:
    """Redraw phase-diagram.png in a finished study's folder, from its table alone."""
    results = read_results(Path(folder))
    try:
        figure = draw(results)
    except (KeyError, ValueError) as error:
        raise InputError(f"results.csv in {folder} is not as the study left it: {error}") from None
    save_picture(figure, Path(folder) / "phase-diagram", pdf)
    return figure


def write_results(results: Results, folder: Path) -> None:
    write_csv(results.table, folder / "results.csv")
    if results.transitions is None:
        (folder / "transitions.csv").unlink(missing_ok=True)
    else:
        write_csv(results.transitions, folder / "transitions.csv")
    stamp = {"version": archive.FORMAT_VERSIONS["study"], "mpsqcnn": __version__}
    with archive.replacing(folder / "study.json") as draft:
        draft.write_text(json.dumps({**stamp, "outline": asdict(results.outline)}, indent=1))


def read_results(folder: Path) -> Results:
    try:
        saved = json.loads((folder / "study.json").read_text(encoding="utf-8-sig"))
        if saved["version"] > archive.FORMAT_VERSIONS["study"]:
            raise InputError(f"its format {saved['version']} needs a newer mpsqcnn")
        outline, table = Outline(**saved["outline"]), _read_csv(folder / "results.csv")
        table[outline.swept] = table[outline.swept].astype(float)
        refined = folder / "transitions.csv"
        return Results(outline, table, _read_csv(refined) if refined.exists() else None)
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
