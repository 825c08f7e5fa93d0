"""Tasks on a Dask cluster, whose workers may come, go, or run another release."""

import logging
import pickle
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from mpsqcnn._support.errors import InputError
from mpsqcnn._support.release import release

_REMIND_EVERY = 60.0  # seconds without a worker

logger = logging.getLogger("mpsqcnn")
_dask_logger = logging.getLogger("distributed.client")


def _without_traceback(record: logging.LogRecord) -> bool:
    """Dask logs one for each failed attempt to reconnect, where we give one line."""
    return not record.exc_info


class ClusterError(InputError):
    """The cluster as a whole is at fault, so no other task would fare better."""


class Cluster:
    """An executor whose futures fail with `BrokenExecutor` where a task's worker died."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "a scheduler needs Dask: install mpsqcnn with its extra [dask]"
            ) from None
        self._address, self._reminded = address, -_REMIND_EVERY
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(f"cannot reach the Dask scheduler at {address}: {error}") from None
        _dask_logger.addFilter(_without_traceback)

    def close(self) -> None:
        self._client.close()
        _dask_logger.removeFilter(_without_traceback)

    def threads(self) -> int:
        """How many tasks can run at once. While there is no worker, it says so now and then."""
        try:
            threads = sum(self._client.nthreads().values())
        except Exception:  # which one depends on how far the client has got with closing
            raise self._lost() from None
        if not threads and time.monotonic() > self._reminded + _REMIND_EVERY:
            self._reminded = time.monotonic()
            logger.warning(
                "the Dask scheduler at %s has no workers; waiting for one", self._address
            )
        return threads

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        import cloudpickle

        # A local function travels by value, and the task as bytes, so any release can answer.
        def on_worker(expected: str, task: bytes) -> tuple[str, Any]:
            try:
                from mpsqcnn._support.release import release
            except ImportError:
                return "an earlier release, or none", None
            if release() != expected:
                return release(), None
            function, arguments = pickle.loads(task)
            return expected, function(*arguments)

        future: Future[Any] = Future()
        task = cloudpickle.dumps((function, arguments))
        try:
            remote = self._client.submit(on_worker, release(), task, pure=False)
        except Exception:
            raise self._lost() from None
        remote.add_done_callback(lambda done: self._settle(future, done))
        return future

    def _settle(self, future: Future[Any], remote: Any) -> None:
        from distributed import KilledWorker

        try:
            theirs, result = remote.result()
            if theirs != release():
                raise ClusterError(
                    f"a Dask worker runs another release of mpsqcnn: {theirs}, where this is "
                    f"{release()}; install the same one on every node"
                )
            future.set_result(result)
        except KilledWorker:
            future.set_exception(BrokenExecutor("every Dask worker that took this task died"))
        except BaseException as error:
            future.set_exception(error if remote.status in ("error", "finished") else self._lost())

    def _lost(self) -> ClusterError:
        return ClusterError(
            f"lost the Dask scheduler at {self._address}; finished points are stored, "
            "and the same command resumes"
        )
