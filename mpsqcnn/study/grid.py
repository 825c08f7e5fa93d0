"""The points of a study: a line, a rectangle or a triangle in its parameters."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from keyword import iskeyword
from math import copysign, prod
from typing import Any

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, real_number, whole_number
from mpsqcnn._support.formulas import Formula, folded, number
from mpsqcnn._support.tables import Table

MAX_POINTS = 100_000

Point = tuple[float, ...]  # the values of the swept parameters


class Range(Table):
    """From `start` to `stop`, in so many `points` or in steps of `step`."""

    start: float
    stop: float
    points: int | None = None
    step: float | None = None

    def values(self) -> Array:
        if self.step is None:
            points = whole_number(
                "points", 21 if self.points is None else self.points, 1, MAX_POINTS
            )
            return np.linspace(self.start, self.stop, points)
        if self.points is not None:
            raise InputError("a range has either points or a step, and not both")
        step = real_number("the size of a step", abs(self.step), 1e-100, 1e100)
        steps = rounded(abs(self.stop - self.start) / step)
        real_number("the number of steps", steps, 0, MAX_POINTS - 1)
        return self.start + copysign(step, self.stop - self.start) * np.arange(int(steps) + 1)


class Triangle(Table):
    """Three parameters that are not negative and have a fixed sum, at `points` or a few more."""

    corners: tuple[str, str, str]
    sum: float = 1.0
    points: int = 325


class Grid:
    """`lines` lists the runs of neighbouring points, along two directions and every side."""

    def __init__(self, parameters: Mapping[str, Any], triangle: Triangle | None) -> None:
        self.names = [
            name.strip() for name in (*(triangle.corners if triangle else ()), *parameters)
        ]
        if len({folded(name).lower() for name in self.names}) < len(self.names):
            raise InputError(f"a parameter is given twice among {', '.join(self.names)}")
        if bad := [
            name for name in self.names if not (name.isidentifier() and not iskeyword(name))
        ]:
            raise InputError(f"{bad[0]!r} cannot name a parameter: take a plain word such as lam")
        axes: dict[str, list[float]] = {}
        self.fixed: dict[str, float] = {}
        self.derived: dict[str, Formula] = {}
        for name, given in zip(self.names[3 * bool(triangle) :], parameters.values(), strict=True):
            if isinstance(given, str):
                earlier = [n for n in self.names[: self.names.index(name)] if n != name]
                later = [n.strip() for n, value in parameters.items() if not isinstance(value, str)]
                self.derived[name] = Formula(given, {*earlier, *later})
            elif is_swept(given):
                axes[name] = _axis(name, given)
            else:
                self.fixed[name] = real_number(f"the parameter {name}", given, -1e100, 1e100)
        if len(axes) not in ((0,) if triangle else (1, 2)):
            raise InputError(
                f"a study sweeps one or two parameters, or a triangle, but this sweeps "
                f"{len(axes) + 3 * bool(triangle)}; a range is "
                "{ start = 0, stop = 1, points = 21 }"
            )
        self.swept = self.names[:3] if triangle else list(axes)
        self.shape = "triangle" if triangle else "line" if len(axes) == 1 else "rectangle"
        self.points, self.lines = _triangle(triangle) if triangle else _rectangle(*axes.values())
        # Every parameter's value at a point. It travels to workers, so it holds no list of points.
        self.values = partial(_values, self.swept, self.fixed, self.derived)

    @property
    def steps(self) -> Array:
        """The largest step of each swept parameter."""
        steps = [np.diff(np.unique(axis)).max(initial=0) or 1 for axis in np.transpose(self.points)]
        return np.array(steps) * (np.sqrt(2) if self.shape == "triangle" else 1)


def _values(
    swept: list[str], fixed: Mapping[str, float], derived: Mapping[str, Formula], point: Point
) -> dict[str, float]:
    values = {**dict(zip(swept, point, strict=True)), **fixed}
    for name, formula in derived.items():
        values[name] = formula(values)
    return values


def between(start: Point, end: Point, share: float) -> Point:
    return tuple(rounded(a + share * (b - a)) for a, b in zip(start, end, strict=True))


def is_swept(given: object) -> bool:
    return isinstance(given, Mapping | list | tuple | range | np.ndarray)


def rounded(value: float) -> float:
    """To 13 digits, so that a point that two grids share is found again in the store."""
    return float(f"{value:.13g}") + 0.0


def _axis(name: str, given: Any) -> list[float]:
    if isinstance(given, Mapping):
        given = Range.checked(given, f"parameters.{name}").values()
        given[abs(given) < 1e-14 * abs(given).max()] = 0
    whole_number(f"the number of values of {name}", len(given), 1, MAX_POINTS)
    return sorted(
        {rounded(real_number(f"a value of {name}", number(v), -1e100, 1e100)) for v in given}
    )


def _rectangle(*axes: list[float]) -> tuple[list[Point], list[list[Point]]]:
    whole_number("the number of points", prod(map(len, axes)), 1, MAX_POINTS)
    points = list(product(*axes))
    if len(axes) == 1:
        return points, [points]
    width = len(axes[1])
    rows = [points[k : k + width] for k in range(0, len(points), width)]
    return points, rows + [points[k::width] for k in range(width)]


def _triangle(triangle: Triangle) -> tuple[list[Point], list[list[Point]]]:
    wanted = whole_number("points", triangle.points, 1, MAX_POINTS)
    real_number("the triangle's sum", triangle.sum, 1e-100, 1e100)
    steps = next(n for n in range(1, wanted + 1) if (n + 1) * (n + 2) >= 2 * wanted)

    def point(first: int, second: int) -> Point:
        return tuple(
            rounded(triangle.sum * k / steps) for k in (first, second, steps - first - second)
        )

    rows = [[point(i, j) for j in range(steps + 1 - i)] for i in range(steps + 1)]
    columns = [[point(i, j) for i in range(steps + 1 - j)] for j in range(steps + 1)]
    return [point for row in rows for point in row], [*rows, *columns, [row[-1] for row in rows]]
