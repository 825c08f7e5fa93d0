"""A window's mixed state as a pure one, with ancillas in place of the rest of the chain."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from mpsqcnn._support.arrays import Array, dagger, thin_svd
from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.sites import describe
from mpsqcnn.states.canonical import right_orthonormal
from mpsqcnn.states.mps import MPS, checked_state

Window = Sequence[Array]  # (left, 2, right) tensors, whose two outer bonds are traced out

_NO_WEIGHT = 1e-13  # a Schmidt value that is only rounding


def site_qubits(state: MPS) -> int:
    """How many qubits a device needs for each site."""
    sites = checked_state(state).pattern
    if all(site.dim == 2 for site in sites):
        return 1
    if all(site.dim == 3 and site.kind == "spin" for site in sites):
        return 2
    raise InputError(f"a device takes qubits or spins 1, not {describe(sites)} sites")


def mixture(windows: Sequence[Window]) -> list[Array]:
    """The window of the even mixture of these."""
    first, *rest = (
        np.stack([block_diag(*(tensor[:, s] for tensor in site)) for s in (0, 1)], axis=1)
        for site in zip(*windows, strict=True)
    )
    return [first / np.sqrt(len(windows)), *rest]


def truncated(window: Window, chi: int, outer: tuple[int, int]) -> tuple[list[Array], float]:
    """The window cut to bonds of `chi` and these `outer` ones, and its fidelity with the whole.

    Both outer bonds come out in their Schmidt bases, largest value first.
    """
    tensors, carried, _ = right_orthonormal(window)
    kept, carried = list[Array](), _split(carried, outer[0])[1]
    for tensor in tensors:
        centre = np.tensordot(carried, tensor, 1)
        bond = outer[1] if len(kept) == len(tensors) - 1 else chi
        isometry, carried = _split(centre.reshape(2 * len(centre), -1), bond)
        kept.append(isometry.reshape(len(centre), 2, -1))
    values = np.linalg.norm(carried, axis=1)
    kept[-1] = kept[-1] * values / np.linalg.norm(values)
    return kept, min(float(values @ values), 1.0)


def _split(matrix: Array, most: int) -> tuple[Array, Array]:
    left, values, right = thin_svd(matrix)
    rank = min(most, np.count_nonzero(values > _NO_WEIGHT * values[0]))
    return left[:, :rank], values[:rank, None] * right[:rank]


def ancillas_needed(window: Window, lost: float) -> tuple[int, int]:
    """The qubits on each side that hold all but the weight `lost` of that outer bond."""
    mirrored = [tensor.T for tensor in reversed(window)]

    def qubits(tensors: Window) -> int:
        weights = np.linalg.svdvals(right_orthonormal(tensors)[1]) ** 2
        tails = np.cumsum(weights[::-1])
        return qubits_for(int(np.count_nonzero(tails > max(lost, _NO_WEIGHT**2))))

    return qubits(window), qubits(mirrored)


def qubits_for(levels: int) -> int:
    return (levels - 1).bit_length()


def with_ancillas(window: Window, left: int, right: int) -> list[Array]:
    """A finite chain of qubits, on which the outer bonds are written as binary numbers.

    Their highest digits are outermost, so that the heaviest Schmidt states leave those in |0⟩.
    """

    def digits(count: int, levels: int) -> list[Array]:
        tensors = [np.eye(2 ** (k + 1)).reshape(2**k, 2, -1) for k in range(count)]
        return [*tensors[:-1], tensors[-1][..., :levels]] if count else []

    after = [tensor.T for tensor in reversed(digits(right, window[-1].shape[2]))]
    return [*digits(left, len(window[0])), *window, *after]


def uhlmann_fidelity(first: Window, second: Window) -> float:
    """(tr √(√ρ σ √ρ))² of two windows, as the largest overlap of any of their purifications."""
    one, two = len(first[0]), len(second[0])
    overlap = np.eye(one * two, dtype=complex).reshape(-1, one, two)
    for a, b in zip(first, second, strict=True):
        half = (overlap.reshape(-1, len(b)) @ b.reshape(len(b), -1)).reshape(
            one * two, 2 * len(a), -1
        )
        overlap = dagger(a.reshape(2 * len(a), -1)) @ half
    matrix = overlap.reshape(one, two, *overlap.shape[1:]).swapaxes(1, 2)
    return min(float(np.linalg.svdvals(matrix.reshape(one * matrix.shape[1], -1)).sum() ** 2), 1.0)
