"""Solve and measure points, taking from the store whatever it already holds."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn._support.workers import Pool
from mpsqcnn.groundstate.result import Neighbour
from mpsqcnn.groundstate.sectors import sector_of
from mpsqcnn.groundstate.settings import Settings
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS
from mpsqcnn.study.measurements import Cells, Function, Measurement
from mpsqcnn.study.naming import Naming
from mpsqcnn.study.store import Record, Store, point_key

_NEIGHBOURS = 4  # states of the latest points, of which the nearest is one more start
_WORTH_CHI = 32  # a smaller state is found afresh sooner than its neighbour's is taken in
solver_log = logging.getLogger("mpsqcnn.solver")


class Job(NamedTuple):
    """A point whose Hamiltonian could not be built carries the error instead."""

    hamiltonian: Hamiltonian | InputError
    solver: dict[str, Any]
    measurements: Sequence[Measurement]


class _Task(NamedTuple):
    key: str
    job: Job
    stored: Record | None
    neighbour: MPS | None
    verbose: bool


def complete(
    jobs: Sequence[Job],
    store: Store,
    pool: Pool,
    report: Callable[[int], None],
    keep_states: bool = False,
) -> list[Record]:
    """A record for each job. A failure is recorded but not stored.

    Records have no state, or with `keep_states` a narrowed one.
    """
    records: dict[int, Record] = {}
    missing: dict[str, list[int]] = {}
    for number, job in enumerate(jobs):
        if isinstance(job.hamiltonian, InputError):
            records[number] = Record({}, errors=[str(job.hamiltonian)])
            continue
        try:
            key = point_key(job.hamiltonian, job.solver)
        except InputError as error:  # a coupling that fails at some distance
            records[number] = Record({}, errors=[str(error)])
            continue
        stored = store.read(key, with_state=keep_states)
        if stored and all(measurement.key in stored.measured for measurement in job.measurements):
            stored.state = _kept(stored.state)
            records[number] = stored
        else:
            missing.setdefault(key, []).append(number)
    report(len(records))

    recent: deque[tuple[int, MPS]] = deque(maxlen=_NEIGHBOURS)

    def tasks() -> Iterator[_Task]:
        verbose = solver_log.isEnabledFor(logging.INFO)
        for key, (number, *_) in missing.items():
            _, neighbour = min(recent, key=lambda pair: abs(pair[0] - number), default=(0, None))
            yield _Task(key, jobs[number], store.read(key, with_state=True), neighbour, verbose)

    for task, result in pool.each(_work, tasks()):
        record = result if isinstance(result, Record) else Record({}, errors=[described(result)])
        if isinstance(task.job.hamiltonian, Hamiltonian):
            store.write(task.key, record, task.job.hamiltonian)
        if (
            isinstance(record.state, InfiniteMPS)
            and record.solved["converged"]
            and record.state.chi > _WORTH_CHI
        ):
            recent.append((missing[task.key][0], record.state))
        record.key = task.key if record.state else None
        record.state = _kept(record.state) if keep_states else None
        records.update(dict.fromkeys(missing[task.key], record))
        report(len(records))
    return [records[number] for number in range(len(jobs))]


def _kept(state: MPS | None) -> MPS | None:
    """Small enough to hold for every point. An open chain stays whole."""
    if not isinstance(state, InfiniteMPS):
        return state
    from mpsqcnn.phases.gapped import narrowed

    with one_blas_thread():
        kept = narrowed(state.branches[0])
    kept.parent = state.parent
    return kept


def log_iterations(verbose: bool) -> None:
    """A worker in a process of its own has not been told to."""
    if verbose and not solver_log.isEnabledFor(logging.INFO):
        logging.basicConfig(format="mpsqcnn, worker %(process)d: %(message)s")
        solver_log.setLevel(logging.INFO)


def _work(task: _Task) -> Record:
    log_iterations(task.verbose)
    record = task.stored
    if not record or _needs_its_run(record, task.job):
        record = _solved(task.job, task.neighbour)
    for measurement in task.job.measurements:
        if measurement.key not in record.measured and record.state:
            try:
                record.measured[measurement.key] = measurement(record.state)
            except Exception as error:  # the state and the other measurements are still good
                if isinstance(measurement, Function):
                    record.errors.append(f"the measurement {measurement.name}: {described(error)}")
                elif record.solved["converged"] or not isinstance(error, InputError):
                    record.errors.append(described(error))
                else:  # such as a length that does not fit the stray period of a critical state
                    record.solved["note"] += f"; {error}" * (
                        str(error) not in record.solved["note"]
                    )
    if record.state:
        record.state.origin = None  # it need not travel back
    return record


def _needs_its_run(record: Record, job: Job) -> bool:
    """A phase that the solver left open is pursued from the run, which no file keeps."""
    namings = (m for m in job.measurements if isinstance(m, Naming))
    return bool(record.solved["note"]) and any(m.key not in record.measured for m in namings)


def _solved(job: Job, neighbour: MPS | None) -> Record:
    from mpsqcnn.groundstate.solver import ground_state  # a finished run needs no TeNPy
    from mpsqcnn.phases.branch import canonical_branch

    assert isinstance(job.hamiltonian, Hamiltonian)
    solver_log.info("solving %r", job.hamiltonian)
    start = Neighbour(neighbour) if neighbour and not job.solver["max_sweeps"] else None
    found = ground_state(job.hamiltonian, **job.solver, initial=start)
    sector = sector_of(job.hamiltonian, Settings(**job.hamiltonian.completed(job.solver)))
    state = canonical_branch(found.state, found.converged, sector)
    solved: Cells = {"energy": found.energy, "converged": found.converged, "chi": state.chi}
    if isinstance(state, InfiniteMPS):
        solved["period"] = state.period()
    if found.fit_error:
        solved["fit_error"] = found.fit_error
    for level, gap in enumerate(found.excitations, 1):
        solved["gap" if level == 1 else f"gap_{level}"] = gap
    if found.excitations:
        solved["gap_error"] = max(found.level_errors[1:])
    gapless = "the gap closes here" if found.gap_closes else ""
    return Record({**solved, "note": found.reason or gapless}, state=state)


def described(error: BaseException) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"[:300]
