"""A study's labelled states as plain arrays, for people who train their own models."""

import json
import logging
from typing import Any

import numpy as np

from mpsqcnn._support.archive import is_archive
from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, whole_number
from mpsqcnn._support.files import PathLike, check_target, saving
from mpsqcnn.experiment.purification import site_qubits
from mpsqcnn.experiment.sampling import sample
from mpsqcnn.states.mps import MAX_LENGTH, MPS
from mpsqcnn.study.loading import load_study
from mpsqcnn.version import __version__

DATASET_VERSION = 1
MAX_DATASET_BYTES = 2**31
_MATRIX_SITES = 4  # by default, which suits spins 1 too
_SHADOW_SITES = 50

logger = logging.getLogger("mpsqcnn")


def dataset(
    folder: PathLike,
    sites: int | None = None,
    snapshots: int | None = None,
    seed: int = 0,
    out: PathLike | None = None,
) -> dict[str, Array]:
    """The labelled states of a finished study, as arrays with one entry for each point.

    - `folder`: the study's. Points that failed are left out.
    - `sites`: of the window, from site 0 or in the middle of an open chain. By default 4, and for
      shadows 50 or the whole chain.
    - `snapshots`: give this many classical shadows of each point, in place of its density matrix.
    - `seed`: of the shadows.
    - `out`: a .npz file to write as well.

    Returns `labels` and `phase_names` as in the study's table, `rows` with each point's row there,
    `parameters` with its `parameter_names`, and either `density_matrices`, or `bits` and `recipes`
    of shape (points, snapshots, qubits) as `Shadows` takes them.
    """
    study = load_study(folder)
    whole_number("seed", seed, 0, 2**63)
    if out is not None:
        check_target(out, is_archive)
    rows = np.flatnonzero(study.table["energy"].notna())
    if not len(rows):
        raise InputError(f"every point of the study in {folder} failed")
    if failed := len(study.table) - len(rows):
        logger.warning("left out %d points that failed", failed)
    sites = _checked_sites(study.state(rows[0]), sites, snapshots, len(rows))
    arrays: dict[str, Array] = {}
    for k, row in enumerate(rows):
        if snapshots is None:
            entries = {"density_matrices": study.state(row).density_matrix(sites).astype(complex)}
        else:
            own = int(np.random.default_rng([seed, int(row)]).integers(2**63))
            shadows = sample(study.state(row), sites, snapshots, seed=own)
            entries = {"bits": shadows.bits, "recipes": shadows.recipes}
        for name, entry in entries.items():
            if not k:
                arrays[name] = np.empty((len(rows), *entry.shape), entry.dtype)
            arrays[name][k] = entry
    table, outline = study.table.iloc[rows], study.table.attrs["outline"]
    words = table.reindex(columns=["phase", "phase_name"]).astype(object).fillna("").to_numpy(str)
    arrays |= {
        "labels": words[:, 0].copy(),
        "phase_names": words[:, 1].copy(),
        "rows": rows,
        "parameters": table[outline["swept"]].to_numpy(float),
        "parameter_names": np.array(outline["swept"]),
    }
    if out is not None:
        _write(out, arrays, {"study": outline["title"], "sites": sites, "seed": seed})
    return arrays


def _checked_sites(state: MPS, sites: int | None, snapshots: int | None, points: int) -> int:
    usual = _MATRIX_SITES if snapshots is None else _SHADOW_SITES
    sites = min(usual, getattr(state, "length", usual)) if sites is None else sites
    sites = whole_number("sites", sites, 1, MAX_LENGTH)
    if snapshots is None:
        levels = [tensor.shape[1] for tensor in state.segment(sites)]
        size = np.dtype(complex).itemsize * 2 ** min(2 * float(np.log2(levels).sum()), 100)
    else:
        size = 2 * site_qubits(state) * sites * whole_number("snapshots", snapshots, 1, 10**9)
    if points * size > MAX_DATASET_BYTES:
        raise InputError(
            f"{points} points would take more than {MAX_DATASET_BYTES >> 30} GB: "
            f"take fewer sites{' or snapshots' * (snapshots is not None)}"
        )
    return sites


def _write(path: PathLike, arrays: dict[str, Array], header: dict[str, object]) -> None:
    stamp = {"format": "mpsqcnn-dataset", "version": DATASET_VERSION, "mpsqcnn": __version__}
    entries: dict[str, Any] = {"header": np.array(json.dumps(stamp | header)), **arrays}
    with saving(path, is_archive) as draft, draft.open("wb") as file:
        np.savez(file, **entries)
