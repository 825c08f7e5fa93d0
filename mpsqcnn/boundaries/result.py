"""What a search along a path can find. Positions run from 0 at its start to 1 at its end."""

from math import nan
from typing import NamedTuple

FIRST_ORDER, CONTINUOUS, BKT, UNRESOLVED = "first-order", "continuous", "BKT", "unresolved"


class Located(NamedTuple):
    """A transition. `method` says in words where the position and its uncertainty come from.

    `may_reopen` marks a gap that may close at a single point, with another gapped phase beyond.
    """

    position: float
    uncertainty: float
    kind: str
    method: str
    central_charge: float = nan
    central_charge_error: float = nan
    may_reopen: bool = False


class Doubt(NamedTuple):
    """No single transition explains what was seen. The solver should look at this position.

    `is_adrift` says that the branches found no minimum, as the solver would not, after minutes.
    """

    position: float = 0.5
    is_adrift: bool = False


Finding = Located | Doubt | None  # None: the state changes smoothly
