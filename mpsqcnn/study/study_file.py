"""What a study file may hold."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator, create_model

from mpsqcnn._support.errors import InputError, whole_number
from mpsqcnn._support.tables import Listed, Table
from mpsqcnn.groundstate.settings import MAX_OPEN_CHAIN, Settings
from mpsqcnn.operators.model_family import TRIANGLE_SUM, Model
from mpsqcnn.states.bulk import SHORTEST_CHAIN
from mpsqcnn.study.grid import Grid, Triangle, is_swept
from mpsqcnn.study.measurements import Evaluation

# TOML gives a line at the end of a file to the last table. No parameter or term has these names.
_TOP_LEVEL = "refine", "measurements", "networks", "symmetry", "known_transitions", "title"


def _by_name(given: Any) -> Any:
    """A list of measurements stands for a table in which each is named by its own text.

    A function is named as Python names it.
    """
    listed = [given] if isinstance(given, str) or callable(given) else given
    if not isinstance(listed, list | tuple):
        return given
    named: dict[str, Any] = {}
    for each in listed:
        name = (
            getattr(each, "__name__", type(each).__name__) if callable(each) else str(each).strip()
        )
        if name in named and (callable(each) or callable(named[name])) and each != named[name]:
            raise InputError(f"two measurements are named {name!r}: give a dict of names instead")
        named[name] = each
    return named


def _measurement(given: Any) -> Any:
    if not (isinstance(given, str) or callable(given)):
        raise InputError(f"a measurement is text, or a function of the state; got {given!r}")
    return given


_Measurement = Annotated[str | Callable[..., Any], PlainValidator(_measurement)]


_OPTIONS: dict[str, Any] = {option.name: (option.type, None) for option in fields(Settings)}
_Solver = create_model("Solver", __base__=Table, **_OPTIONS)


def _solver_table(given: Any) -> Table:
    return _Solver.model_validate(given)


class StudyFile(Table):
    title: str | None = None
    model: Any = None
    terms: dict[str, Annotated[list[Any], Listed]] | None = None
    spin: float | None = None
    sites: Annotated[list[Any], Listed] | None = None
    operators: dict[str, Any] | None = None
    filling: Any = None
    magnetisation: Any = None
    parameters: dict[str, Any] = {}
    triangle: Triangle | None = None
    symmetry: Any = None
    networks: Annotated[list[Any], Listed] | None = None
    measurements: Annotated[dict[str, _Measurement], BeforeValidator(_by_name)] = {}
    refine: float | None = None
    known_transitions: Annotated[list[float], Listed] | None = None
    solver: Annotated[Table, PlainValidator(_solver_table)] = _Solver()
    evaluation: Evaluation = Evaluation()

    def grid(self, model: Model | None) -> Grid:
        """What the file sweeps, or else the built-in model's own path."""
        for table, keys in (("parameters", self.parameters), ("terms", self.terms or {})):
            if strayed := [key for key in keys if key.strip().lower() in _TOP_LEVEL]:
                raise InputError(
                    f"{strayed[0]!r} stands under [{table}], but it is a key of the study itself: "
                    "move it to the top of the file, above the first [table]"
                )
        if not model or self.triangle or any(map(is_swept, self.parameters.values())):
            return Grid(self.parameters, self.triangle)
        usual = StudyFile.checked(model_sweep(model, None))
        return Grid(usual.parameters | self.parameters, usual.triangle)

    def solver_options(self, model: Model | None) -> dict[str, Any]:
        """Every option of `ground_state`, checked and with its default filled in."""
        options = {**(model.solver if model else {}), **self.solver.model_dump(exclude_none=True)}
        if "length" in options:  # the phase is that of the chain's bulk
            whole_number("length", options["length"], SHORTEST_CHAIN, MAX_OPEN_CHAIN)
        return dict(vars(Settings(**options)))


def model_sweep(model: Model, points: int | None) -> Mapping[str, Any]:
    """The part of a study file that sweeps a built-in model along its own path."""
    points = model.points if points is None else points
    if model.path is None:
        return {"triangle": {"corners": model.parameters, "sum": TRIANGLE_SUM, "points": points}}
    name, start, stop = model.path
    return {"parameters": {name: {"start": start, "stop": stop, "points": points}}}
