"""Files of shots: JSON, NumPy's, and tables in text."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.files import starts_with
from mpsqcnn.experiment.text_tables import read_table

MAX_TEXT_BYTES = 2**26  # text takes tens of times its size while it is read
MAX_ARRAY_BYTES = 2**31


def read_data(path: Path, width: int) -> object:
    """What `unpacked` takes. `width` is the number of bits that the network measures."""
    if starts_with(np.lib.format.MAGIC_PREFIX)(path) or starts_with(b"PK")(path):
        return _arrays(path)
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"text may take {MAX_TEXT_BYTES >> 20} MB: save counts, or a .npy file")
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError("it is not UTF-8 text: save it in that encoding")
    if path.suffix.lower() != ".json" and not text.startswith(("{", "[")):
        return read_table(text, width)
    try:  # a printed dict differs from JSON only in its quotes
        return json.loads(text if '"' in text else text.replace("'", '"'), object_pairs_hook=_dict)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON: {error}") from None


def _dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep only the last of two equal keys, and lose the other's shots."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"the key {key!r} comes twice")
        found[key] = value
    return found


def _arrays(path: Path) -> object:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            _require_small(loaded.nbytes)
            return loaded
        with loaded:
            _require_small(sum(entry.file_size for entry in loaded.zip.filelist))
            arrays = dict(loaded)
    except InputError:
        raise
    except Exception as error:  # a damaged zip file can raise nearly anything
        raise InputError(
            f"it holds no plain NumPy arrays ({error}). Save a dict as JSON, and a workbook as CSV"
        ) from None
    if not all(isinstance(array, np.ndarray) for array in arrays.values()):
        raise InputError("it is a zip file, but not NumPy's: save a workbook as CSV")
    return arrays["arr_0"] if list(arrays) == ["arr_0"] else arrays


def _require_small(size: int) -> None:
    if size > MAX_ARRAY_BYTES:
        raise InputError(f"its arrays take more than {MAX_ARRAY_BYTES >> 30} GB")
