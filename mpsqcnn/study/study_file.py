"""What a study file may hold."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BeforeValidator

from mpsqcnn._support.errors import InputError, whole_number
from mpsqcnn._support.tables import Listed, Table
from mpsqcnn.groundstate.settings import MAX_EXCITATIONS, MAX_OPEN_CHAIN, Settings
from mpsqcnn.operators.models import TRIANGLE_SUM, Model
from mpsqcnn.states.bulk import SHORTEST_CHAIN
from mpsqcnn.study.grid import Grid, Triangle, is_swept
from mpsqcnn.study.measurements import Evaluation


def _by_name(given: Any) -> Any:
    """A list of measurements stands for a table in which each is named by its own text."""
    listed = [given] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple):
        return given
    return {str(text).strip(): text for text in listed}


class Solver(Table):
    length: int | None = None
    excitations: int | None = None
    chi_max: int | None = None
    svd_min: float | None = None
    cell: int | None = None
    max_correlation_length: float | None = None
    max_sweeps: int | None = None
    seed: int | None = None


class StudyFile(Table):
    title: str | None = None
    model: Any = None
    terms: dict[str, Annotated[list[Any], Listed]] | None = None
    spin: float | None = None
    parameters: dict[str, Any] = {}
    triangle: Triangle | None = None
    symmetry: Any = None
    networks: Annotated[list[Any], Listed] | None = None
    measurements: Annotated[dict[str, str], BeforeValidator(_by_name)] = {}
    refine: float | None = None
    known_transitions: Annotated[list[float], Listed] | None = None
    solver: Solver = Solver()
    evaluation: Evaluation = Evaluation()

    def grid(self, model: Model | None) -> Grid:
        """What the file sweeps, or else the built-in model's own path."""
        if not model or self.triangle or any(map(is_swept, self.parameters.values())):
            return Grid(self.parameters, self.triangle)
        usual = StudyFile.checked(model_sweep(model, None))
        return Grid(usual.parameters | self.parameters, usual.triangle)

    def solver_options(self, model: Model | None) -> dict[str, Any]:
        """Every option of `ground_state`, checked and with its default filled in."""
        options = {**(model.solver if model else {}), **self.solver.model_dump(exclude_none=True)}
        length, excitations = options.pop("length", None), options.pop("excitations", 0)
        if length is not None:
            whole_number("length", length, SHORTEST_CHAIN, MAX_OPEN_CHAIN)
        if whole_number("excitations", excitations, 0, MAX_EXCITATIONS) and length is None:
            raise InputError("excitations need an open chain: give a length")
        return {"length": length, "excitations": excitations, **asdict(Settings(**options))}


def model_sweep(model: Model, points: int | None) -> Mapping[str, Any]:
    """The part of a study file that sweeps a built-in model along its own path."""
    points = model.points if points is None else points
    if model.path is None:
        return {"triangle": {"corners": model.parameters, "sum": TRIANGLE_SUM, "points": points}}
    name, start, stop = model.path
    return {"parameters": {name: {"start": start, "stop": stop, "points": points}}}
