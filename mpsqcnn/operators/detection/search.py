"""Solve the equations of a symmetry by damped Gauss–Newton steps on U(d), from random starts.

With the step taken on the left, u ← exp(ia) u, the Jacobian at a solution is the same for every
solution, so it is inverted once. The group also maps the starts onto each other, so each of its
components is found equally often, and the rate of success tells how many starts are enough.
"""

from collections.abc import Sequence

import numpy as np

from mpsqcnn._support.arrays import Array, dagger, nearest_unitary
from mpsqcnn.operators.clusters import TOLERANCE
from mpsqcnn.operators.detection.equations import Batch, Equations, Key, Keyed
from mpsqcnn.operators.spins import from_weights

_FIRST_CLUSTERS = 6  # the shortest ones are always searched with
_WEAKEST = 1e-3  # a cluster is scaled up to norm 1, but by no more than the inverse of this
_STEPS = 80
# Steps, and the share of its residual that a start may keep over them.
_PATIENCE, _PROGRESS = 5, 0.9
NEAR = 0.2  # of H: a stronger bias shows among the lowest product states
_STRONGEST = 16  # clusters, which decide what is nearly a symmetry
_AT_REST = 1e-6  # a step this short changes an energy by rounding error
_SOLVED = 1e-2 * TOLERANCE / _WEAKEST
_SAME_LEVEL = 1e-5


class Search:
    """It works on a few `active` clusters, and takes in any other that refutes a solution."""

    def __init__(self, equations: Equations, needed: Sequence[Key]) -> None:
        self._equations, self._rng = equations, np.random.default_rng(0)
        self._activate([*list(equations.clusters)[:_FIRST_CLUSTERS], *needed])

    def solving(self, moved: Keyed, batch: Batch, antiunitary: bool) -> Array:
        """The positions of the operations that are symmetries as they stand."""
        chosen = np.arange(len(batch[0]))
        for keys in (self._active, list(moved)):
            if len(chosen) and keys:
                parts = self._equations.residuals(
                    moved, keys, [u[chosen] for u in batch], antiunitary
                )
                chosen = chosen[abs(np.hstack(parts)).max(axis=1) <= TOLERANCE]
        return chosen

    def solutions(self, moved: Keyed, antiunitary: bool, starts: int) -> Batch | None:
        """What so many random starts lead to, or None if there plainly is no solution."""
        while (batch := self._starts(moved, antiunitary, starts)) is not None:
            if not self._active:
                return batch
            batch = self._descend(moved, batch, antiunitary)
            if not len(batch[0]):
                return batch
            errors = np.array(
                [
                    abs(part).max(axis=1)
                    for part in self._equations.residuals(moved, moved, batch, antiunitary)
                ]
            )
            worst = list(moved)[int(errors.max(axis=1).argmax())]
            if errors.max() <= TOLERANCE or worst in self._active:
                return [u[errors.max(axis=0) <= TOLERANCE] for u in batch]
            self._activate([*self._active, worst])
        return None

    def near_solutions(self, antiunitary: bool, starts: int) -> Batch:
        """Operations that change H by less than `NEAR` of it, and by less than any close by.

        Here each cluster counts by its true size, so that a weak one may be broken.
        """
        clusters, sizes = self._equations.clusters, self._equations.sizes
        self._activate(sorted(clusters, key=lambda key: -sizes[key])[:_STRONGEST], weakest=1.0)
        batch = self._starts(clusters, antiunitary, starts, NEAR)
        assert batch  # conjugation keeps the levels of each marginal
        size = np.zeros(starts)
        for step in range(_STEPS * bool(clusters)):
            earlier, (size, length, batch) = size, self._step(clusters, batch, antiunitary)
            if step >= _PATIENCE:
                hopeful = size < np.maximum(NEAR, _PROGRESS * earlier)
                size, length, batch = size[hopeful], length[hopeful], [u[hopeful] for u in batch]
            if length.max(initial=0) < _AT_REST:
                break
        return [u[size < NEAR] for u in batch]

    def _activate(self, keys: Sequence[Key], weakest: float = _WEAKEST) -> None:
        self._active = list(dict.fromkeys(keys))
        self._scales = [1 / max(self._equations.sizes[key], weakest) for key in self._active]
        if self._active:
            pairs = zip(self._active, self._scales, strict=True)
            jacobian = np.vstack([scale * self._equations.jacobian(key) for key, scale in pairs])
            u, values, vh = np.linalg.svd(jacobian, full_matrices=False)
            kept = values > 10 * TOLERANCE
            self._svd = u[:, kept], values[kept], vh[kept]

    def _step(self, moved: Keyed, batch: Batch, antiunitary: bool) -> tuple[Array, Array, Batch]:
        """Each operation's residual, the length of its step, and where that leads."""
        left, values, right = self._svd
        parts = self._equations.residuals(moved, self._active, batch, antiunitary)
        residual = np.hstack([s * part for s, part in zip(self._scales, parts, strict=True)])
        size = np.linalg.norm(residual, axis=1)
        # Damping by the residual lets the strong terms settle before the weak ones pull.
        move = -(residual @ left * values / (values**2 + size[:, None] ** 2)) @ right
        turns = zip(self._equations.generators(move), batch, strict=True)
        return size, np.linalg.norm(move, axis=1), [_cayley(a) @ u for a, u in turns]

    def _descend(self, moved: Keyed, batch: Batch, antiunitary: bool) -> Batch:
        solved, earlier = [[u[:0]] for u in batch], np.full(len(batch[0]), np.inf)
        for step in range(_STEPS):
            size, _, batch = self._step(moved, batch, antiunitary)
            for found, u in zip(solved, batch, strict=True):
                found.append(u[size < _SOLVED])
            going = size >= _SOLVED
            if step % _PATIENCE == _PATIENCE - 1:
                going, earlier = going & (size < _PROGRESS * earlier), size
            batch, earlier = [u[going] for u in batch], earlier[going]
            if not going.any():
                break
        return [np.concatenate(found) for found in solved]

    def _starts(
        self, moved: Keyed, antiunitary: bool, count: int, same_level: float = _SAME_LEVEL
    ) -> Batch | None:
        """Random unitaries, among those that map each site's marginal onto the original's."""
        batch = []
        for site in range(self._equations.period):
            levels, to = np.linalg.eigh(self._marginal(self._equations.clusters, site))
            others, fro = np.linalg.eigh(self._marginal(moved, site))
            if abs(levels - others).max() > same_level:
                return None
            block = np.cumsum(np.diff(levels, prepend=levels[0]) > same_level)
            noise = self._rng.normal(size=(count, *to.shape, 2)) @ [1, 1j]
            inside = nearest_unitary(noise * (block[:, None] == block))
            batch.append(to @ inside @ (fro.T if antiunitary else dagger(fro)))
        return batch

    def _marginal(self, clusters: Keyed, site: int) -> Array:
        """A generic sum of the clusters that end on a site, squared and traced over the others."""
        marginal = np.zeros((self._equations.sites[site].dim,) * 2, complex)
        for number, (key, scale) in enumerate(zip(self._active, self._scales, strict=True)):
            if (key[2] + key[0] - 1 - site) % self._equations.period == 0:
                ends = scale * from_weights(clusters[key][-1][:, :, 0])
                marginal += np.sqrt(number + 2) * (ends if key[0] == 1 else ends @ ends).sum(axis=0)
        return marginal


def _cayley(generators: Array) -> Array:
    """A unitary that equals exp(ia) to second order."""
    identity = np.eye(generators.shape[-1])
    return np.linalg.solve(identity - 0.5j * generators, identity + 0.5j * generators)
