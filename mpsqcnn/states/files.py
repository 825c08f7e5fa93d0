"""States in files of plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mpsqcnn._support import archive
from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError
from mpsqcnn._support.files import PathLike
from mpsqcnn.states.canonical import Branch
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_chain, checked_state


def save_state(state: MPS, path: PathLike) -> None:
    """Write an infinite or finite state to a versioned .npz file of plain arrays."""
    record, arrays = pack_state(checked_state(state), "state")
    archive.write(path, "state", {"state": record}, arrays)


def load_state(path: PathLike) -> InfiniteMPS | FiniteMPS:
    """Read a file from `save_state`, or the state in one of a study's stored points."""
    with archive.reading(path, "state", "point") as (header, arrays):
        return unpack_state(header["state"], arrays, "state")


def pack_state(state: MPS, name: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """A record for a file's header, and arrays whose names start with `name`."""
    sites = len(state.tensors)
    if not isinstance(state, InfiniteMPS):
        return {"sites": sites, "finite": True}, archive.numbered(f"{name}_tensor", state.tensors)
    arrays: dict[str, Array] = {}
    for number, (tensors, schmidt) in enumerate(state.canonical):
        arrays |= archive.numbered(f"{name}_{number}_tensor", tensors)
        arrays |= archive.numbered(f"{name}_{number}_schmidt", schmidt)
    record = {"sites": sites, "finite": False, "branches": len(state.canonical)}
    return {**record, "accuracy": state.stated_accuracy}, arrays


def unpack_state(
    record: Mapping[str, Any], arrays: Mapping[str, Array], name: str
) -> InfiniteMPS | FiniteMPS:
    sites = record["sites"]
    if record["finite"]:
        return FiniteMPS(archive.sequence(f"{name}_tensor", arrays, sites))
    branches = []
    for number in range(record["branches"]):
        tensors = checked_chain(archive.sequence(f"{name}_{number}_tensor", arrays, sites), True)
        schmidt = archive.sequence(f"{name}_{number}_schmidt", arrays, sites)
        for tensor, values in zip(tensors, schmidt, strict=True):
            rows = values[:, None] * tensor.reshape(len(tensor), -1)
            if not np.allclose(rows @ dagger(rows), np.diag(values**2), rtol=0, atol=1e-6):
                raise InputError("its tensors are not in canonical form")
        branches.append(Branch(tensors, schmidt))
    return InfiniteMPS.from_branches(branches, record["accuracy"])
