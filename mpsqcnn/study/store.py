"""Solved points and searched segments on disk, each named by a hash of what determines it."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mpsqcnn._support import archive
from mpsqcnn._support.errors import InputError
from mpsqcnn._support.files import move_aside
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.states.files import pack_state, unpack_state
from mpsqcnn.states.mps import MPS
from mpsqcnn.study.measurements import UNSTORED, Cells, digest

_SOLVER_REVISION = 5  # raised by any change that makes stored states stale


@dataclass
class Record:
    """The solver's report, and each measurement's cells under its key. `key` is the point's."""

    solved: Cells
    measured: dict[str, Cells] = field(default_factory=dict)
    state: MPS | None = None
    errors: list[str] = field(default_factory=list)
    key: str | None = None


def point_key(hamiltonian: Hamiltonian, solver: dict[str, Any]) -> str:
    described = hamiltonian.fingerprint(solver["length"])
    options = {
        name: repr(value) if name == "algorithm" else value for name, value in solver.items()
    }
    return digest(_SOLVER_REVISION, *described, sorted(options.items()))


class Store:
    """With no folder, nothing is kept."""

    def __init__(self, folder: Path | None, create: bool = True) -> None:
        self._folder = folder and folder / "points"
        if self._folder and create:
            self._folder.mkdir(parents=True, exist_ok=True)

    def read(self, key: str, with_state: bool) -> Record | None:
        """None if the point is missing or any part of its file is damaged."""
        if not self._folder or not (path := self._folder / f"{key}.npz").is_file():
            return None
        try:
            with archive.reading(path, "point") as (header, arrays), zipfile.ZipFile(path) as file:
                if header["key"] != key or file.testzip():
                    return None
                state = unpack_state(header["state"], arrays, "state") if with_state else None
                return Record(header["solved"], header["measured"], state, key=key)
        except InputError:
            return None

    def records(self) -> Iterator[tuple[str, Record]]:
        """Each point that can be read, under its key and without its state."""
        for path in self._folder.glob("*.npz") if self._folder else ():
            if record := self.read(path.stem, with_state=False):
                yield path.stem, record

    def write(self, key: str, record: Record, hamiltonian: Hamiltonian) -> None:
        """A file that cannot be read moves aside, since a later release may have written it."""
        if self._folder and record.state:
            state, arrays = pack_state(record.state, "state")
            header = {
                "key": key,
                "hamiltonian": repr(hamiltonian),
                "state": state,
                "solved": record.solved,
                "measured": {
                    k: v for k, v in record.measured.items() if not k.startswith(UNSTORED)
                },
            }
            path = self._folder / f"{key}.npz"
            if path.exists() and not self.read(key, with_state=True):
                move_aside([path])
            archive.write(path, "point", header, arrays, supersede=True)

    def read_search(self, key: str) -> dict[str, Any] | None:
        """What was found on a segment. None if that is missing or damaged."""
        if not self._folder or not (path := self._search_path(key)).is_file():
            return None
        try:
            with archive.reading(path, "search") as (header, _):
                return dict(header["found"]) if header["key"] == key else None
        except InputError:
            return None

    def write_search(self, key: str, found: dict[str, Any]) -> None:
        if self._folder:
            (path := self._search_path(key)).parent.mkdir(exist_ok=True)
            if path.exists():  # it could not be read
                move_aside([path])
            archive.write(path, "search", {"key": key, "found": found}, {}, supersede=True)

    def _search_path(self, key: str) -> Path:
        assert self._folder
        return self._folder.with_name("searches") / f"{key}.npz"
