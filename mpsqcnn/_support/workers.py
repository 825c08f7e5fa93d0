"""Where tasks run: in this process, in local ones, or on a Dask cluster. One thread each."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from itertools import islice
from typing import Any, Self, TypeVar

import loky
from threadpoolctl import threadpool_limits

from mpsqcnn._support.errors import InputError, whole_number

MAX_WORKERS = 1024
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}

Task = TypeVar("Task")
Result = TypeVar("Result")


def worker_count(workers: int | None, tasks: int) -> int:
    """As many as asked for, or else one per core, but no more than there are tasks."""
    wanted = loky.cpu_count() if workers is None else workers
    return max(1, min(whole_number("workers", wanted, 1, MAX_WORKERS), tasks))


class Pool:
    """Workers start with the first task, and end with the `with` block however it is left."""

    def __init__(self, workers: int, scheduler: str | None = None) -> None:
        self._workers, self._scheduler = workers, scheduler
        self._executor: Any = None
        self._client: Any = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def ordered(
        self, function: Callable[..., Result], calls: Iterable[tuple[Any, ...]]
    ) -> list[Result]:
        """The result of each call. The first failure is raised."""
        futures = [self._submit(function, *arguments) for arguments in calls]
        return [future.result() for future in futures]

    def each(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[tuple[Task, Result | BaseException]]:
        """Each task with its result or its failure, as they finish. Few are held at a time.

        If a local worker dies, the tasks that were under way run again one by one, so that only
        the one that kills its worker fails.
        """
        waiting = iter(tasks)
        running: dict[Future[Result], Task] = {}
        while True:
            for task in islice(waiting, max(0, self._room() - len(running))):
                running[self._submit(function, task)] = task
            if not running:
                return
            done = wait(running, timeout=5, return_when=FIRST_COMPLETED).done
            if not any(isinstance(future.exception(), BrokenExecutor) for future in done):
                for future in done:
                    yield running.pop(future), future.exception() or future.result()
                continue
            self._restart()
            for task in running.values():
                alone = self._submit(function, task)
                if isinstance(alone.exception(), BrokenExecutor):
                    self._restart()
                yield task, alone.exception() or alone.result()
            running.clear()

    def _room(self) -> int:
        if self._client is not None:
            return 2 * max(1, sum(self._client.nthreads().values()))
        return 1 if self._workers == 1 and not self._scheduler else 2 * self._workers

    def _restart(self) -> None:
        self._cleanup.close()
        self._executor = None

    def _submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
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
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "a scheduler needs Dask: install mpsqcnn with its extra [dask]"
            ) from None
        self._client = self._cleanup.enter_context(Client(self._scheduler, set_as_default=False))
        return self._client.get_executor(pure=False)


def _single_threaded(function: Callable[..., Result], *arguments: Any) -> Result:
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":
        return function(*arguments)
    with threadpool_limits(1):
        return function(*arguments)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even by SIGKILL."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
