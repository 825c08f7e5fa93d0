"""The Hamiltonian and the sector at each point of a study."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.formulas import Formula
from mpsqcnn.groundstate.settings import SECTOR_OPTIONS
from mpsqcnn.operators.couplings import Coupling
from mpsqcnn.operators.hamiltonian import Hamiltonian, chain_sites
from mpsqcnn.operators.model_family import Model
from mpsqcnn.operators.notation import FAR, parse
from mpsqcnn.study.grid import Grid
from mpsqcnn.study.study_file import StudyFile

Values = Mapping[str, float]


class Family:
    """From a table of terms, a built-in model, or a function of the parameters."""

    def __init__(self, file: StudyFile, grid: Grid, model: Model | None) -> None:
        for key in ("spin", "sites", "operators"):
            if getattr(file, key) is not None and file.terms is None:
                raise InputError(f"{key} goes with a table of terms; a model has its own")
        given = {
            key: getattr(file, key) for key in SECTOR_OPTIONS if getattr(file, key) is not None
        }
        if twice := [key for key in given if getattr(file.solver, key) is not None]:
            raise InputError(f"{twice[0]} is given twice, once in the table solver")
        self._sector = {key: Formula(value, grid.names) for key, value in given.items()}
        formulas = *grid.derived.values(), *self._sector.values()
        used = {name for formula in formulas for name in formula.uses}
        self.hamiltonian: Callable[[Values], Hamiltonian]
        if file.terms is not None:
            self.hamiltonian = _from_terms(file, file.terms, grid, used)
        elif model:
            helpers = {name for name in used if name.lower() not in model.parameters}
            self.hamiltonian = lambda values: model(
                **{n: v for n, v in values.items() if n not in helpers}
            )
        elif callable(file.model):
            self.hamiltonian = lambda values: _as_hamiltonian(file.model(**values))
        else:
            raise InputError(
                f"a model is a name, or a function of the parameters; got {file.model!r}"
            )

    def sector(self, values: Values) -> dict[str, float]:
        return {key: formula(values) for key, formula in self._sector.items()}


def _from_terms(
    file: StudyFile, terms: Mapping[str, list[Any]], grid: Grid, used: set[str]
) -> Callable[[Values], Hamiltonian]:
    operators = file.operators and {name: _matrix(name, m) for name, m in file.operators.items()}
    sites = chain_sites(file.spin, file.sites, operators)
    tails = {text for text in terms if FAR in parse(text, sites).acting}
    if tails and "r" in map(str.lower, grid.names):
        raise InputError(
            "r is the distance in a long-range term, so no parameter can have that name"
        )
    formulas = {
        text: [
            c
            if callable(c) and text in tails
            else Formula(c, [*grid.names, *["r"] * (text in tails)], allow_complex=True)
            for c in listed
        ]
        for text, listed in terms.items()
    }
    used = used.union(
        *(f.uses for listed in formulas.values() for f in listed if isinstance(f, Formula))
    )
    if unused := [name for name in grid.names if name not in used]:
        raise InputError(f"no term uses the parameter {unused[0]!r}")

    def coefficient(text: str, formula: Any, values: Values) -> Any:
        if not isinstance(formula, Formula):
            return formula
        return Coupling(formula.text, values) if text in tails else formula.value(values)

    return lambda values: Hamiltonian(
        {text: [coefficient(text, f, values) for f in listed] for text, listed in formulas.items()},
        sites=sites,
    )


def _matrix(name: str, rows: Any) -> Any:
    """A file has no complex numbers, so an entry may be a formula such as "i/sqrt(2)"."""

    def entry(given: Any) -> Any:
        return Formula(given, (), allow_complex=True).value({}) if isinstance(given, str) else given

    try:
        return np.frompyfunc(entry, 1, 1)(np.array(rows, object))
    except InputError as error:
        raise InputError(f"the operator {name}: {error}") from None


def _as_hamiltonian(built: Any) -> Hamiltonian:
    if isinstance(built, Hamiltonian):
        return built
    from mpsqcnn.groundstate.tenpy_models import as_hamiltonian  # imports TeNPy

    return as_hamiltonian(built)
