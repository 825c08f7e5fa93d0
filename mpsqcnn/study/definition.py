"""A study: what a study file may hold, and what it means."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from mpsqcnn.archive import PathLike
from mpsqcnn.errors import InputError, choose, real_number, whole_number
from mpsqcnn.groundstate.settings import MAX_EXCITATIONS, MAX_LENGTH, Settings
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.invariance import breaking_term
from mpsqcnn.operators.models import MODELS, TRIANGLE_SUM, Model
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.qcnn.catalogue import load_circuit
from mpsqcnn.qcnn.circuit import Circuit
from mpsqcnn.qcnn.light_cone import DeviceNoise
from mpsqcnn.qcnn.network import QCNN
from mpsqcnn.states.bulk import SHORTEST_CHAIN
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.study.formulas import Formula
from mpsqcnn.study.grid import Grid, Point, Triangle
from mpsqcnn.study.measurements import Call, Evaluation, Measurement, Network, Phase
from mpsqcnn.tables import Listed, SymmetryTable, Table, read_toml

_USUAL_NETWORK = {"time-reversal": "time-reversal-8", "z2xz2t": "z2xz2t-8"}
RESERVED = (
    "energy", "converged", "phase", "qcnn_phase", "qcnn_error", "qcnn_confidence",
    "period_too_long", "gap", "chi", "period", "refined", "note", "error",
)  # fmt: skip


def _by_name(given: Any) -> Any:
    """A list of measurements stands for a table in which each is named by its own text."""
    listed = [given] if isinstance(given, str) else given
    return (
        {str(text).strip(): text for text in listed} if isinstance(listed, list | tuple) else given
    )


class Solver(Table):
    length: int | None = None
    excitations: int = 0
    chi_max: int | None = None
    svd_min: float = Settings.svd_min
    cell: int | None = None
    max_correlation_length: float = Settings.max_correlation_length
    max_sweeps: int | None = None
    seed: int = 0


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
    solver: Solver | None = None
    evaluation: Evaluation = Evaluation()


class Study:
    """A study with its names looked up, and everything checked that can be before it runs."""

    def __init__(self, given: Mapping[str, Any] | PathLike) -> None:
        folder = Path() if isinstance(given, Mapping) else Path(given).parent
        self.file = file = StudyFile.checked(
            given if isinstance(given, Mapping) else read_toml(given)
        )
        if (file.model is None) == (file.terms is None):
            raise InputError("a study needs either a model or a table of terms, and not both")
        if file.spin and not file.terms:
            raise InputError("spin goes with a table of terms; a model has its own")
        self.model = (
            MODELS[choose("model", file.model, MODELS)] if isinstance(file.model, str) else None
        )
        self.grid = Grid(*_sweep_of(file, self.model))
        self._build = self._builder()
        self.solver = _solver_options(file.solver, self.model)
        self.refine = file.refine and real_number("refine", file.refine, 1e-9, 1e9)

        self.hamiltonians = {point: self.hamiltonian(point) for point in self.grid.points}
        built = {p: h for p, h in self.hamiltonians.items() if isinstance(h, Hamiltonian)}
        if not built:
            raise InputError(str(self.hamiltonians[self.grid.points[0]]))
        example = next(iter(built.values()))
        circuits = self._circuits(folder, example.dim)
        self.symmetry = self._symmetry(circuits, example.dim)
        if file.networks is None and example.dim == 2 and self.symmetry:
            own = self.model and self.symmetry == as_symmetry(self.model.symmetry)
            usual = [n for s, n in _USUAL_NETWORK.items() if as_symmetry(s) == self.symmetry]
            circuits = {
                n: load_circuit(n) for n in (self.model.networks if self.model and own else usual)
            }
        if self.refine and not self.symmetry:
            raise InputError("refine follows the phase, which needs a symmetry")
        self._require_symmetries(built, circuits)
        self.circuits = circuits
        self.columns = self._columns(example)

    def hamiltonian(self, point: Point) -> Hamiltonian | InputError:
        try:
            return self._build(self.grid.values(point))
        except InputError as error:
            return error

    def describe(self, point: Point) -> str:
        return ", ".join(f"{n} = {v:g}" for n, v in zip(self.grid.swept, point, strict=True))

    @property
    def known_transitions(self) -> list[float]:
        """A built-in model's are known only along its own path."""
        model, grid = self.model, self.grid
        if self.file.known_transitions is not None or not (model and model.path) or grid.derived:
            return self.file.known_transitions or []
        usual = all(model.defaults.get(name) == value for name, value in grid.fixed.items())
        return list(model.transitions) if usual and grid.swept == [model.path[0]] else []

    def _builder(self) -> Callable[[dict[str, float]], Hamiltonian]:
        file, grid, model = self.file, self.grid, self.model
        used = {name for formula in grid.derived.values() for name in formula.uses}
        if file.terms is not None:
            terms = {t: [Formula(c, grid.names) for c in cs] for t, cs in file.terms.items()}
            used.update(*(formula.uses for formulas in terms.values() for formula in formulas))
            if unused := [name for name in grid.names if name not in used]:
                raise InputError(f"no term uses the parameter {unused[0]!r}")
            return lambda values: Hamiltonian(
                {
                    text: [formula(values) for formula in formulas]
                    for text, formulas in terms.items()
                },
                file.spin or 0.5,
            )
        if model:
            helpers = {name for name in used if name.lower() not in model.parameters}
            return lambda values: model(**{n: v for n, v in values.items() if n not in helpers})
        if not callable(file.model):
            raise InputError(
                f"a model is a name, or a function of the parameters; got {file.model!r}"
            )
        return lambda values: _checked_hamiltonian(file.model(**values))

    def _circuits(self, folder: Path, dim: int) -> dict[str, Circuit]:
        circuits: dict[str, Circuit] = {}
        for number, given in enumerate(self.file.networks or (), 1):
            if isinstance(given, Circuit):
                name, circuit = f"network-{number}", given
            elif isinstance(given, str | Path):
                is_file = Path(given).suffix or (folder / given).is_file()
                name = Path(given).stem if is_file else str(given).strip().lower()
                circuit = load_circuit(folder / given if is_file else given)
            else:
                raise InputError(f"a network is a name, a file or a Circuit; got {given!r}")
            circuits[f"{name}-{number}" if name in circuits else name] = circuit
        if circuits and dim != 2:
            raise InputError(f"networks act on qubits, but this chain has spin {(dim - 1) / 2:g}")
        return circuits

    def _symmetry(self, circuits: dict[str, Circuit], dim: int) -> Symmetry | None:
        given = self.file.symmetry
        if given is None:
            theirs = next((c.symmetry for c in circuits.values() if c.symmetry), "time-reversal")
            given = self.model.symmetry if self.model else theirs
        if isinstance(given, Mapping):
            return SymmetryTable.checked(given, "symmetry").symmetry(dim)
        return None if str(given).strip().lower() == "none" else as_symmetry(given, dim)

    def _require_symmetries(
        self, built: dict[Point, Hamiltonian], circuits: dict[str, Circuit]
    ) -> None:
        needed = {self.symmetry: 'the study (set another symmetry, or "none")'}
        needed |= {circuit.symmetry: f"the network {name}" for name, circuit in circuits.items()}
        for symmetry, user in needed.items():
            for point, hamiltonian in built.items() if symmetry else ():
                if symmetry and (term := breaking_term(hamiltonian, symmetry)):
                    raise InputError(
                        f"the term {term!r} breaks the symmetry {symmetry.name!r} of {user}, "
                        f"at {self.describe(point)}"
                    )

    def _columns(self, example: Hamiltonian) -> dict[str, Measurement]:
        """Each measurement under the name that starts its columns. The first network's is empty."""
        settings = self.file.evaluation
        DeviceNoise(settings.depolarising, settings.readout)
        real_number("tolerance", settings.tolerance, 1e-12, 1)
        real_number("memory", settings.memory, 1e-3, 1e4)
        length = self.solver["length"]
        columns: dict[str, Measurement] = {"phase": Phase(self.symmetry)} if self.symmetry else {}
        for name, circuit in self.circuits.items():
            if length and length < circuit.qubits:
                raise InputError(f"the network {name} needs {circuit.qubits} sites, not {length}")
            first = isinstance(circuit, QCNN) and "" not in columns
            columns["" if first else name] = Network(circuit, settings)
        usual = {"entropy": "entropy"} | (
            {} if length else {"correlation_length": "correlation_length"}
        )
        taken = [*RESERVED, *columns, *self.grid.names]
        if clash := [name for name in (*RESERVED, *usual) if name in self.grid.names]:
            raise InputError(
                f"{clash[0]!r} names a column of the table, so no parameter can have it"
            )
        # A product state with the Hamiltonian's period shows up what no state could be asked.
        sites = [np.arange(1.0, example.dim + 1)[None, :, None] ** k for k in range(example.cell)]
        trial = InfiniteMPS([site ** (1 / example.cell) for site in sites], 0)
        for name, text in (usual | self.file.measurements).items():
            if name in taken or not name.strip() or name.startswith("p_"):
                raise InputError(
                    f"a measurement cannot be named {name!r}: the table uses that name"
                )
            columns[name] = Call(text, self.symmetry)
            try:
                if name not in usual:
                    columns[name](trial)
            except (InputError, TypeError) as error:
                raise InputError(f"the measurement {text}: {error}") from None
        return columns


