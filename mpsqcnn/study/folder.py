"""A study's folder: its tables and pictures, and study.json, which lists them as its own."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from mpsqcnn._support.archive import FORMAT_VERSIONS
from mpsqcnn._support.errors import InputError, flag
from mpsqcnn._support.files import PathLike, as_path, foreign, move_aside, saving
from mpsqcnn.plotting.pictures import draw
from mpsqcnn.plotting.results import Outline, Results
from mpsqcnn.plotting.style import save_picture
from mpsqcnn.study.grid import Point
from mpsqcnn.version import __version__

_INDEX, _TABLE, _TRANSITIONS, _PICTURE = (
    "study.json",
    "results.csv",
    "transitions.csv",
    "phase-diagram",
)
_PNG, _PDF = f"{_PICTURE}.png", f"{_PICTURE}.pdf"
_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # text that a spreadsheet would run


class Index(NamedTuple):
    """study.json. Before version 4 it had no `keys` of the rows' points, and no `symmetries`."""

    outline: Outline
    files: list[str]
    keys: Mapping[Point, str] | None
    symmetries: str | None


def plot(folder: PathLike, pdf: bool = False) -> Figure:
    """Redraw phase-diagram.png in a finished study's folder, from its tables alone.

    - `folder`: the one that the study wrote.
    - `pdf`: whether to write phase-diagram.pdf too.

    Returns the figure.
    """
    folder = as_path(folder)
    index = read_index(folder)
    wanted = check_folder(folder, refined=False, pdf=pdf)
    results = read_results(folder, index)
    with _as_left(folder):
        figure = draw(results)
    if not set(wanted) <= set(index.files):
        _write_index(folder, index._replace(files=[*index.files, *wanted]))
    save_picture(figure, folder / _PICTURE, pdf)
    return figure


def read_results(folder: Path, index: Index) -> Results:
    with _as_left(folder):
        table = _read_csv(folder / _TABLE)
        numbers = [*index.outline.swept, "energy"]
        table[numbers] = table[numbers].astype(float)
        for name in table.columns.intersection(["note", "error"]):
            table[name] = table[name].astype(object).fillna("").astype(str)
        found = _read_csv(folder / _TRANSITIONS) if _TRANSITIONS in index.files else None
    return Results(index.outline, table, found)


@contextmanager
def _as_left(folder: Path) -> Iterator[None]:
    try:
        yield
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"{_TABLE} in {folder} is not as the study left it: {error}") from None


def check_folder(folder: Path, refined: bool, pdf: bool) -> list[str]:
    """The files that a study will write, if none of their names is taken by somebody else's."""
    wanted = [_TABLE, _PNG, *[_TRANSITIONS] * refined, *[_PDF] * flag("pdf", pdf)]
    own = read_index(folder).files if (folder / _INDEX).exists() else []
    for name in wanted:
        if name not in own and (folder / name).exists():
            raise foreign(folder / name)
    return wanted


def write_results(results: Results, keys: Mapping[Point, str], folder: Path, pdf: bool) -> None:
    """If the folder holds other results, they all move aside first, so that none is left stale."""
    tables = {_TABLE: csv_bytes(results.table)}
    if results.transitions is not None:
        tables[_TRANSITIONS] = csv_bytes(results.transitions)
    files = check_folder(folder, _TRANSITIONS in tables, pdf)
    if (folder / _INDEX).exists():
        earlier = read_index(folder)
        stored = {n: (folder / n).read_bytes() for n in earlier.files if n.endswith(".csv")}
        if stored == tables and _plain(earlier.outline) == _plain(results.outline):
            files += earlier.files
        else:
            move_aside([folder / name for name in (*earlier.files, _INDEX)])
    index = Index(results.outline, files, keys, results.table.attrs["symmetries"])
    _write_index(folder, index)  # first, so that a killed run still owns its files
    for name, content in tables.items():
        _write(folder / name, content)
    save_picture(draw(results), folder / _PICTURE, pdf)


def read_index(folder: Path) -> Index:
    """Only the files that are still there are listed."""
    if not (folder / _INDEX).is_file():
        raise InputError(f"{folder} holds no finished study: it has no {_INDEX}")
    try:
        saved = json.loads((folder / _INDEX).read_text(encoding="utf-8-sig"))
        if saved["version"] > FORMAT_VERSIONS["study"]:
            raise InputError(f"its format {saved['version']} needs a newer mpsqcnn")
        outline = Outline(**saved["outline"])
        listed = saved["files"] if saved["version"] > 1 else _files_of_version_1(folder)
        names = (_TABLE, _TRANSITIONS, _PNG, _PDF)
        files = [name for name in names if name in listed and (folder / name).is_file()]
        points = saved.get("points")
        keys = None if points is None else {tuple(point): str(key) for key, *point in points}
        return Index(outline, files, keys, saved.get("symmetries"))
    except InputError as error:
        raise InputError(f"cannot read {folder / _INDEX}: {error}") from None
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{folder / _INDEX} is damaged, or mpsqcnn did not write it ({error!r}): "
            "move it, or choose another folder"
        ) from None


def _files_of_version_1(folder: Path) -> list[str]:
    table = folder / _TABLE
    refined = table.is_file() and b",refined," in table.read_bytes().partition(b"\n")[0]
    return [_TABLE, _PNG, _PDF, *[_TRANSITIONS] * refined]


def _write_index(folder: Path, index: Index) -> None:
    keys = index.keys
    saved = {
        "version": FORMAT_VERSIONS["study"],
        "mpsqcnn": __version__,
        "files": sorted(set(index.files)),
        "outline": asdict(index.outline),
        "symmetries": index.symmetries,
        "points": None if keys is None else [[keys[point], *point] for point in sorted(keys)],
    }
    _write(folder / _INDEX, json.dumps(saved, indent=1).encode())


def _write(path: Path, content: bytes) -> None:
    """Whatever was at stake has been moved aside by now."""
    with saving(path, Path.is_file, supersede=True) as draft:
        draft.write_bytes(content)


def _plain(outline: Outline) -> str:
    return json.dumps(asdict(outline))


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Text that starts like a formula gets an apostrophe, so that no spreadsheet runs it."""

    def guarded(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    return table.map(guarded).rename(columns=guarded).to_csv(index=False).encode()


def _read_csv(path: Path) -> pd.DataFrame:
    def plain(cell: Any) -> Any:
        return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell

    table = pd.read_csv(
        path,
        encoding="utf-8-sig",
        keep_default_na=False,
        na_values=[""],
    )
    return table.map(plain).rename(columns=plain)
