"""Who gets the cores inside one process.

NumPy and SciPy each bring a BLAS, and Numba's kernels use SciPy's. The idle threads of one spin
while the other works, so code that alternates between them runs far slower than on one core.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise
from typing import Any

import scipy.linalg  # noqa: F401 (loads its BLAS, so that it is found)
from threadpoolctl import ThreadpoolController

_TINY = 1e6  # multiply-adds, of a job that no BLAS would share out
_PER_THREAD = 2e7


def one_blas_thread() -> AbstractContextManager[Any]:
    return _libraries().limit(limits=1)


def share_out(run: Callable[[slice], None], count: int, multiply_adds: float) -> None:
    """Run on parts of `count` independent items, on as many threads as BLAS may use."""
    if multiply_adds < _TINY:
        return run(slice(None))
    allowed = min((library.num_threads for library in _libraries().lib_controllers), default=1)
    threads = min(allowed, count, int(multiply_adds / _PER_THREAD))
    with one_blas_thread():
        if threads < 2:
            return run(slice(None))
        edges = [count * k // threads for k in range(threads + 1)]
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run, [slice(*ends) for ends in pairwise(edges)]))
    return None


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")
