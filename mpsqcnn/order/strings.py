"""Products of on-site operators: local values, correlation functions and string order."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import inf, lcm, nan, remainder, tau
from numbers import Integral
from typing import Any, cast, overload

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError, flag, real_number, whole_number
from mpsqcnn._support.formulas import number
from mpsqcnn.operators.sites import plain_site
from mpsqcnn.operators.strings import Operators
from mpsqcnn.order.fidelity import Verdict, overlap
from mpsqcnn.order.kernels import carry
from mpsqcnn.order.string_tables import Product, String, string_of
from mpsqcnn.states.batch import WindowBatch
from mpsqcnn.states.finite import infinite_part
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MAX_LENGTH, MPS, checked_state, padded_stack
from mpsqcnn.states.transfer import leading_eigenpairs, leftward_map, mirrored

_TYPED = 1e-4  # of a turn per site: how near a fraction a wave vector must be, as 3.142 is

Several = WindowBatch | Sequence[MPS]
States = MPS | Several
Length = float | None  # a whole number, or None or inf for the limit
Lengths = Length | Sequence[int] | Array
Scalar = float | complex  # real where the operators are Hermitian


@overload
def expectation_value(
    state: MPS, operators: Operators, start: int | None = None, wave_vector: float | None = None
) -> Scalar: ...
@overload
def expectation_value(
    state: Several, operators: Operators, start: int | None = None, wave_vector: float | None = None
) -> Array: ...
def expectation_value(
    state: States, operators: Operators, start: int | None = None, wave_vector: float | None = None
) -> Scalar | Array:
    """⟨O_j O_{j+1} …⟩: the expectation value of operators on adjacent sites.

    - `state`: one state, a list of states, or a `WindowBatch`.
    - `operators`: written as a Hamiltonian's term, such as "ZXZ" or "S0.S1", or a list of matrices.
    - `start`: the first site j. By default it is 0, or on an open chain so that they are centred.
    - `wave_vector`: q, in place of a `start`, for the mean of exp(−iqj)⟨O_j⟩ over all j; on an open
      chain, over its bulk. So q = 0 gives the mean over the unit cell, and a q that does not fit
      the cell gives 0.

    Returns a number, or an array with one for each state. It is real if the operator is Hermitian
    and q, if given, is a multiple of π.
    """
    if isinstance(state, Sequence):
        return _each(expectation_value, state, operators, start, wave_vector)
    if wave_vector is not None:
        if start is not None:
            raise InputError("a wave_vector takes the mean over all starts: leave out start")
        return _fourier_component(infinite_part(state), operators, wave_vector)
    string = _parsed(operators, "", "", state)
    length = whole_number("the operator's length", string.left, 1, MAX_LENGTH)
    return _typed(sum(_at_length(state, term, length, start) for term in string.terms), string)


def operator_length(operators: Operators, state: MPS) -> int:
    """The number of sites that they cover."""
    return _parsed(operators, "", "", state).left


def _fourier_component(state: InfiniteMPS, operators: Operators, wave_vector: float) -> complex:
    turns = real_number("wave_vector", number(wave_vector), -MAX_LENGTH, MAX_LENGTH) / tau
    values = np.array([expectation_value(state, operators, site) for site in range(state.cell)])
    harmonic = round(turns * state.cell)
    fits = abs(turns - harmonic / state.cell) < _TYPED
    found = complex(np.fft.fft(values)[harmonic % state.cell]) / state.cell if fits else 0j
    return found.real if np.isrealobj(values) and abs(remainder(turns, 0.5)) < _TYPED else found


@overload
def correlation_function(
    state: MPS,
    first: Operators,
    second: Operators,
    distance: Length = None,
    start: int | None = None,
    connected: bool = False,
) -> Scalar: ...
@overload
def correlation_function(
    state: MPS,
    first: Operators,
    second: Operators,
    distance: Sequence[int] | Array,
    start: int | None = None,
    connected: bool = False,
) -> Array: ...
@overload
def correlation_function(
    state: Several,
    first: Operators,
    second: Operators,
    distance: Lengths = None,
    start: int | None = None,
    connected: bool = False,
) -> Array: ...
def correlation_function(
    state: States,
    first: Operators,
    second: Operators,
    distance: Lengths = None,
    start: int | None = None,
    connected: bool = False,
) -> Scalar | Array:
    """⟨A_i B_{i+r}⟩: the correlation of two local operators at a distance r.

    - `state`: one state, a list of states, or a `WindowBatch`.
    - `first`, `second`: A and B, by name or as matrices. Each may cover several sites.
    - `distance`: r, or a list of distances. By default, the limit of large r.
    - `start`: the site i. By default it is 0, or on an open chain so that the pair is centred.
    - `connected`: whether to subtract ⟨A_i⟩⟨B_{i+r}⟩.

    Returns a number, or an array with an axis for the states and then one for the distances, where
    there are several. It is real if both operators are Hermitian.
    """
    if isinstance(state, Sequence):
        return _each(correlation_function, state, first, second, distance, start, connected)
    string = _parsed(first, "I", second, state)
    length: Any
    if _is_infinite(distance):
        state, sites, length = infinite_part(state), [string.left], None
    else:
        sites = _checked_lengths("distance", distance, string.left).tolist()
        length = np.reshape(sites, np.asarray(distance).shape)[()] + string.right
    values = string_order(cast(Any, state), first, "I", second, length, start)
    if flag("connected", connected):
        start = (
            state.locate(max(sites) + string.right, start) if isinstance(state, MPS) else start or 0
        )
        seconds = np.transpose([expectation_value(state, second, start + site) for site in sites])
        product = np.expand_dims(expectation_value(state, first, start), -1) * seconds
        values = _typed(values - product.reshape(np.shape(values)), string)
    return values


@overload
def string_order(
    state: MPS,
    left: Operators,
    bulk: Operators,
    right: Operators,
    length: Length = None,
    start: int | None = None,
) -> Scalar: ...
@overload
def string_order(
    state: MPS,
    left: Operators,
    bulk: Operators,
    right: Operators,
    length: Sequence[int] | Array,
    start: int | None = None,
) -> Array: ...
@overload
def string_order(
    state: Several,
    left: Operators,
    bulk: Operators,
    right: Operators,
    length: Lengths = None,
    start: int | None = None,
) -> Array: ...
def string_order(
    state: States,
    left: Operators,
    bulk: Operators,
    right: Operators,
    length: Lengths = None,
    start: int | None = None,
) -> Scalar | Array:
    """⟨left · bulk bulk … · right⟩: a string order parameter (see arXiv:1204.0704).

    - `state`: one state, a list of states, or a `WindowBatch`.
    - `left`, `right`: the operators at the two ends, by name or as matrices. Fermion operators
      there are joined by their Jordan–Wigner string.
    - `bulk`: the pattern that repeats between them. It is cut off where the right end begins.
    - `length`: the number of sites, both ends included, or a list of lengths. By default, the limit
      of a long string, taken through whole periods of the pattern and the unit cell, and without
      any phase that the string gains in each of them.
    - `start`: the first site. By default it is 0, or on an open chain so that the string is
      centred.

    Returns a number, or an array with an axis for the states and then one for the lengths, where
    there are several. It is real if every operator is Hermitian. The limit is nan if the state is
    too inaccurate to tell it from 0.

    >>> from mpsqcnn import fixed_point
    >>> round(string_order(fixed_point("aklt"), "Sz", "Rz", "Sz"), 6)
    -0.444444
    """
    if isinstance(state, Sequence):
        return _each(string_order, state, left, bulk, right, length, start)
    string = _parsed(left, bulk, right, state)
    if not string.pattern:
        raise InputError("the bulk of a string needs an operator; 'I' gives a correlation function")
    if _is_infinite(length):
        if isinstance(state, WindowBatch):
            raise InputError(f"a batch of windows needs a length, up to {state.sites}")
        whole = infinite_part(state)
        limits = [
            sum(_limit(branch, term, whole.locate(0, start)) for term in string.terms)
            for branch in whole.branches
        ]
        return _typed(np.mean(limits), string)
    shortest = max(1, string.left + string.right)
    if isinstance(length, Integral):
        length = whole_number("length", length, shortest, MAX_LENGTH)
        return _typed(sum(_at_length(state, term, length, start) for term in string.terms), string)
    lengths = _checked_lengths("length", length, shortest)
    if isinstance(state, WindowBatch):
        return np.transpose(
            [string_order(state, left, bulk, right, n, start) for n in lengths.tolist()]
        )
    return _typed(sum(_profile(state, term, lengths, start) for term in string.terms), string)


def _each(function: Callable[..., object], states: Sequence[MPS], *arguments: object) -> Array:
    return np.array([function(state, *arguments) for state in states])


def _is_infinite(length: Lengths) -> bool:
    return length is None or (isinstance(length, float) and length == inf)


def _checked_lengths(name: str, lengths: Lengths, shortest: int) -> Array:
    given = np.asarray(lengths).ravel()
    if not given.size:
        raise InputError(f"give at least one {name}")
    for extreme in (given.min(), given.max()) if given.dtype.kind in "iu" else (lengths,):
        whole_number(name, extreme, shortest, MAX_LENGTH)
    return given.astype(np.int64)


def _parsed(left: Any, bulk: Any, right: Any, state: MPS | WindowBatch) -> String:
    is_batch = isinstance(state, WindowBatch)
    sites = (plain_site("spin", state.dim),) if is_batch else checked_state(state).pattern
    named = all(isinstance(part, str) for part in (left, bulk, right))
    return (_named_string if named else string_of)(left, bulk, right, sites)


_named_string = lru_cache(maxsize=256)(string_of)


def _typed(values: Any, string: String) -> Any:
    values = np.real(values) if string.hermitian else np.add(values, 0j)
    return values if np.ndim(values) else np.asarray(values).item()


def _at_length(state: MPS | WindowBatch, string: Product, length: int, start: int | None) -> Any:
    if isinstance(state, WindowBatch):
        first = whole_number(f"the first of {length} sites", start or 0, 0, state.sites - length)
        order = np.pad(
            string.order(0, length), (first, state.sites - length - first), constant_values=-1
        )
        tensors, sites = state.tensors, np.arange(state.sites)
        matrices = np.broadcast_to(np.eye(tensors.shape[2]), (len(tensors), *tensors.shape[2::2]))
    else:
        first = state.locate(length, start)
        order, (tensors, sites, matrices) = string.order(first, length), _row(state, first, length)
    ends = carry(matrices, tensors, tensors, sites, string.factors, order)[0].trace(
        axis1=1, axis2=2
    )
    return string.weight * (ends if isinstance(state, WindowBatch) else ends[0])


def _row(state: MPS, first: int, length: int) -> tuple[Array, Array, Array]:
    """What the kernel takes for these sites: the tensors, their order, and Λ² on the left."""
    weights = state.schmidt_values(first) ** 2
    matrix = np.zeros((state.chi, state.chi))
    matrix.flat[: len(weights) * (state.chi + 1) : state.chi + 1] = weights
    return state.stacked[None], np.arange(first, first + length) % len(state.tensors), matrix[None]


def _right_end(state: MPS, string: Product, site: int, shift: int = 0) -> Array:
    """The right end's operators from `site` on, as the matrix that closes the string there.

    The state's site 0 is site `shift` of the chain that the string was read for.
    """
    if not string.right:
        return np.eye(state.chi)
    tensors, slots = (
        state.segment(string.right, site),
        string.left + string.pattern + np.arange(string.right),
    )
    kets = _acted(string.operators[string.rows(slots, site + shift)], tensors)
    return leftward_map(kets, tensors)(np.eye(tensors[-1].shape[2]))


def _acted(operators: Array, tensors: Sequence[Array]) -> list[Array]:
    pairs = zip(operators, tensors, strict=True)
    return [matrix[: tensor.shape[1], : tensor.shape[1]] @ tensor for matrix, tensor in pairs]


def _profile(state: MPS, string: Product, lengths: Array, start: int | None) -> Any:
    """One pass along the longest string, closed at each length on the way."""
    first, steps = state.locate(int(lengths.max()), start), lengths - string.right
    places, closer = np.unique((first + steps) % len(state.tensors), return_inverse=True)
    closers = padded_stack([_right_end(state, string, int(site)) for site in places], state.chi)
    closer_at = np.full(steps.max() + 1, -1)
    closer_at[steps] = closer
    tensors, sites, matrices = _row(state, first, int(steps.max()))
    order = string.order(first, int(lengths.max()))
    values = carry(matrices, tensors, tensors, sites, string.factors, order, closers, closer_at[1:])
    unstepped = np.sum(matrices[0] * closers[closer_at[0]])
    return string.weight * np.append(unstepped, values[1])[steps]


def _limit(state: InfiniteMPS, string: Product, first: int) -> complex:
    """Only the leading eigenvector of the bulk's transfer matrix reaches from end to end."""
    bulk = state.with_cell(lcm(state.cell, string.pattern)).translated(first + string.left)
    slots = string.left + np.arange(bulk.cell) % string.pattern
    pattern = string.operators[string.rows(slots, first + string.left)]
    bras = _acted(dagger(pattern), bulk.tensors)
    found = overlap(bulk, bras)
    if found.infidelity < -found.tolerance:
        raise InputError("this string grows without limit: its bulk operators are not unitary")
    if found.verdict is not Verdict.SYMMETRIC:
        return 0.0 if found.verdict is Verdict.BROKEN else nan
    right = found.matrix
    if np.allclose(pattern @ dagger(pattern), np.eye(state.dim)) and abs(found.infidelity) < 1e-13:
        left = (bulk.schmidt_values(0)[:, None] ** 2 * right).conj()
    else:
        backwards = leftward_map(mirrored(bulk.tensors), mirrored(bras))
        left = leading_eigenpairs(backwards, right.shape)[1][0]
    tensors, sites, matrices = _row(state, first, string.left)
    opened = carry(
        matrices,
        tensors,
        tensors,
        sites,
        string.factors,
        string.rows(np.arange(string.left), first),
    )[0][0]
    size = len(right)
    closer = _right_end(bulk, string, 0, first + string.left)[:size, :size]
    closed = np.sum(opened[:size, :size] * right) * np.sum(left * closer) / np.sum(left * right)
    return string.weight * closed
