"""The user's own labelled states, from a list or from the folders of studies."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mpsqcnn._support.errors import InputError, choose
from mpsqcnn._support.files import PathLike
from mpsqcnn.circuits.shots import UNRESOLVED
from mpsqcnn.phases.gap import WITHOUT_GAP
from mpsqcnn.states.mps import MPS, checked_state

if TYPE_CHECKING:
    from mpsqcnn.groundstate.result import GroundState

type States = PathLike | Iterable[PathLike] | Iterable[MPS | GroundState[MPS]]
type Labels = str | Iterable[object] | None


class Labelled(NamedTuple):
    state: MPS
    label: str


def labelled_states(states: States, labels: Labels) -> list[Labelled]:
    """Each state with its label. A label of None leaves a state out.

    For studies, `labels` may name a column. By default it is `phase_name`, on the gapped rows.
    """
    if isinstance(states, str | os.PathLike):
        states = [states]
    if not isinstance(states, Iterable) or not (given := list(states)):
        raise InputError("states must be a list of states, or the folder of a study")
    if all(isinstance(item, str | os.PathLike) for item in given):
        found = list(_from_studies(given, labels))
    else:
        named = zip(given, _listed(labels, len(given), "states"), strict=True)
        found = [Labelled(checked_state(getattr(s, "state", s)), name) for s, name in named if name]
    if not found:
        raise InputError("no state has a label")
    return found


def _from_studies(folders: Sequence[Any], labels: Labels) -> Iterator[Labelled]:
    from mpsqcnn.study.loading import load_study  # imports pandas and Matplotlib

    studies = [load_study(folder) for folder in folders]
    rows = [(study, row) for study in studies for _, row in study.table.iterrows()]
    if labels is None:
        labels = [
            None if row["phase"] in WITHOUT_GAP else row.get("phase_name", row["phase"])
            for _, row in rows
        ]
    elif isinstance(labels, str):
        labels = [row[choose("column", labels, list(row.index))] for _, row in rows]
    for (study, row), name in zip(rows, _listed(labels, len(rows), "rows"), strict=True):
        if name and name != UNRESOLVED and np.isfinite(row["energy"]):
            yield Labelled(study.state(row), name)


def _listed(labels: Labels, count: int, what: str) -> list[str]:
    """The labels as text, which is empty where one is missing."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"labels must be a list, with one label for each of the {count} {what}")
    names = ["" if label is None or label != label else str(label).strip() for label in labels]
    if len(names) != count:
        raise InputError(f"there are {count} {what}, but {len(names)} labels")
    return names
