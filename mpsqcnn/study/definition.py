"""What a study file means."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mpsqcnn._support.errors import InputError, LimitError, choose, real_number
from mpsqcnn._support.files import PathLike, as_path
from mpsqcnn._support.tables import read_toml
from mpsqcnn.circuits.catalogue import load_circuit
from mpsqcnn.circuits.circuit import Circuit
from mpsqcnn.circuits.network import QCNN
from mpsqcnn.groundstate.problem import prepared
from mpsqcnn.operators.detection.group import NO_COMMON_CHAIN, SymmetryGroup, symmetry_group
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.invariance import breaking_term, spanning
from mpsqcnn.operators.models import MODELS
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.sites import Sites, along, describe
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.operators.symmetry_table import SymmetryTable
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.study.columns import RESERVED, require_distinct, require_distinct_transitions
from mpsqcnn.study.family import Family
from mpsqcnn.study.fidelities import Fidelity
from mpsqcnn.study.grid import Point
from mpsqcnn.study.measurements import (
    FIDELITIES,
    Call,
    Function,
    Measurement,
    Network,
    name_and_arguments,
)
from mpsqcnn.study.naming import Naming
from mpsqcnn.study.networks import SPIN_ONE_NETWORK, USUAL_NETWORKS, Basis, reversal_bases
from mpsqcnn.study.study_file import StudyFile

logger = logging.getLogger("mpsqcnn")


class Study:
    """A study with its names looked up, and everything checked that can be before it runs."""

    def __init__(self, given: Mapping[str, Any] | PathLike) -> None:
        folder, table = Path(), given
        if not isinstance(given, Mapping):
            folder, table = as_path(given).parent, read_toml(given)
        self.file = file = StudyFile.checked(table)
        if (file.model is None) == (file.terms is None):
            raise InputError("a study needs either a model or a table of terms, and not both")
        is_built_in = isinstance(file.model, str)
        self.model = MODELS[choose("model", file.model, MODELS)] if is_built_in else None
        self.grid, self.solver = file.grid(self.model), file.solver_options(self.model)
        self._family = Family(file, self.grid, self.model)
        self.measurements = {**(self.model.measurements if self.model else {}), **file.measurements}

        self.hamiltonians: dict[Point, Hamiltonian | InputError] = {}
        for point in self.grid.points:
            self.hamiltonians[point] = found = self.hamiltonian(point)
            if isinstance(found, LimitError):
                raise InputError(f"at {self.describe(point)}, {found}")
        built = {p: h for p, h in self.hamiltonians.items() if isinstance(h, Hamiltonian)}
        if not built:
            raise InputError(str(self.hamiltonians[self.grid.points[0]]))
        example, points = next(iter(built.values())), list(built)
        self.length = self.solver["length"] or example.length
        # Whatever is linear in the couplings holds at all points if it holds at these.
        self._spanning = {points[k]: built[points[k]] for k in spanning(list(built.values()))}
        self.circuits, self.bases = self._circuits(folder, example.sites), dict[str, Basis]()
        self.symmetry = self._named_symmetry(example.sites)
        self._require_symmetries(self._spanning)
        if file.networks is None:
            self.circuits = {name: load_circuit(name) for name in self._usual_networks(example)}
        self._require_solvable(built)
        self.fidelities = self._fidelities()
        self.columns = self._columns(example)
        self.refine = None if file.refine is None else real_number("refine", file.refine, 1e-9, 1e9)
        if self.refine:
            require_distinct_transitions(self.grid.swept)

    def hamiltonian(self, point: Point) -> Hamiltonian | InputError:
        try:
            return self._family.hamiltonian(self.grid.values(point))
        except InputError as error:
            return error.with_traceback(None)  # which would keep every array alive

    def options(self, point: Point) -> dict[str, Any]:
        """Those of `ground_state`."""
        return self.solver | self._family.sector(self.grid.values(point))

    @property
    def chain(self) -> Callable[[Point], tuple[Hamiltonian, dict[str, Any]]]:
        """Both of those at any point, as a function that is light enough to send to a worker."""
        family, values, solver = self._family, self.grid.values, self.solver
        return lambda point: (
            family.hamiltonian(values(point)),
            solver | family.sector(values(point)),
        )

    @cached_property
    def symmetries(self) -> SymmetryGroup:
        """The group that all points have in common."""
        mpos = [hamiltonian.leading_terms for hamiltonian in self._spanning.values()]

        def chain(mpo: MPO) -> object:
            return [site.plain for site in mpo.sites], mpo.finite and mpo.cell

        if any(chain(mpo) != chain(mpos[0]) for mpo in mpos):
            return NO_COMMON_CHAIN
        return symmetry_group(mpos)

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

    def _require_solvable(self, built: dict[Point, Hamiltonian]) -> None:
        """What every point would fail on, or only after hours, stops the study now."""
        sectors = {repr(self.options(point)): point for point in built}
        for point in dict.fromkeys([*self._spanning, *sectors.values()]):
            try:
                prepared(built[point], self.options(point))
            except InputError as error:
                raise InputError(f"at {self.describe(point)}, {error}") from None

    def _circuits(self, folder: Path, sites: Sites) -> dict[str, Circuit]:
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
        for name, circuit in circuits.items():
            if any(site.dim != 2 * circuit.spin + 1 for site in sites):
                raise InputError(
                    f"the network {name} acts on {'spins 1' if circuit.spin == 1 else 'qubits'}, "
                    f"but this chain has {describe(sites)} sites"
                )
        return circuits

    def _named_symmetry(self, sites: Sites) -> Symmetry | None:
        """The one that `phase` is judged under, if not all of each Hamiltonian's."""
        given = self.file.symmetry
        if given is None and self.model and self.model.labels_by_symmetry:
            given = self.model.symmetry
        if isinstance(given, Mapping):
            return SymmetryTable.checked(given, "symmetry").symmetry(sites)
        return None if str(given).strip().lower() == "none" else as_symmetry(given, sites)

    def _measured_symmetry(self, sites: Sites) -> Symmetry | None:
        """The one that order parameters take, unless they name their own."""
        theirs = (c.symmetry for n, c in self.circuits.items() if n not in self.bases)
        given = (
            self.symmetry
            or (self.model and self.model.symmetry)
            or next(filter(None, theirs), None)
        )
        return as_symmetry(given, sites) if given else None

    def _usual_networks(self, example: Hamiltonian) -> Sequence[str]:
        """Those of the model or of the named symmetry, or else one whose symmetry H has."""
        model, sites = self.model, example.sites
        own = model and model.labels_by_symmetry and model.symmetry
        if model and own and self.symmetry == as_symmetry(own, sites):
            return model.networks
        if all(site.name == "spin-1" for site in sites):
            group = as_symmetry("z2xz2", sites)
            is_symmetric = not any(breaking_term(h, group) for h in self._spanning.values())
            return [SPIN_ONE_NETWORK] * is_symmetric
        if any(site.name != "spin-1/2" for site in sites):
            return ()
        for symmetry, name in USUAL_NETWORKS.items():
            if self.symmetry == as_symmetry(symmetry):
                return [name]
        if self.symmetries is NO_COMMON_CHAIN:
            return ()
        name = USUAL_NETWORKS["time-reversal"]
        mpos = [hamiltonian.leading_terms for hamiltonian in self._spanning.values()]
        for basis in reversal_bases(mpos, self.symmetries.elements):
            if basis:
                self.bases[name] = basis
                logger.warning("the network %s is applied in another basis, %s", name, basis.words)
            return [name]
        return ()

    def _require_symmetries(self, built: dict[Point, Hamiltonian]) -> None:
        users = {c.symmetry: f"the network {n}" for n, c in self.circuits.items() if c.symmetry}
        if self.symmetry:
            users[self.symmetry] = "the study, which may name another symmetry or none"
        for symmetry, user in users.items():
            for point, hamiltonian in built.items():
                if term := breaking_term(hamiltonian, symmetry):
                    raise InputError(
                        f"at {self.describe(point)}, the term {term!r} breaks the symmetry "
                        f"{symmetry.name!r} of {user}"
                    )

    def _fidelities(self) -> dict[str, Fidelity]:
        """The measurements that need two points' states, by name."""
        texts = {name: text for name, text in self.measurements.items() if isinstance(text, str)}
        calls = {name: name_and_arguments(text) for name, text in texts.items()}
        return {n: Fidelity.along(*c, self.grid) for n, c in calls.items() if c[0] in FIDELITIES}

    def _columns(self, example: Hamiltonian) -> dict[str, Measurement]:
        """Each measurement under the name that starts its columns. The first network's is empty."""
        length = self.length
        rotations = {name: basis.rotation for name, basis in self.bases.items()}
        networks = {
            name: Network(circuit, self.file.evaluation, rotations.get(name))
            for name, circuit in self.circuits.items()
        }
        usual = {name: name for name in ("entropy", "correlation_length")[: 1 if length else 2]}
        symmetry = self._measured_symmetry(example.sites)
        calls: dict[str, Measurement] = {
            name: Call(given, symmetry) if isinstance(given, str) else Function(name, given)
            for name, given in {**usual, **self.measurements}.items()
            if name not in self.fidelities
        }
        first = next((name for name, c in self.circuits.items() if isinstance(c, QCNN)), None)
        claims = [
            *(("measurement", name, call.parts) for name, call in calls.items()),
            *(("measurement", name, ()) for name in self.fidelities),
            *(("network", name, network.parts) for name, network in networks.items()),
            *(("parameter", name, ()) for name in self.grid.names),
        ]
        require_distinct(claims, [*RESERVED, *(networks[first].parts if first else ())])
        for name, circuit in self.circuits.items():
            if length and length < circuit.sites:
                raise InputError(f"the network {name} needs {circuit.sites} sites, not {length}")
        # A product state with the Hamiltonian's period shows up what no state could be asked.
        cell = example.cell if example.length is None else len(example.sites)
        sites = along(example.sites, 0, cell)
        vectors = [np.arange(1.0, site.dim + 1) ** (k / cell) for k, site in enumerate(sites)]
        trial = InfiniteMPS([vector[None, :, None] for vector in vectors], 0, sites)
        for name, text in self.measurements.items():
            try:
                if isinstance(call := calls.get(name), Call):  # a function may need a real state
                    call(trial)
            except (InputError, TypeError) as error:
                raise InputError(f"the measurement {text}: {error}") from None
        columns: dict[str, Measurement] = {"phase": Naming(self.symmetry)}
        columns |= {"" if name == first else name: network for name, network in networks.items()}
        return columns | calls
