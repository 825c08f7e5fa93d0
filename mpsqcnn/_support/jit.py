"""How every Numba kernel in the package is compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first call, single-threaded, and keep the machine code on disk.

    Numba's cache notices changes only in a kernel's own file, so a kernel never calls one
    from another file. There is no fast math: with it, freshly compiled and cached code can round
    differently, and a seed would not reproduce a run.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder that Numba may cache in is writable
        return cast(Function, numba.njit(**options)(function))
