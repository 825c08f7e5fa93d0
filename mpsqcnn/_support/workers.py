"""Where tasks run: in this process, in local ones, or on a Dask cluster. One thread each."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Any, Self

import loky
import psutil
from threadpoolctl import threadpool_limits

from mpsqcnn._support.cluster import Cluster, ClusterError
from mpsqcnn._support.errors import whole_number

MAX_WORKERS = 1024
_POLL = 2.0  # seconds between looks at a cluster, while no task finishes
_ONE_THREAD = {
    "VECLIB_MAXIMUM_THREADS": "1",
    **{f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")},
}


def worker_count(workers: int | None, tasks: int) -> int:
    """As many as asked for, or else one per core, but no more than there are tasks."""
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")  # SLURM need not hide the other cores
    cores = min(loky.cpu_count(), int(granted) if granted.isdecimal() else MAX_WORKERS)
    wanted = cores if workers is None else workers
    return max(1, min(whole_number("workers", wanted, 1, MAX_WORKERS), tasks))


class Pool:
    """Workers start with the first task, and end with the `with` block however it is left."""

    def __init__(self, workers: int, scheduler: str | None = None) -> None:
        self._workers, self._scheduler = workers, scheduler
        self._executor: Any = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def ordered[Result](
        self, function: Callable[..., Result], calls: Iterable[tuple[Any, ...]]
    ) -> list[Result]:
        """The result of each call. The first failure is raised."""
        futures = [self._submit(function, *arguments) for arguments in calls]
        return [future.result() for future in futures]

    def each[Task, Result](
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Result | BaseException]]:
        """Each task with its result or its failure, as they finish. Few are held at a time.

        If a worker dies, the tasks that it may have had run again one by one, so that only the
        one that kills its worker fails.
        """
        waiting = iter(tasks)
        running: dict[Future[Result], Task] = {}
        suspects: list[Task] = []
        while True:
            room = self._room()
            for task in islice(waiting, 0 if suspects else max(0, room - len(running))):
                running[self._submit(function, task)] = task
            if not running and not suspects:
                return
            for future in wait(running, _POLL, FIRST_COMPLETED).done:
                task, outcome = running.pop(future), _outcome(future)
                if isinstance(outcome, BrokenExecutor):
                    suspects.append(task)
                else:
                    yield task, outcome
            if suspects and not running:
                for task in suspects:
                    yield task, self._alone(function, task)
                suspects.clear()
                self._restart()

    def _alone[Task, Result](
        self, function: Callable[[Task], Result], task: Task
    ) -> Result | BaseException:
        self._restart()
        future = self._submit(function, task)
        while wait([future], _POLL).not_done:
            self._room()
        return _outcome(future)

    def _room(self) -> int:
        if isinstance(self._executor, Cluster):
            return 2 * max(1, self._executor.threads())
        return 1 if self._workers == 1 else 2 * self._workers

    def _restart(self) -> None:
        if not self._scheduler:  # Dask replaces its own workers
            self._cleanup.close()
            self._executor = None

    def _submit[Result](self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        future: Future[Result] = Future()
        try:
            if self._workers == 1 and not self._scheduler:
                future.set_result(_single_threaded(function, *arguments))
                return future
        except Exception as error:
            future.set_exception(error)
            return future
        self._executor = self._executor or self._start()
        try:
            return self._executor.submit(_single_threaded, function, *arguments)
        except BrokenExecutor as error:
            future.set_exception(error)
            return future

    def _start(self) -> Any:
        if self._scheduler is None:
            executor = loky.ProcessPoolExecutor(
                self._workers, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
            )
            self._cleanup.callback(executor.shutdown, kill_workers=True)
            return executor
        cluster = Cluster(self._scheduler)
        self._cleanup.callback(cluster.close)
        return cluster


def _outcome[Result](future: Future[Result]) -> Result | BaseException:
    if isinstance(future.exception(), ClusterError):
        future.result()
    return future.exception() or future.result()


def _single_threaded[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":
        return function(*arguments)
    with threadpool_limits(1):
        return function(*arguments)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even by SIGKILL."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):  # on Windows, getppid() never changes
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