def _checked_hamiltonian(built: Any) -> Hamiltonian:
    if not isinstance(built, Hamiltonian):
        raise InputError(f"a model function must return a Hamiltonian, got {type(built).__name__}")
    return built


def _sweep_of(file: StudyFile, model: Model | None) -> tuple[dict[str, Any], Triangle | None]:
    """What the file sweeps, or else the built-in model's own path."""
    swept = any(np.ndim(value) or isinstance(value, Mapping) for value in file.parameters.values())
    if swept or file.triangle or not model:
        return file.parameters, file.triangle
    usual = model_sweep(model, None)
    triangle = Triangle(**usual["triangle"]) if "triangle" in usual else None
    return usual.get("parameters", {}) | file.parameters, triangle


def model_sweep(model: Model, points: int | None) -> dict[str, Any]:
    """The part of a study file that sweeps a built-in model along its own path."""
    if model.path is None:
        size = {} if points is None else {"points": points}
        return {"triangle": {"corners": model.parameters, "sum": TRIANGLE_SUM, **size}}
    name, start, stop = model.path
    size = {"points": model.points if points is None else points}
    return {"parameters": {name: {"start": start, "stop": stop, **size}}}


def _solver_options(table: Solver | None, model: Model | None) -> dict[str, Any]:
    options = {
        **(model.solver if model else {}),
        **(table.model_dump(exclude_unset=True) if table else {}),
    }
    length, excitations = options.pop("length", None), options.pop("excitations", 0)
    if length is not None:
        whole_number("length", length, SHORTEST_CHAIN, MAX_LENGTH)
    if whole_number("excitations", excitations, 0, MAX_EXCITATIONS) and length is None:
        raise InputError("excitations need an open chain: give a length")
    return {"length": length, "excitations": excitations, **asdict(Settings(**options))}
