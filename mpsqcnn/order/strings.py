"""Products of on-site operators: local values, correlation functions and string order."""

from collections.abc import Sequence
from functools import lru_cache
from math import inf, lcm, nan
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError, flag, whole_number
from mpsqcnn.operators.spins import Operators, operator_string
from mpsqcnn.order.fidelity import Verdict, overlap
from mpsqcnn.order.kernels import Factors, carry, factorised
from mpsqcnn.states.batch import WindowBatch
from mpsqcnn.states.finite import infinite_part
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MAX_LENGTH, MPS, checked_state, padded_stack
from mpsqcnn.states.transfer import leading_eigenpairs, leftward_map, mirrored

States = MPS | WindowBatch | Sequence[MPS]
Lengths = Any  # a whole number, a sequence of them, or None or inf for the limit


class _String(NamedTuple):
    """The operators of the left end, the bulk pattern and the right end, and then an identity."""

    left: int
    pattern: int
    right: int
    operators: Array
    factors: Factors

    def order(self, length: int) -> Array:
        """Which operator acts on each site."""
        order = np.arange(length)
        if self.pattern:
            order[self.left :] = self.left + order[: length - self.left] % self.pattern
        order[length - self.right :] = np.arange(self.right) + self.left + self.pattern
        return order


def expectation_value(state: States, operators: Operators, start: int | None = None) -> Any:
    """⟨O_start O_start+1 …⟩ for a string such as "ZXZ", a matrix, or a list of matrices."""
    if isinstance(state, Sequence):
        return np.array([expectation_value(member, operators, start) for member in state])
    string = _parsed(operators, "", "", _dim(state))
    return _at_length(
        state, string, whole_number("the operator's length", string.left, 1, MAX_LENGTH), start
    )


def correlation_function(
    state: States,
    first: Operators,
    second: Operators,
    distance: Lengths = None,
    start: int | None = None,
    connected: bool = False,
) -> Any:
    """⟨A_i B_{i+r}⟩ at one distance r, at each of several, or in the limit of large r.

    `connected` subtracts ⟨A_i⟩⟨B_{i+r}⟩.
    """
    if isinstance(state, Sequence):
        values = [correlation_function(s, first, second, distance, start, connected) for s in state]
        return np.array(values)
    string = _parsed(first, "I", second, _dim(state))
    if _is_infinite(distance):
        state, sites, length = infinite_part(state), [string.left], None
    else:
        sites = _checked_lengths("distance", distance, string.left).tolist()
        length = np.reshape(sites, np.shape(distance))[()] + string.right
    values = string_order(state, first, "I", second, length, start)
    if flag("connected", connected):
        start = (
            state.locate(max(sites) + string.right, start) if isinstance(state, MPS) else start or 0
        )
        seconds = np.transpose([expectation_value(state, second, start + site) for site in sites])
        product = np.expand_dims(expectation_value(state, first, start), -1) * seconds
        values = _typed(values - product.reshape(np.shape(values)), string)
    return values


def string_order(
    state: States,
    left: Operators,
    bulk: Operators,
    right: Operators,
    length: Lengths = None,
    start: int | None = None,
) -> Any:
    """⟨left · bulk bulk … · right⟩ on `length` sites in all, the ends included.

    The `bulk` pattern repeats, and is cut off where the right end begins. A list of lengths gives
    a profile. With no length, the result is the limit through whole periods of the pattern and the
    unit cell, without any phase that the string gains in each of them; it is nan if the state is
    too inaccurate to tell it from 0. A list of states or a `WindowBatch` adds a leading axis.
    The result is real if every operator is Hermitian.

    >>> from mpsqcnn import fixed_point
    >>> round(string_order(fixed_point("aklt"), "Sz", "Rz", "Sz"), 6)
    -0.444444
    """
    if isinstance(state, Sequence):
        return np.array([string_order(s, left, bulk, right, length, start) for s in state])
    string = _parsed(left, bulk, right, _dim(state))
    if not string.pattern:
        raise InputError("the bulk of a string needs an operator; 'I' gives a correlation function")
    if _is_infinite(length):
        if isinstance(state, WindowBatch):
            raise InputError(f"a batch of windows needs a length, up to {state.sites}")
        whole = infinite_part(state)
        limits = [_limit(branch, string, whole.locate(0, start)) for branch in whole.branches]
        return _typed(np.mean(limits), string)
    shortest = max(1, string.left + string.right)
    if isinstance(length, Integral):
        return _at_length(
            state, string, whole_number("length", length, shortest, MAX_LENGTH), start
        )
    lengths = _checked_lengths("length", length, shortest)
    if isinstance(state, WindowBatch):
        return np.transpose([_at_length(state, string, n, start) for n in lengths.tolist()])
    return _profile(state, string, lengths, start)


