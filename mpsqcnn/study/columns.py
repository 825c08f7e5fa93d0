"""The names of a study's columns. Each has one owner, so that no value takes another's place."""

from collections import Counter
from collections.abc import Iterable, Sequence

from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.settings import MAX_EXCITATIONS
from mpsqcnn.plotting.lines import EXPECTATIONS
from mpsqcnn.study.measurements import VOTE_PARTS
from mpsqcnn.study.naming import Naming

RESERVED = (
    "energy", "converged", "gap", "gap_error", "chi", "period", "refined", "note", "error",
    "fit_error", *VOTE_PARTS,
    EXPECTATIONS, *Naming.parts,
    *(f"gap_{level}" for level in range(2, MAX_EXCITATIONS + 1)),
)  # fmt: skip


def column_name(measurement: str, part: str) -> str:
    """The phase and the first trained network, whose name is empty, need no prefix."""
    if measurement in ("", "phase"):
        return part
    return f"{measurement}:{part}" if part else measurement


def transition_columns(swept: Sequence[str]) -> list[str]:
    bounds = [f"{name}_{end}" for end in ("low", "high") for name in swept]
    found = "kind", "central_charge", "central_charge_error", "name_before", "name_after"
    boundary = ["boundary"] * (len(swept) > 1)
    return [*swept, "uncertainty", "before", "after", *found, *bounds, "method", *boundary]


def require_distinct(
    claims: Iterable[tuple[str, str, Sequence[str]]], reserved: Iterable[str]
) -> None:
    """Each claim is a kind such as "parameter", its name, and the parts of its columns."""
    owners = dict.fromkeys(reserved, "the table itself")
    for kind, name, parts in claims:
        if not name.strip():
            raise InputError(f"a {kind} needs a name")
        for column in {name, *(column_name(name, part) for part in parts)}:
            if column in owners:
                raise InputError(
                    f"a {kind} cannot be named {name!r}: {owners[column]} uses {column!r}"
                )
            owners[column] = f"the {kind} {name!r}"


def require_distinct_transitions(swept: Sequence[str]) -> None:
    name, uses = Counter(transition_columns(swept)).most_common(1)[0]
    if uses > 1:
        raise InputError(f"a parameter cannot be named {name!r}: transitions.csv uses that name")
