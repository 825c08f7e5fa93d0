"""States in files of plain arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mpsqcnn._support import archive
from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError
from mpsqcnn._support.files import PathLike
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.sites import GivenSites, Site
from mpsqcnn.states.canonical import Branch
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_chain, checked_state

_PARENT_FIELDS = "span", "has_tails", "finite"


def save_state(state: MPS, path: PathLike) -> None:
    """Write a state, with its sites and its Hamiltonian, to a file that `load_state` reads.

    - `state`: infinite, or an open chain.
    - `path`: the file, a versioned .npz of plain arrays.
    """
    record, arrays = pack_state(checked_state(state), "state")
    archive.write(path, "state", {"state": record}, arrays)


def load_state(path: PathLike) -> InfiniteMPS | FiniteMPS:
    """Read a state from a file.

    - `path`: a file from `save_state`, or one of a study's stored points.

    Returns the state, which knows its Hamiltonian if the saved one did.
    """
    with archive.reading(path, "state", "point") as (header, arrays):
        return unpack_state(header["state"], arrays, "state")


def pack_state(state: MPS, name: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """A record for a file's header, and arrays whose names start with `name`."""
    record: dict[str, Any] = {
        "sites": len(state.tensors),
        "finite": not isinstance(state, InfiniteMPS),
    }
    record["pattern"] = [site.to_record() for site in state.pattern]
    arrays: dict[str, Array] = {}
    if parent := state.parent:
        record["parent"] = {
            "cell": parent.cell,
            "pattern": [site.to_record() for site in parent.sites],
            **{field: getattr(parent, field) for field in _PARENT_FIELDS},
        }
        arrays |= archive.numbered(f"{name}_parent", parent.weights)
    if not isinstance(state, InfiniteMPS):
        return record, arrays | archive.numbered(f"{name}_tensor", state.tensors)
    for number, (tensors, schmidt) in enumerate(state.canonical):
        arrays |= archive.numbered(f"{name}_{number}_tensor", tensors)
        arrays |= archive.numbered(f"{name}_{number}_schmidt", schmidt)
    return {**record, "branches": len(state.canonical), "accuracy": state.stated_accuracy}, arrays


def unpack_state(
    record: Mapping[str, Any], arrays: Mapping[str, Array], name: str
) -> InfiniteMPS | FiniteMPS:
    count, parent = record["sites"], None
    # In version 1 every site was a spin, and no state had a parent.
    sites: GivenSites = [*map(Site.from_record, record.get("pattern", ()))] or "spin"
    if saved := record.get("parent"):
        parent = MPO(
            tuple(archive.sequence(f"{name}_parent", arrays, saved["cell"])),
            tuple(map(Site.from_record, saved["pattern"])),
            **{field: saved[field] for field in _PARENT_FIELDS},
        )
    if record["finite"]:
        state = FiniteMPS(archive.sequence(f"{name}_tensor", arrays, count), sites)
        state.parent = parent
        return state
    branches = []
    for number in range(record["branches"]):
        tensors = checked_chain(archive.sequence(f"{name}_{number}_tensor", arrays, count), True)
        schmidt = archive.sequence(f"{name}_{number}_schmidt", arrays, count)
        for tensor, values in zip(tensors, schmidt, strict=True):
            rows = values[:, None] * tensor.reshape(len(tensor), -1)
            if not np.allclose(rows @ dagger(rows), np.diag(values**2), rtol=0, atol=1e-6):
                raise InputError("its tensors are not in canonical form")
        branches.append(Branch(tensors, schmidt))
    return InfiniteMPS.from_branches(branches, record["accuracy"], sites, parent)
