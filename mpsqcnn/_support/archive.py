"""Versioned files of plain arrays, written atomically and read without running any code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn._support.files import PathLike, as_path, saving
from mpsqcnn.version import __version__

FORMAT_VERSIONS = {
    "network": 2,
    "circuit": 2,
    "state": 2,
    "point": 2,
    "checkpoint": 2,
    "study": 4,
    "search": 1,
    "ground-states": 1,
    "dataset": 1,
}
MAX_BYTES = 4 * 2**30


def is_archive(path: Path) -> bool:
    """Whether some release of mpsqcnn wrote this file, and its header is intact."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return bool(_header(arrays)["format"].startswith("mpsqcnn-"))
    except Exception:  # see `reading`
        return False


def write(
    path: PathLike,
    kind: str,
    header: Mapping[str, Any],
    arrays: Mapping[str, Array],
    *,
    supersede: bool = False,
) -> None:
    """Save a NumPy .npz whose entry `header` is JSON text. `supersede` is as for `saving`."""
    stamp = {"format": f"mpsqcnn-{kind}", "version": FORMAT_VERSIONS[kind], "mpsqcnn": __version__}
    entries: dict[str, Any] = {"header": np.array(json.dumps({**stamp, **header})), **arrays}
    with saving(path, is_archive, supersede=supersede) as draft, draft.open("wb") as file:
        np.savez(file, **entries)


@contextmanager
def reading(path: PathLike, *kinds: str) -> Iterator[tuple[dict[str, Any], Mapping[str, Array]]]:
    """The header and the arrays of a file of one of these kinds.

    A missing or malformed entry, met anywhere in the `with` block, is reported as damage.
    """
    wanted = " or ".join(kinds)
    with as_path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                header = _header(arrays)
                kind = header["format"].removeprefix("mpsqcnn-")
                if kind not in kinds:
                    raise InputError(f"it holds a {kind}, not a {wanted}")
                if header["version"] > FORMAT_VERSIONS[kind]:
                    raise InputError(f"its format {header['version']} needs a newer mpsqcnn")
                yield header, arrays
        except InputError as error:
            raise InputError(f"cannot read {path}: {error}") from None
        except Exception as error:  # each of a zip file's bits, flipped, raises something else
            raise InputError(f"{path} is damaged or is no mpsqcnn {wanted} ({error})") from None


def _header(arrays: Any) -> dict[str, Any]:
    if sum(entry.file_size for entry in arrays.zip.filelist) > MAX_BYTES:
        raise InputError(f"it unpacks to more than {MAX_BYTES // 2**30} GB")
    return json.loads(str(arrays["header"]))


def numbered(name: str, arrays: Any) -> dict[str, Array]:
    """Entries name_0, name_1, … for a sequence of arrays."""
    return {f"{name}_{k}": array for k, array in enumerate(arrays)}


def sequence(name: str, arrays: Mapping[str, Array], count: int) -> list[Array]:
    """The inverse of `numbered`."""
    return [arrays[f"{name}_{k}"] for k in range(count)]
