"""Writing files so that nothing is lost: atomically, and with an earlier result moved aside."""

import filecmp
import logging
import os
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from mpsqcnn._support.errors import InputError

PathLike = str | os.PathLike[str]
Kind = Callable[[Path], bool]  # whether a file is of the kind that is about to be written

EARLIER = "earlier"

logger = logging.getLogger("mpsqcnn")


def as_path(given: object) -> Path:
    """`given` as a path, if it is one."""
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"expected the name of a file or folder, got {given!r}")
    return Path(given)


def starts_with(signature: bytes) -> Kind:
    """The kind of file whose first bytes are these."""

    def matches(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(signature)) == signature

    return matches


def check_target(path: PathLike, kind: Kind) -> Path:
    """The path, if it is free or holds an earlier file of this kind."""
    target = as_path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; give a file name")
    if target.exists() and not (target.is_file() and (not target.stat().st_size or kind(target))):
        raise foreign(target)
    return target


def foreign(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way, and mpsqcnn did not write it: move it, or choose another place"
    )


@contextmanager
def saving(path: PathLike, kind: Kind, *, supersede: bool = False) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only once it is whole.

    An earlier file that differs is moved aside, unless the new one is to `supersede` it.
    """
    target = check_target(path, kind)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        at_stake = not supersede and target.exists() and target.stat().st_size
        if at_stake and not filecmp.cmp(draft, target, shallow=False):
            move_aside([target])
        draft.replace(target)
    except OSError as error:  # it would name the draft, or on a full disk nothing
        raise OSError(
            error.errno, f"cannot write it ({error.strerror or error})", str(target)
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def move_aside(paths: Sequence[Path]) -> None:
    """Move files of one folder into a new one, earlier/DATE-TIME, and say so."""
    if not paths:
        return
    parent, stamp = paths[0].parent / EARLIER, time.strftime("%Y%m%d-%H%M%S")
    parent.mkdir(exist_ok=True)
    for attempt in count(1):
        folder = parent / (stamp if attempt == 1 else f"{stamp}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    for path in paths:
        path.rename(folder / path.name)
    logger.warning("moved the earlier %s to %s", ", ".join(path.name for path in paths), folder)
