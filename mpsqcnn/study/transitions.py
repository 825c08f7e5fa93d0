"""The table of a study's transitions."""

from collections.abc import Mapping
from math import inf
from typing import Any

import pandas as pd

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn.boundaries.result import BKT
from mpsqcnn.order.fidelity import fidelity
from mpsqcnn.study.columns import transition_columns
from mpsqcnn.study.grid import Grid, Point
from mpsqcnn.study.refinement import refine
from mpsqcnn.study.searches import Ask, Row, Transition
from mpsqcnn.study.tracing import traced

_CHI = 12  # enough to show a jump between two states


def transition_table(
    grid: Grid, rows: Mapping[Point, Row], states: Mapping[Point, Any], tolerance: float, ask: Ask
) -> pd.DataFrame:
    """Along a line they are in order. In a plane they are in order along each boundary."""

    def infidelity(*points: Point) -> float:
        try:
            with one_blas_thread():
                return 1 - fidelity(*(states[point].cut(_CHI) for point in points))
        except InputError:  # the sites differ, or no eigenvalue stands out
            return 0.0

    lines = [[rows[point] for point in line if point in states] for line in grid.lines]
    found = refine(lines, infidelity, tolerance, ask)
    if grid.shape == "line":
        cells = list(map(_cells, found))
    else:
        boundaries = enumerate(traced(found, grid.steps, tolerance, ask), 1)
        cells = [[*_cells(each), number] for number, boundary in boundaries for each in boundary]
    return pd.DataFrame(cells, columns=transition_columns(grid.swept))


def _cells(transition: Transition) -> list[Any]:
    transition = transition.ascending()
    (low, high, (before, after), _), found = transition
    if found.kind == BKT and (charge := min(before.central_charge, after.central_charge)) < inf:
        found = found._replace(central_charge=charge)
    return [
        *transition.point, transition.uncertainty, before.label, after.label,
        found.kind, found.central_charge, found.central_charge_error, before.name, after.name,
        *low, *high, found.method,
    ]  # fmt: skip
