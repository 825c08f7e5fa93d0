"""Transfer matrices, applied in O(χ³) and never formed unless they are tiny."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from scipy.sparse.linalg import ArpackError, LinearOperator, eigs

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn.states.arithmetic import are_real

Map = Callable[[Array], Array]

_DENSE_UP_TO = 36
_DENSE_AT_LAST = 1024  # rows; a second or two, once ARPACK has failed
_SPLIT_FROM = 40  # the χ from which real tensors repay taking a matrix's two parts one by one
_KRYLOV = 32
_RESTARTS = 60
# Residuals of a fixed point: from the first on each step is looked at, and at the last it is done
_CLOSE, _NEAR_ROUNDING, _ROUNDING = 1e-4, 1e-12, 1e-14


class CrowdedSpectrumError(InputError):
    """No eigensolver could single out a transfer matrix's leading eigenvalue."""


def leftward_map(kets: Sequence[Array], bras: Sequence[Array]) -> Map:
    """M → Σ_s Aˢ M Bˢ†, from the last site to the first."""
    sites = [
        (np.ascontiguousarray(ket).reshape(-1, ket.shape[2]), bra.conj().reshape(len(bra), -1).T)
        for ket, bra in zip(reversed(kets), reversed(bras), strict=True)
    ]

    def apply(matrix: Array) -> Array:
        for ket, bra in sites:
            matrix = (ket @ matrix).reshape(-1, len(bra)) @ bra
        return matrix

    if max(map(len, kets), default=0) < _SPLIT_FROM or not are_real([*kets, *bras]):
        return apply
    sites = [(ket.real.copy(), bra.real.copy()) for ket, bra in sites]
    kind = np.result_type(*{tensor.dtype for tensor in (*kets, *bras)})

    def apply_in_parts(matrix: Array) -> Array:
        image = apply(np.ascontiguousarray(matrix.real)).astype(np.result_type(matrix, kind))
        if not are_real([matrix]):
            image.imag = apply(np.ascontiguousarray(matrix.imag))
        return image

    return apply_in_parts


def mirrored(tensors: Sequence[Array]) -> list[Array]:
    """The same sites read from right to left."""
    return [tensor.transpose(2, 1, 0) for tensor in reversed(tensors)]


def leading_eigenpairs(
    apply: Map, shape: tuple[int, ...], count: int = 1, tolerance: float = 1e-13
) -> tuple[Array, Array]:
    """Up to `count` eigenvalues of largest modulus, in that order, with their eigenvectors."""
    size = int(np.prod(shape))
    on_vectors = partial(_on_vector, apply, shape)
    if size <= max(_DENSE_UP_TO, 4 * count):
        values, vectors = _dense_eigenpairs(on_vectors, size)
    else:
        start = np.random.default_rng(0).normal(size=(size, 2)) @ [1, 1j]
        probe = start
        for _ in range(8):
            probe = on_vectors(probe)
        if np.linalg.norm(probe) < 1e-60:  # nilpotent, as at a fixed point, where ARPACK fails
            return np.zeros(1, complex), start.reshape(1, *shape)
        values, vectors = _arnoldi(on_vectors, start, count, tolerance)
    order = np.argsort(-abs(values), kind="stable")[:count]
    return values[order], vectors.T[order].reshape(-1, *shape)


def _arnoldi(apply: Map, start: Array, count: int, tolerance: float) -> tuple[Array, Array]:
    """ARPACK, with ever more vectors while many eigenvalues of nearly one modulus stop it."""
    size = len(start)
    operator = LinearOperator((size, size), apply, dtype=complex)
    attempts = (
        (count, tolerance, max(20, 3 * count), 100),
        (count + 4, 1e-8, 80, 300),
        (count + 40, 1e-6, 240, 100),
    )
    with one_blas_thread():
        for wanted, tol, vectors, restarts in attempts:
            with suppress(ArpackError):
                options = {"tol": tol, "ncv": vectors, "maxiter": restarts, "rng": 0}
                return eigs(operator, wanted, v0=start, **options)
            if size <= _DENSE_AT_LAST:
                return _dense_eigenpairs(apply, size)
    raise CrowdedSpectrumError(
        "the transfer matrix has too many eigenvalues of nearly one modulus to find the largest"
    )


def _dense_eigenpairs(apply: Map, size: int) -> tuple[Array, Array]:
    return np.linalg.eig(np.array([apply(unit) for unit in np.eye(size, dtype=complex)]).T)


def _on_vector(apply: Map, shape: tuple[int, ...], vector: Array) -> Array:
    return apply(vector.reshape(shape)).ravel()


def positive_fixed_point(apply: Map, start: Array) -> tuple[float, Array]:
    """The spectral radius of a completely positive map, and the part of `start` that it keeps.

    ARPACK returns an arbitrary vector of a degenerate eigenspace. Plain Arnoldi iteration
    stays in the Krylov space of `start`, so the result is positive even for a cat state.
    """
    vector = start.ravel().astype(complex)
    basis = np.empty((_KRYLOV + 1, vector.size), complex)
    for _ in range(_RESTARTS):
        basis[0] = vector / np.linalg.norm(vector)
        residual = np.inf
        projected = np.zeros((_KRYLOV + 1, _KRYLOV))  # real: the map keeps matrices Hermitian
        for size in range(1, _KRYLOV + 1):
            image = apply(basis[size - 1].reshape(start.shape))
            image = (image + image.conj().T).ravel() / 2
            for _ in range(2):
                overlaps = (basis[:size] @ image.conj()).real
                image = image - overlaps @ basis[:size]
                projected[:size, size - 1] += overlaps
            rest = projected[size, size - 1] = np.linalg.norm(image)
            novelty = rest / (abs(projected).max() or 1)
            if novelty < 1e-4 or size % 8 == 0 or residual < _CLOSE:
                values, vectors = np.linalg.eig(projected[:size, :size])
                best = np.argmax(values.real)
                found = rest * abs(vectors[-1, best]) / (abs(values[best]) or 1)
                # Past its best, the iteration works on rounding, and finds a cat's other branches.
                done = residual < _NEAR_ROUNDING and found > residual
                if not done:
                    radius, weights, residual = float(values[best].real), vectors[:, best], found
                if done := done or novelty < 1e-14 or residual <= _ROUNDING:
                    break
            basis[size] = image / rest
        vector = (weights / weights[np.argmax(abs(weights))]).real @ basis[: len(weights)]
        if done:
            break
    matrix = vector.reshape(start.shape)
    return radius, matrix / np.copysign(np.linalg.norm(matrix), np.trace(matrix).real)
