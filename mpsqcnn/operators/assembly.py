"""The MPO of terms of finite range, built without ever holding a channel for each term."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.operators.compression import compressed, compressed_string
from mpsqcnn.operators.mpo import MPO, blank_tensor, require_channels, total
from mpsqcnn.operators.sites import Sites, along
from mpsqcnn.operators.terms import Placed, Term, place

_AT_ONCE = 48  # products, or channels, that are added between two compressions
SLACK = 2  # a partial sum may have this many times the channels, since later terms can cancel


def short_range_mpo(terms: Iterable[Term], sites: Sites, cell: int) -> MPO:
    """Its weights are complex, and it is compressed only as far as its size demands."""
    pieces = []
    for term in terms:
        for start in np.flatnonzero(term.coefficients).tolist():
            placed = place(term.expression, sites, start % len(sites))
            first = start + min(term.expression.acting, default=0)
            for adjoint in (False, True)[: 1 + term.expression.plus_adjoint]:
                pieces.append((first, placed.scaled(term.coefficients[start], adjoint)))
    return pieces_mpo(pieces, sites, cell)


def pieces_mpo(pieces: Iterable[tuple[int, Placed]], sites: Sites, cell: int) -> MPO:
    """The sum of operators on adjacent sites, each given with its first site."""
    by_span: dict[int, dict[int, list[Placed]]] = defaultdict(lambda: defaultdict(list))
    for first, placed in pieces:
        by_span[len(placed.factors)][first % cell].append(placed)
    dim, whole = max(site.dim for site in sites), _strings_mpo({}, sites, cell)
    rank = 0
    for _, by_start in sorted(by_span.items(), reverse=True):
        strings = {start: _summed(listed, dim, cell) for start, listed in by_start.items()}
        whole = total([whole, _strings_mpo(strings, sites, cell)])
        if whole.channels > rank + _AT_ONCE:
            whole = compressed(whole)
            rank = whole.channels
            require_channels(whole.channels, dim, SLACK)
    return whole


def _summed(listed: Sequence[Placed], dim: int, cell: int) -> list[Array]:
    """Products on the same sites, as one string of (left, operator, right) tensors."""
    factors = [np.concatenate(rows) for rows in zip(*(p.factors for p in listed), strict=True)]
    factors[-1] = factors[-1] * np.concatenate([placed.weights for placed in listed])[:, None]
    if len(factors) == 1:
        return [factors[0].sum(axis=0)[None, :, None]]
    string = [np.zeros((0, factor.shape[1], 0)) for factor in factors]
    for first in range(0, len(factors[0]), _AT_ONCE):
        wider = []
        for tensor, factor in zip(string, factors, strict=True):
            rows = factor[first : first + _AT_ONCE]
            left, _, right = tensor.shape
            block = np.zeros((left + len(rows), rows.shape[1], right + len(rows)), complex)
            block[:left, :, :right] = tensor
            block[left + np.arange(len(rows)), :, right + np.arange(len(rows))] = rows
            wider.append(block)
        wider[0], wider[-1] = wider[0].sum(0, keepdims=True), wider[-1].sum(2, keepdims=True)
        string = compressed_string(wider)
        bonds = [len(tensor) for tensor in string[1:]]
        require_channels(max(*bonds, sum(bonds) // cell), dim, SLACK)
    return string


def _strings_mpo(strings: dict[int, list[Array]], sites: Sites, cell: int) -> MPO:
    """Each inner bond of each string gets channels of its own."""
    used, channels = [0] * cell, {}
    for start, string in strings.items():
        channels[start] = [slice(0, 1)]
        for bond, tensor in enumerate(string[1:], start + 1):
            channels[start].append(
                slice(1 + used[bond % cell], 1 + used[bond % cell] + len(tensor))
            )
            used[bond % cell] += len(tensor)
        channels[start].append(slice(-1, None))
    require_channels(max(used), max(site.dim for site in sites), SLACK)
    weights = [
        blank_tensor(used[k], site.dim, used[(k + 1) % cell])
        for k, site in enumerate(along(sites, 0, cell))
    ]
    for start, string in strings.items():
        for k, (left, right) in enumerate(pairwise(channels[start])):
            weights[(start + k) % cell][left, :, right] = string[k]
    return MPO(tuple(weights), sites, max(map(len, strings.values()), default=1))
