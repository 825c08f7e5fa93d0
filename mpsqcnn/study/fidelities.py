"""The measurements that compare each point's state with its neighbours' on the grid."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from math import inf, log, nan
from statistics import fmean

from mpsqcnn._support.errors import InputError, choose
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn.order.fidelity import fidelity
from mpsqcnn.states.mps import MPS
from mpsqcnn.study.grid import Grid, Point
from mpsqcnn.study.measurements import Cells

_HELD_CORNER = 1, 0, 1  # so the first two corners grow at the third's cost, and it at the first's


@dataclass(frozen=True)
class Fidelity:
    """The fidelity per site or its susceptibility, along the swept parameter number `axis`."""

    axis: int
    is_susceptibility: bool

    @classmethod
    def along(cls, name: str, argument: str, grid: Grid) -> Fidelity:
        """`argument` is what stands in the brackets after `name`."""
        keyword, _, parameter = argument.rpartition("=")
        choose(f"argument of {name}", keyword or "parameter", ["parameter"])
        if not (parameter := parameter.strip().strip("'\"")) and len(grid.swept) > 1:
            raise InputError(
                f"{name} needs a direction in a plane: write it like {name}({grid.swept[0]})"
            )
        parameter = choose("swept parameter", parameter or grid.swept[0], grid.swept)
        return cls(grid.swept.index(parameter), name != "fidelity")


def fidelity_cells(
    columns: Mapping[str, Fidelity], grid: Grid, states: Mapping[Point, MPS]
) -> tuple[dict[Point, Cells], dict[Point, str]]:
    """The cells of each point that has a neighbour, and why some could not be compared."""
    cells, errors = defaultdict[Point, Cells](dict), dict[Point, str]()
    for axis in {column.axis for column in columns.values()}:
        onward, sides = dict[Point, float](), defaultdict[Point, list[float]](list)
        for here, there in _steps(grid, axis):
            if here in states and there in states:
                try:
                    with one_blas_thread():
                        onward[here] = found = fidelity(states[here], states[there])
                except InputError as error:
                    errors[here] = f"fidelity: {error}"
                    continue
                curvature = -2 * log(found) / (there[axis] - here[axis]) ** 2 if found else inf
                sides[here].append(curvature)
                sides[there].append(curvature)
        for name, column in columns.items():
            for point in sides if column.axis == axis else ():
                value = fmean(sides[point]) if column.is_susceptibility else onward.get(point, nan)
                cells[point][name] = value
    return cells, errors


def _steps(grid: Grid, axis: int) -> Iterator[tuple[Point, Point]]:
    """Each point with the next one at which this parameter is larger."""
    held = _HELD_CORNER[axis] if grid.shape == "triangle" else 1 - axis
    lines = defaultdict[Point, list[Point]](list)
    for point in sorted(grid.points, key=lambda point: point[axis]):
        lines[point[held : held + 1]].append(point)
    for line in lines.values():
        yield from pairwise(line)
