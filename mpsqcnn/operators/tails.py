"""The MPO of terms that couple sites at every distance."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from math import lcm
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, thin_svd
from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.assembly import SLACK, pieces_mpo
from mpsqcnn.operators.compression import compressed
from mpsqcnn.operators.couplings import Coupling
from mpsqcnn.operators.exponentials import fit, sampled
from mpsqcnn.operators.mpo import MPO, blank_tensor, require_channels, total
from mpsqcnn.operators.products import MissingOperatorError
from mpsqcnn.operators.sites import Sites, cyclic_pattern
from mpsqcnn.operators.spins import basis_weights
from mpsqcnn.operators.terms import Placed, Term, place

LEADING_DISTANCES = 12  # symmetries and Hermiticity are judged on a tail up to here
_EXACT = 1e-12  # on an open chain, the part of the couplings that may be dropped at a bond
_MEMORY = 128  # sites over which several exponentials that share channels are told apart


class Tail(NamedTuple):
    """J(r) · `pair`, from each site ≡ `start` mod `period` to each at `end` in the pattern."""

    coupling: Coupling
    conjugated: bool
    pair: Placed
    start: int
    end: int
    period: int

    def scalar(self, values: Array) -> Array:
        return values.conj() if self.conjugated else values

    def leading_values(self) -> Array:
        """J(1), J(2), … up to `LEADING_DISTANCES`, or to where a user's list of them ends."""
        for count in range(LEADING_DISTANCES, 1, -1):
            with suppress(InputError):
                return self.scalar(self.coupling(range(1, count + 1)))
        return self.scalar(self.coupling([1]))


# A coupling on one site: the rows that open it, pass it on and close it
_Steps = Sequence[tuple[Array, Array, Array]]


def tails_of(terms: Sequence[Term], sites: Sites) -> list[Tail]:
    found = []
    for term in terms:
        period = lcm(len(sites), len(cyclic_pattern(term.coefficients.tolist())))
        for start, coupling in enumerate(term.coefficients[:period]):
            for end in range(len(sites)) if coupling else ():
                with suppress(MissingOperatorError):
                    pair = place(
                        term.expression, sites, start % len(sites), (end - start) % len(sites)
                    )
                    for adjoint in (False, True)[: 1 + term.expression.plus_adjoint]:
                        found.append(
                            Tail(coupling, adjoint, pair.scaled(1, adjoint), start, end, period)
                        )
    return found


def leading_mpo(tails: Sequence[Tail], sites: Sites, cell: int) -> MPO:
    """The first few distances alone, with exact couplings."""
    pieces = []
    for tail in tails:
        for r, value in enumerate(tail.leading_values(), 1):
            if value and (tail.start + r) % len(sites) == tail.end:
                between = [_between(tail.pair, sites, tail.start + k) for k in range(1, r)]
                first, last = tail.pair.factors
                piece = tail.pair._replace(factors=(first, *between, last)).scaled(value)
                pieces += [(start, piece) for start in range(tail.start, cell, tail.period)]
    return pieces_mpo(pieces, sites, cell)


def fitted_mpo(tails: Sequence[Tail], sites: Sites, tolerance: float) -> MPO:
    """On an infinite chain. Each exponential is compressed alone, since they are independent."""
    couplings = list({id(tail.coupling): tail.coupling for tail in tails}.values())
    found, parts = fit(sampled(couplings), tolerance), []
    for decay, weights in zip(found.decays, found.weights, strict=True):
        pieces = []
        for tail in tails:
            closing = tail.scalar(weights[:, couplings.index(tail.coupling)])
            steps = [
                (decay.start * (k == tail.start), decay.step, closing) for k in range(tail.period)
            ]
            pieces.append(_carried(tail, steps, sites))
        parts.append(_compressed_sum(pieces, 1 if len(decay.start) == 1 else _MEMORY))
        require_channels(sum(part.channels - 2 for part in parts), max(s.dim for s in sites))
    return replace(total(parts), error=found.error)


def open_mpo(tails: Sequence[Tail], sites: Sites, length: int) -> MPO:
    """On an open chain, where each site may have a tensor of its own and no fit is needed."""
    pieces, known = [], {}
    for tail in tails:
        values = tail.scalar(tail.coupling(range(1, length)))
        if (key := (values.tobytes(), tail.start, tail.period)) not in known:
            known[key] = list(_open_steps(values, tail.start, tail.period))
        pieces.append(replace(_carried(tail, known[key], sites), finite=True))
    return _compressed_sum(pieces, 0)


def _compressed_sum(pieces: Sequence[MPO], memory: int) -> MPO:
    whole, dim = None, max(site.dim for site in pieces[0].sites)
    for piece in pieces:
        whole = compressed(total([whole, piece]) if whole else piece, memory + piece.cell)
        require_channels(whole.channels, dim, SLACK)
    return compressed((whole or pieces[0]).real_part(), memory + pieces[0].cell)


def _open_steps(values: Array, start: int, period: int) -> Iterator[tuple[Array, Array, Array]]:
    """Factorise, bond by bond, the couplings between all sites on its left and all on its right."""
    future, largest = np.zeros((0, len(values) + 1)), abs(values).max()
    for site in range(len(values) + 1):
        opened = values[: len(values) - site] * (site % period == start)
        u, weights, vh = thin_svd(np.vstack([opened, future[:, 1:]]))
        kept = weights > _EXACT * largest
        require_channels(int(kept.sum()), 2)
        yield u[0, kept], u[1:, kept], future[:, 0]
        future = weights[kept, None] * vh[kept]


def _carried(tail: Tail, steps: _Steps, sites: Sites) -> MPO:
    """A channel for each independent operator on the left, and each channel of the coupling."""
    lefts, rights, strings = [], [], []
    for string in np.unique(tail.pair.strings):
        first, last = (factor[tail.pair.strings == string] for factor in tail.pair.factors)
        u, values, vh = thin_svd(first.T * tail.pair.weights[tail.pair.strings == string] @ last)
        rank = max(1, int(np.count_nonzero(values > 1e-14 * values[0])))
        lefts.append(u[:, :rank].T)
        rights.append(values[:rank, None] * vh[:rank])
        strings += [string] * rank
    left, right = np.concatenate(lefts), np.concatenate(rights)
    pair, weights = tail.pair._replace(strings=np.array(strings)), []
    for k, (opening, step, closing) in enumerate(steps):
        dim, (rows, columns) = sites[k % len(sites)].dim, np.multiply(step.shape, len(left))
        require_channels(max(rows, columns), dim, SLACK)
        tensor = blank_tensor(rows, dim, columns)
        passing = np.einsum("mn,mp,ab->mapnb", np.eye(len(left)), _between(pair, sites, k), step)
        tensor[1:-1, :, 1:-1] = passing.reshape(rows, dim**2, columns)
        if k % tail.period == tail.start:
            tensor[0, :, 1:-1] = np.kron(left.T, opening)
        if k % len(sites) == tail.end:
            tensor[1:-1, :, -1] = np.kron(right, closing[:, None])
        weights.append(tensor)
    return MPO(tuple(weights), sites, 2, has_tails=True)


def _between(pair: Placed, sites: Sites, site: int) -> Array:
    """What each product of a pair puts on a site between its two: the identity, or the parity."""
    here = sites[site % len(sites)]
    identity = np.eye(here.dim)
    choices = basis_weights(np.array([identity, identity if here.parity is None else here.parity]))
    return choices[pair.strings.astype(int)]
