"""Solve and measure points, taking from the store whatever it already holds."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.workers import Pool
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.study.measurements import Cells, Measurement
from mpsqcnn.study.store import Record, Store, point_key


class Job(NamedTuple):
    """A point whose Hamiltonian could not be built carries the error instead."""

    hamiltonian: Hamiltonian | InputError
    solver: dict[str, Any]
    measurements: Sequence[Measurement]


class _Task(NamedTuple):
    key: str
    job: Job
    stored: Record | None


def complete(
    jobs: Sequence[Job], store: Store, pool: Pool, report: Callable[[int], None]
) -> list[Record]:
    """A record for each job, without its state. A failure is recorded but not stored."""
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
        stored = store.read(key, with_state=False)
        if stored and all(measurement.key in stored.measured for measurement in job.measurements):
            records[number] = stored
        else:
            missing.setdefault(key, []).append(number)
    report(len(records))

    def tasks() -> Iterator[_Task]:
        for key, numbers in missing.items():
            yield _Task(key, jobs[numbers[0]], store.read(key, with_state=True))

    for task, result in pool.each(_work, tasks()):
        record = result if isinstance(result, Record) else Record({}, errors=[_described(result)])
        if isinstance(task.job.hamiltonian, Hamiltonian):
            store.write(task.key, record, task.job.hamiltonian)
        record.state = None
        records.update(dict.fromkeys(missing[task.key], record))
        report(len(records))
    return [records[number] for number in range(len(jobs))]


def _work(task: _Task) -> Record:
    record = task.stored or _solved(task.job)
    for measurement in task.job.measurements:
        if measurement.key not in record.measured and record.state:
            try:
                record.measured[measurement.key] = measurement(record.state)
            except Exception as error:  # the state and the other measurements are still good
                if record.solved["converged"] or not isinstance(error, InputError):
                    record.errors.append(_described(error))
                else:  # such as a length that does not fit the stray period of a critical state
                    record.solved["note"] += f"; {error}" * (
                        str(error) not in record.solved["note"]
                    )
    return record


def _solved(job: Job) -> Record:
    from mpsqcnn.groundstate.solver import ground_state  # a finished run needs no TeNPy

    found = ground_state(job.hamiltonian, **job.solver)
    solved: Cells = {"energy": found.energy, "converged": found.converged, "chi": found.state.chi}
    if isinstance(found.state, InfiniteMPS):
        solved["period"] = found.state.period()
    if found.fit_error:
        solved["fit_error"] = found.fit_error
    for level, gap in enumerate(found.excitations, 1):
        solved["gap" if level == 1 else f"gap_{level}"] = gap
    gapless = "the gap closes here" if found.gap_closes else ""
    return Record({**solved, "note": found.reason or gapless}, state=found.state)


def _described(error: BaseException) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"[:300]
