"""Worker processes, one thread each."""

from collections.abc import Iterator
from contextlib import contextmanager

import joblib
from threadpoolctl import threadpool_limits

from mpsqcnn.errors import whole_number

MAX_WORKERS = 1024


def worker_count(workers: int | None, tasks: int) -> int:
    """As many as asked for, or else one per core, but no more than there are tasks."""
    wanted = joblib.cpu_count() if workers is None else workers
    return max(1, min(whole_number("workers", wanted, 1, MAX_WORKERS), tasks))


@contextmanager
def local_pool(workers: int, ordered: bool) -> Iterator[joblib.Parallel]:
    """A pool whose results arrive one by one. With one worker, it is this process."""
    order = "generator" if ordered else "generator_unordered"
    with (
        threadpool_limits(1),
        joblib.parallel_config("loky", inner_max_num_threads=1),
        joblib.Parallel(workers, return_as=order, batch_size=1) as pool,
    ):
        yield pool
