"""Search segments for their transitions, taking from the store whatever it already holds."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import dist
from typing import Any, NamedTuple

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn._support.workers import Pool
from mpsqcnn.boundaries.result import Doubt, Finding, Located
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.study.grid import Point, between
from mpsqcnn.study.measurements import digest
from mpsqcnn.study.points import described, log_iterations, solver_log
from mpsqcnn.study.searches import Segment
from mpsqcnn.study.store import Store, point_key

_REVISION = 1  # raised by any change to where a transition is found
_FINGERPRINTED = 0, 0.3, 0.7, 1  # positions whose Hamiltonians stand for the whole path

Chain = Callable[[Point], tuple[Hamiltonian, dict[str, Any]]]
logger = logging.getLogger("mpsqcnn")


class _Task(NamedTuple):
    """`tolerance` is in units of the segment."""

    key: str
    chain: Chain
    segment: Segment
    states: tuple[Any, Any]
    tolerance: float
    verbose: bool


class Searcher:
    """`chain` gives a point's Hamiltonian and solver options, and `states` each row's state."""

    def __init__(
        self, chain: Chain, states: Mapping[Point, Any], tolerance: float, store: Store, pool: Pool
    ) -> None:
        self._chain, self._states, self._tolerance = chain, states, tolerance
        self._store, self._pool = store, pool

    def findings(self, segments: Sequence[Segment], report: Callable[[], None]) -> list[Finding]:
        """One for each segment. A search that fails leaves its segment in doubt."""
        found, tasks = dict[Segment, Finding](), []
        for segment in dict.fromkeys(segments):
            try:
                task = self._task(segment)
            except InputError:  # the Hamiltonian has no value somewhere on the way
                found[segment] = Doubt()
                continue
            if (stored := self._store.read_search(task.key)) is None:
                tasks.append(task)
            else:
                found[segment] = _finding(stored)
        for task, result in self._pool.each(_searched, tasks):
            if isinstance(result, BaseException):
                start, end, *_ = task.segment
                logger.warning("the search from %s to %s failed: %s", start, end, described(result))
                result = Doubt()
            else:
                self._store.write_search(task.key, result._asdict() if result else {})
            found[task.segment] = result
            report()
        return [found[segment] for segment in segments]

    def _task(self, segment: Segment) -> _Task:
        start, end, (first, last), _ = segment
        points = first.point, last.point, *(between(start, end, at) for at in _FINGERPRINTED)
        tolerance = self._tolerance / dist(start, end)
        keys = [point_key(*self._chain(point)) for point in points]
        key = digest(_REVISION, keys, tolerance, last.is_gapped, segment.is_one_sided)
        states = self._states[first.point], self._states[last.point]
        verbose = solver_log.isEnabledFor(logging.INFO)
        return _Task(key, self._chain, segment, states, tolerance, verbose)


def _finding(stored: Mapping[str, Any]) -> Finding:
    return Located(**stored) if "kind" in stored else Doubt(**stored) if stored else None


def _searched(task: _Task) -> Finding:
    # A finished run needs no TeNPy.
    from mpsqcnn.boundaries import crossing, edges, path

    log_iterations(task.verbose)
    start, end, (_, last), is_one_sided = task.segment
    solver_log.info("searching from %s to %s", start, end)
    place = partial(between, start, end)
    search = edges.end if is_one_sided else crossing.transition if last.is_gapped else edges.edge
    with one_blas_thread():
        return search(path.Path(lambda at: task.chain(place(at))), *task.states, task.tolerance)
