"""What a study file means."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mpsqcnn._support.errors import InputError, choose, real_number
from mpsqcnn._support.files import PathLike, as_path
from mpsqcnn._support.formulas import Formula
from mpsqcnn._support.tables import read_toml
from mpsqcnn.circuits.catalogue import load_circuit
from mpsqcnn.circuits.circuit import Circuit
from mpsqcnn.circuits.network import QCNN
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.invariance import breaking_term
from mpsqcnn.operators.models import MODELS
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.operators.symmetry_table import SymmetryTable
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.study.columns import RESERVED, require_distinct, require_distinct_transitions
from mpsqcnn.study.grid import Point
from mpsqcnn.study.measurements import Call, Measurement, Network, Phase
from mpsqcnn.study.study_file import StudyFile

_USUAL_NETWORKS: dict[str, tuple[str, ...]] = {
    "time-reversal": ("time-reversal-8",),
    "z2xz2t": ("z2xz2t-8",),
}


class Study:
    """A study with its names looked up, and everything checked that can be before it runs."""

    def __init__(self, given: Mapping[str, Any] | PathLike) -> None:
        folder, table = Path(), given
        if not isinstance(given, Mapping):
            folder, table = as_path(given).parent, read_toml(given)
        self.file = file = StudyFile.checked(table)
        if (file.model is None) == (file.terms is None):
            raise InputError("a study needs either a model or a table of terms, and not both")
        if file.spin is not None and file.terms is None:
            raise InputError("spin goes with a table of terms; a model has its own")
        is_built_in = isinstance(file.model, str)
        self.model = MODELS[choose("model", file.model, MODELS)] if is_built_in else None
        self.grid, self.solver = file.grid(self.model), file.solver_options(self.model)
        self._build = self._builder()

        self.hamiltonians = {point: self.hamiltonian(point) for point in self.grid.points}
        built = {p: h for p, h in self.hamiltonians.items() if isinstance(h, Hamiltonian)}
        if not built:
            raise InputError(str(self.hamiltonians[self.grid.points[0]]))
        example = next(iter(built.values()))
        circuits = self._circuits(folder, example.dim)
        self.symmetry = self._symmetry(circuits, example.dim)
        self.circuits = self._usual_circuits() if file.networks is None else circuits
        self._require_symmetries(built)
        self.columns = self._columns(example)
        self.refine = None if file.refine is None else real_number("refine", file.refine, 1e-9, 1e9)
        if self.refine and not self.symmetry:
            raise InputError("refine follows the phase, which needs a symmetry")
        if self.refine:
            require_distinct_transitions(self.grid.swept)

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
                0.5 if file.spin is None else file.spin,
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
            while name in circuits:
                name = f"{name}-{number}"
            circuits[name] = circuit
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

    def _usual_circuits(self) -> dict[str, Circuit]:
        usual = {as_symmetry(symmetry): names for symmetry, names in _USUAL_NETWORKS.items()}
        if self.model:
            usual[as_symmetry(self.model.symmetry)] = self.model.networks
        names = usual.get(self.symmetry, ()) if self.symmetry else ()
        return {name: load_circuit(name) for name in names}

    def _require_symmetries(self, built: dict[Point, Hamiltonian]) -> None:
        users = {c.symmetry: f"the network {n}" for n, c in self.circuits.items() if c.symmetry}
        if self.symmetry:
            users[self.symmetry] = 'the study, which may name another symmetry or "none"'
        for symmetry, user in users.items():
            for point, hamiltonian in built.items():
                if term := breaking_term(hamiltonian, symmetry):
                    raise InputError(
                        f"at {self.describe(point)}, the term {term!r} breaks the symmetry "
                        f"{symmetry.name!r} of {user}"
                    )

    def _columns(self, example: Hamiltonian) -> dict[str, Measurement]:
        """Each measurement under the name that starts its columns. The first network's is empty."""
        length = self.solver["length"]
        networks = {name: Network(c, self.file.evaluation) for name, c in self.circuits.items()}
        usual = {name: name for name in ("entropy", "correlation_length")[: 1 if length else 2]}
        texts = usual | self.file.measurements
        calls = {name: Call(text, self.symmetry) for name, text in texts.items()}
        first = next((name for name, c in self.circuits.items() if isinstance(c, QCNN)), None)
        claims = [
            *(("measurement", name, call.parts) for name, call in calls.items()),
            *(("network", name, network.parts) for name, network in networks.items()),
            *(("parameter", name, ()) for name in self.grid.names),
        ]
        require_distinct(claims, [*RESERVED, *(networks[first].parts if first else ())])
        for name, circuit in self.circuits.items():
            if length and length < circuit.qubits:
                raise InputError(f"the network {name} needs {circuit.qubits} sites, not {length}")
        # A product state with the Hamiltonian's period shows up what no state could be asked.
        sites = [np.arange(1.0, example.dim + 1)[None, :, None] ** k for k in range(example.cell)]
        trial = InfiniteMPS([site ** (1 / example.cell) for site in sites], 0)
        for name, text in self.file.measurements.items():
            try:
                calls[name](trial)
            except (InputError, TypeError) as error:
                raise InputError(f"the measurement {text}: {error}") from None
        columns: dict[str, Measurement] = {"phase": Phase(self.symmetry)} if self.symmetry else {}
        columns |= {"" if name == first else name: network for name, network in networks.items()}
        return columns | calls


def _checked_hamiltonian(built: Any) -> Hamiltonian:
    if not isinstance(built, Hamiltonian):
        raise InputError(f"a model function must return a Hamiltonian, got {type(built).__name__}")
    return built
