"""The lowest excitation of one momentum, at any χ.

The ansatz is Σ_x e^{ikx} |… A_L A_L B_x A_R A_R …⟩. Its Hamiltonian has three parts, for a ket
whose B is on the bra's site, on its left and on its right. The last two are geometric series.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.groundstate.blocks.krylov import lowest_eigenpair, solution
from mpsqcnn.groundstate.excitations.background import Background
from mpsqcnn.states.environments import absorb, closing, grow, mirrored_site

_RESTARTS = 20  # of Lanczos
_SERIES_GAIN = 200  # an error in a series enters the energy directly, so it is kept smaller
_ROUNDS = 3  # of GMRES


class _Series:
    """The environments, read from one end, of a ket that has its B anywhere on that side."""

    def __init__(
        self,
        kets: Sequence[Array],
        bras: Sequence[Array],
        sites: Sequence[Array],
        phase: complex,
        weights: Array | None,
    ) -> None:
        """`weights` are the Schmidt values at the cell's end, if kets and bras are one state."""
        self._kets, self._bras, self._sites = kets, bras, sites
        self._phase, self._weights = phase, weights

    def summed(self, sources: Sequence[Array], tolerance: float) -> list[Array]:
        """The environment before each site, given what a B on each site adds after it."""
        first = np.zeros_like(sources[-1])
        # Each group of channels is fed only by itself and by those before it.
        for channels in slice(1), slice(1, -1), slice(-1, None):
            source = self._phase * self._across(first, sources)[-1][:, channels]
            first[:, channels] = self._solved(np.ascontiguousarray(source), channels, tolerance)
        return self._across(first, sources)[:-1]

    def _across(self, first: Array, sources: Sequence[Array]) -> list[Array]:
        found = [first]
        for ket, site, bra, source in zip(
            self._kets, self._sites, self._bras, sources, strict=True
        ):
            found.append(grow(found[-1], ket, site, bra) + source)
        return found

    def _solved(self, source: Array, channels: slice, tolerance: float) -> Array:
        sites = [site[channels, channels] for site in self._sites]
        weights = self._weights if channels != slice(1, -1) else None

        def equation(data: Array) -> Array:
            image = data.reshape(source.shape)
            if (
                weights is not None
            ):  # the ground state itself, whose series has no sum and no effect
                image = image - (weights @ image[:, 0].diagonal()) * np.diag(weights)[:, None]
            for ket, site, bra in zip(self._kets, sites, self._bras, strict=True):
                image = grow(image, ket, site, bra)
            return data - self._phase * image.ravel()

        if not source.size:
            return source
        return solution(equation, source.ravel(), tolerance, _ROUNDS).reshape(source.shape)


def lowest_level(left: Background, right: Background, momentum: float, tolerance: float) -> float:
    """The energy at this momentum across the cell, once its residual is below `tolerance`."""
    nulls, sites = left.complements(), left.sites
    shapes = [(null.shape[1], b.shape[2]) for null, b in zip(nulls, right.right, strict=True)]
    edges = list(pairwise(accumulate((rows * columns for rows, columns in shapes), initial=0)))
    weights, phase = left.state.schmidt_values(0) if left is right else None, np.exp(1j * momentum)
    backwards = [mirrored_site(site) for site in reversed(sites)]
    kets, bras = ([tensor.T for tensor in reversed(side)] for side in (left.left, right.right))
    on_left = _Series(right.right, left.left, sites, 1 / phase, weights)
    on_right = _Series(kets, bras, backwards, phase, weights)

    def hamiltonian(vector: Array) -> Array:
        changes = [
            (null @ vector[slice(*ends)].reshape(shape)).reshape(len(a), -1, shape[1])
            for null, ends, shape, a in zip(nulls, edges, shapes, left.left, strict=True)
        ]
        before = on_left.summed(
            list(map(grow, left.before, changes, sites, left.left, strict=True)),
            tolerance / _SERIES_GAIN,
        )
        after = on_right.summed(
            list(
                map(
                    grow,
                    right.after[::-1],
                    [b.T for b in changes[::-1]],
                    backwards,
                    bras,
                    strict=False,
                )
            ),
            tolerance / _SERIES_GAIN,
        )[::-1]
        images = []
        for k, site in enumerate(sites):
            opened = absorb(left.before[k], changes[k], site) + absorb(
                before[k], right.right[k], site
            )
            image = opened @ closing(right.after[k])
            image += absorb(left.before[k], left.left[k], site) @ closing(after[k])
            images.append((dagger(nulls[k]) @ image).ravel())
        return np.concatenate(images)

    vector = np.random.default_rng(0).normal(size=(edges[-1][1], 2)) @ [1, 1j]
    for _ in range(_RESTARTS):
        energy, vector, _, residual = lowest_eigenpair(hamiltonian, vector, np.inf, tolerance)
        if residual <= tolerance:
            break
    return energy - (left.offset + right.offset) / 2