def _is_infinite(length: Lengths) -> bool:
    return length is None or (isinstance(length, float) and length == inf)


def _checked_lengths(name: str, lengths: Lengths, shortest: int) -> Array:
    given = np.ravel(lengths)
    if not given.size:
        raise InputError(f"give at least one {name}")
    for extreme in (given.min(), given.max()) if given.dtype.kind in "iu" else (lengths,):
        whole_number(name, extreme, shortest, MAX_LENGTH)
    return given.astype(np.int64)


def _dim(state: MPS | WindowBatch) -> int:
    return state.dim if isinstance(state, WindowBatch) else checked_state(state).dim


def _parsed(left: Any, bulk: Any, right: Any, dim: int) -> _String:
    named = all(isinstance(part, str) for part in (left, bulk, right))
    return (_named_string if named else _new_string)(left, bulk, right, dim)


def _new_string(left: Any, bulk: Any, right: Any, dim: int) -> _String:
    parts = [operator_string(part, dim) for part in (left, bulk, right)]
    operators = np.concatenate([*parts, np.eye(dim)[None]])
    return _String(len(parts[0]), len(parts[1]), len(parts[2]), operators, factorised(operators))


_named_string = lru_cache(maxsize=256)(_new_string)


def _typed(values: Any, string: _String) -> Any:
    values = values.real if string.factors.halved else values + 0j
    return values if np.ndim(values) else values.item()


def _at_length(state: MPS | WindowBatch, string: _String, length: int, start: int | None) -> Any:
    order = string.order(length)
    if isinstance(state, WindowBatch):
        first = whole_number(f"the first of {length} sites", start or 0, 0, state.sites - length)
        order = np.pad(order, (first, state.sites - length - first), constant_values=-1)
        tensors, sites = state.tensors, np.arange(state.sites)
        matrices = np.broadcast_to(np.eye(tensors.shape[2]), (len(tensors), *tensors.shape[2::2]))
    else:
        first = state.locate(length, start)
        tensors, sites, matrices = _row(state, first, length)
    ends = carry(matrices, tensors, tensors, sites, string.factors, order)[0].trace(
        axis1=1, axis2=2
    )
    return _typed(ends if isinstance(state, WindowBatch) else ends[0], string)


def _row(state: MPS, first: int, length: int) -> tuple[Array, Array, Array]:
    """What the kernel takes for these sites: the tensors, their order, and Λ² on the left."""
    weights = state.schmidt_values(first) ** 2
    matrix = np.zeros((state.chi, state.chi))
    matrix.flat[: len(weights) * (state.chi + 1) : state.chi + 1] = weights
    return state.stacked[None], np.arange(first, first + length) % len(state.tensors), matrix[None]


def _right_end(state: MPS, string: _String, site: int) -> Array:
    """The right end's operators from `site` on, as the matrix that closes the string there."""
    if not string.right:
        return np.eye(state.chi)
    tensors = state.segment(string.right, site)
    kets = _acted(string.operators[-1 - string.right : -1], tensors)
    return leftward_map(kets, tensors)(np.eye(tensors[-1].shape[2]))


def _acted(operators: Array, tensors: Sequence[Array]) -> list[Array]:
    return [operators[k % len(operators)] @ tensor for k, tensor in enumerate(tensors)]


def _profile(state: MPS, string: _String, lengths: Array, start: int | None) -> Any:
    """One pass along the longest string, closed at each length on the way."""
    first, steps = state.locate(int(lengths.max()), start), lengths - string.right
    places, closer = np.unique((first + steps) % len(state.tensors), return_inverse=True)
    closers = padded_stack([_right_end(state, string, int(site)) for site in places], state.chi)
    closer_at = np.full(steps.max() + 1, -1)
    closer_at[steps] = closer
    tensors, sites, matrices = _row(state, first, int(steps.max()))
    order = string.order(int(lengths.max()))
    values = carry(matrices, tensors, tensors, sites, string.factors, order, closers, closer_at[1:])
    unstepped = np.sum(matrices[0] * closers[closer_at[0]])
    return _typed(np.append(unstepped, values[1])[steps], string)


def _limit(state: InfiniteMPS, string: _String, first: int) -> complex:
    """Only the leading eigenvector of the bulk's transfer matrix reaches from end to end."""
    pattern = string.operators[string.left : string.left + string.pattern]
    bulk = state.with_cell(lcm(state.cell, string.pattern)).translated(first + string.left)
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
    opened = carry(matrices, tensors, tensors, sites, string.factors, np.arange(string.left))[0][0]
    size = len(right)
    closer = _right_end(bulk, string, 0)[:size, :size]
    return np.sum(opened[:size, :size] * right) * np.sum(left * closer) / np.sum(left * right)
