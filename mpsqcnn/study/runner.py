"""Run a study, from its definition to its table and picture."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from itertools import count
from math import inf, isnan, nan
from typing import TypedDict, Unpack

import pandas as pd

from mpsqcnn._support.errors import InputError, choose
from mpsqcnn._support.files import PathLike, as_path
from mpsqcnn._support.progress import progress_bar
from mpsqcnn._support.workers import Pool, worker_count
from mpsqcnn.boundaries.result import Finding
from mpsqcnn.circuits.circuit import Circuit
from mpsqcnn.circuits.network import QCNN
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.models import MODELS
from mpsqcnn.phases.gap import WITHOUT_GAP
from mpsqcnn.plotting.results import Outline, Results
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS
from mpsqcnn.study.columns import column_name
from mpsqcnn.study.definition import Study
from mpsqcnn.study.fidelities import fidelity_cells
from mpsqcnn.study.folder import check_folder, write_results
from mpsqcnn.study.grid import Point
from mpsqcnn.study.measurements import Cells, Network
from mpsqcnn.study.naming import ALWAYS, Naming, told_apart
from mpsqcnn.study.points import Job, complete
from mpsqcnn.study.searches import Request, Row, Segment
from mpsqcnn.study.segments import Searcher
from mpsqcnn.study.store import Record, Store
from mpsqcnn.study.study_file import model_sweep
from mpsqcnn.study.transitions import transition_table

_Measured = str | Callable[[MPS], complex]


class SweepOptions(TypedDict, total=False):
    """The keyword arguments of `sweep`."""

    workers: int | None
    scheduler: str | None
    shard: str | None
    pdf: bool
    progress: bool


def sweep(
    study: Mapping[str, object] | PathLike,
    out: PathLike | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    shard: str | None = None,
    pdf: bool = False,
    progress: bool = False,
) -> pd.DataFrame:
    """Compute a phase diagram: solve, name and measure the ground state at each point of a grid.

    - `study`: a TOML file, or a dict with the same keys. The manual's "Your own model" lists them.
    - `out`: a folder for results.csv, phase-diagram.png and, with `refine`, transitions.csv. Points
      are stored there as they finish, so running again resumes, and `load_study` reads it back.
      Earlier results that differ move to `out`/earlier, and a file that the package did not write
      is never touched.
    - `workers`: the number of processes; by default one for each core.
    - `scheduler`: the address of a Dask scheduler to run on.
    - `shard`: "I/N" solves only every N-th point, and leaves the table to a last run without it.
    - `pdf`: whether to write the picture as a PDF too.
    - `progress`: whether to show a progress bar.

    Returns the table, with a row for each point. Its `attrs["transitions"]` holds the located
    transitions, and `attrs["symmetries"]` says in words which symmetries all points share.
    """
    plan = Study(study)
    points = plan.grid.points if shard is None else _shard(plan.grid.points, shard, out)
    folder = None if out is None else as_path(out)
    if folder:
        check_folder(folder, bool(plan.refine), pdf)
    with Pool(worker_count(workers, len(points)), scheduler) as pool:
        run = _Run(plan, Store(folder), pool, progress)
        run.solve(points)
        transitions = run.transitions() if plan.refine and shard is None else None
    table, outline = run.table(), _outline(plan)
    table.attrs["outline"] = asdict(outline)
    if shard is None:
        table.attrs["symmetries"] = str(plan.symmetries)
    if transitions is not None:
        table.attrs["transitions"] = transitions.to_dict("records")
    if folder and shard is None:
        write_results(Results(outline, table, transitions), run.keys, folder, pdf)
    return table


def phase_diagram(
    model: str = "cluster-ising",
    points: int | None = None,
    out: PathLike | None = None,
    *,
    networks: Sequence[Circuit | PathLike] | None = None,
    measurements: Sequence[_Measured] | Mapping[str, _Measured] = (),
    refine: float | None = None,
    **options: Unpack[SweepOptions],
) -> pd.DataFrame:
    """Compute a built-in model's phase diagram, over its usual range of parameters.

    - `model`: its name, as for `model`. The default is the triangle of arXiv:2211.11786.
    - `points`: the number of points on its line or triangle; by default the model's own.
    - `networks`: circuits, shipped names or files; by default a shipped one that suits the model.
    - `measurements`: calls such as "entropy(1)", or functions of the state. A dict names their
      columns.
    - `refine`: the tolerance to which transitions are located; by default they are not.
    - `out`, `options`: as for `sweep`.

    Returns the table, as `sweep` does.
    """
    found = MODELS[choose("model", model, MODELS)]
    extras = {"networks": networks, "measurements": measurements, "refine": refine}
    return sweep({"model": found.name, **model_sweep(found, points), **extras}, out, **options)


def _shard(points: list[Point], shard: str, out: PathLike | None) -> list[Point]:
    """I counts modulo N, so an array numbered from 0 and one numbered from 1 both cover all."""
    written = re.fullmatch(r"\s*(\d{1,9})\s*/\s*([1-9]\d{0,8})\s*", str(shard))
    if not written or int(written[1]) > int(written[2]):
        raise InputError(f"a shard is written I/N with I from 0 to N, such as 3/8; got {shard!r}")
    if out is None:
        raise InputError("a shard needs a folder to store its points in")
    return points[int(written[1]) % int(written[2]) :: int(written[2])]


class _Run:
    def __init__(self, study: Study, store: Store, pool: Pool, progress: bool) -> None:
        self._study, self._store, self._pool, self._progress = study, store, pool, progress
        self._rows: dict[Point, Cells] = {}
        self._marks: dict[Point, Mapping[str, float]] = {}
        self._keeps_states = bool(study.fidelities or study.refine)
        self._states: dict[Point, MPS] = {}
        self.keys: dict[Point, str] = {}  # in the store, of the rows that have a state

    def solve(self, points: Sequence[Point]) -> None:
        with progress_bar("points", len(points), self._progress) as report:
            self._solve(points, lambda done: report(done, ""))

    def transitions(self) -> pd.DataFrame:
        study, done = self._study, count(1)
        searcher = Searcher(study.chain, self._states, study.refine or 0, self._store, self._pool)
        with progress_bar("refining", None, self._progress) as report:

            def ask(requests: list[Request]) -> list[Row | Finding]:
                segments = [each for each in requests if isinstance(each, Segment)]
                findings = iter(searcher.findings(segments, lambda: report(next(done), "")))
                if points := [each for each in requests if not isinstance(each, Segment)]:
                    self._solve(points, lambda _: report(next(done), ""))
                rows = self._named()
                return [next(findings) if isinstance(r, Segment) else rows[r] for r in requests]

            return transition_table(study.grid, self._named(), self._states, study.refine or 0, ask)

    def _named(self) -> dict[Point, Row]:
        """Like names are numbered as they were first met, so that no later row renames one."""
        names = told_apart((row["phase_name"], self._marks[p]) for p, row in self._rows.items())
        rows = {}
        for (point, row), name in zip(self._rows.items(), names, strict=True):
            can_follow = isinstance(self._states.get(point), InfiniteMPS)
            charge = inf if isnan(row["central_charge"]) else row["central_charge"]
            rows[point] = Row(point, row["phase"], name, row["converged"], can_follow, charge)
        return rows

    def table(self) -> pd.DataFrame:
        cells, errors = fidelity_cells(self._study.fidelities, self._study.grid, self._states)
        rows = [self._rows[point] | cells.get(point, {}) for point in sorted(self._rows)]
        for point, row in zip(sorted(self._rows), rows, strict=True):
            row["error"] = "; ".join(filter(None, [row["error"], errors.get(point)]))
        named = self._named()
        rows = [
            row | {"phase_name": named[point].name}
            for point, row in zip(sorted(self._rows), rows, strict=True)
        ]
        fullest = max(rows, key=len, default={})
        return pd.DataFrame(
            rows, columns=list(dict.fromkeys(c for row in (fullest, *rows) for c in row))
        )

    def _solve(self, points: Sequence[Point], report: Callable[[int], None]) -> None:
        study, jobs = self._study, []
        for point in points:
            hamiltonian = study.hamiltonians.get(point) or study.hamiltonian(point)
            options = study.options(point) if isinstance(hamiltonian, Hamiltonian) else {}
            jobs.append(Job(hamiltonian, options, list(study.columns.values())))
        records = complete(jobs, self._store, self._pool, report, self._keeps_states)
        for point, record in zip(points, records, strict=True):
            self._add_row(point, record)

    def _add_row(self, point: Point, record: Record) -> None:
        study, solved = self._study, record.solved
        try:
            row: Cells = dict(study.grid.values(point))
        except InputError:
            row = dict(zip(study.grid.swept, point, strict=True))
        row |= {"energy": solved.get("energy"), "converged": solved.get("converged", False)}
        row["phase"] = "unresolved"
        for name, measurement in study.columns.items():
            cells = record.measured.get(measurement.key, {})
            lacks_gap = row["phase"] in WITHOUT_GAP and not study.length
            if isinstance(measurement, Network) and lacks_gap:
                cells = measurement.abstaining(cells)
            row |= {column_name(name, part): value for part, value in cells.items()}
        row |= dict.fromkeys(study.fidelities, nan)
        naming = {part: row.pop(part) for part in Naming.parts[1:] if part in row}
        row |= dict.fromkeys(ALWAYS, nan) | {"phase_name": "unresolved"} | naming
        self._marks[point] = row.pop("marks", {})
        if note := row.pop("note", ""):
            solved = solved | {"note": note}
        if record.key:
            self.keys[point] = record.key
        if record.state:
            self._states[point] = record.state
        if study.refine:
            row["refined"] = point not in study.hamiltonians
        self._rows[point] = row | solved | {"error": "; ".join(record.errors)}


def _outline(study: Study) -> Outline:
    model = study.model.name if study.model else None
    trained = {name: c for name, c in study.circuits.items() if isinstance(c, QCNN)}
    votes = {
        name: (f"{name}:" if name in study.columns else "", list(network.labels))
        for name, network in trained.items()
    }
    finite = study.length
    usual = ["gap"] if study.solver["excitations"] else [] if finite else ["correlation_length"]
    return Outline(
        title=study.file.title or model or "",
        shape=study.grid.shape,
        swept=study.grid.swept,
        model=model,
        symmetry=study.symmetry.name if study.symmetry else None,
        votes=votes,
        expectations=[name for name in study.circuits if name not in trained],
        measurements=list(
            dict.fromkeys([*study.measurements, *usual * (study.grid.shape == "line")])
        ),
        known_transitions=study.known_transitions,
        bases={name: basis.words for name, basis in study.bases.items()},
    )
