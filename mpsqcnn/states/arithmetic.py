"""States hold complex tensors. Where their entries are real, products take a quarter as long."""

from collections.abc import Iterable, Sequence

import numpy as np

from mpsqcnn._support.arrays import Array


def are_real(arrays: Iterable[Array]) -> bool:
    """Whether every imaginary part is exactly zero."""
    return not any(np.iscomplexobj(array) and array.imag.any() for array in arrays)


def real_if_possible(arrays: Sequence[Array]) -> list[Array]:
    """The same arrays, of a real type if they all `are_real`."""
    return [np.ascontiguousarray(a.real) for a in arrays] if are_real(arrays) else list(arrays)
