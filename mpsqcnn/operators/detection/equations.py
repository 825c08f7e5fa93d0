"""The equations of a symmetry: an on-site operation must map moved clusters onto the originals."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from math import lcm

import numpy as np

from mpsqcnn._support.arrays import Array, triangular_factor
from mpsqcnn.operators.clusters import TOLERANCE, Cluster, clusters_of, norm, sketch
from mpsqcnn.operators.compression import compressed_string
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.sites import along, kind_period
from mpsqcnn.operators.spins import (
    adjoint_action,
    basis_weights,
    conjugation_signs,
    hermitian_basis,
)

Key = tuple[int, int, int]  # a cluster's number of sites, its Hamiltonian, and its first site
Keyed = Mapping[Key, Cluster]
Batch = Sequence[Array]  # a stack of unitaries for each site of the period

_PARITY = -1  # in place of a Hamiltonian


class Equations:
    """The clusters of some Hamiltonians, each of norm 1, over a `cell` that all things repeat in.

    On-site operations repeat every `period` sites: the one given, or a multiple in a mixed cell.
    """

    def __init__(self, mpos: Sequence[MPO], period: int = 2) -> None:
        self.finite, self.period = mpos[0].finite, lcm(kind_period(mpos[0].sites), period)
        self.sites = along(mpos[0].sites, 0, self.period)
        self.cell = mpos[0].cell if self.finite else lcm(self.period, *(m.cell for m in mpos))
        found = self._parities()
        for number, mpo in enumerate(mpos):
            clusters = clusters_of(mpo)
            size = norm(clusters)
            for (start, length), (*rest, last) in clusters.items():
                for first in range(start, self.cell, mpo.cell):
                    found[length, number, first] = [*rest, last / size]
        self.clusters: Keyed = dict(sorted(found.items(), key=lambda item: item[0]))
        self.targets = {key: sketch(cluster) for key, cluster in self.clusters.items()}
        self.sizes = {key: float(np.linalg.norm(c[-1])) for key, c in self.clusters.items()}
        self.edges = np.cumsum([0, *(site.dim**2 - 1 for site in self.sites)])

    def moved(self, shift: int, reflected: bool) -> Keyed | None:
        """The clusters after i → shift ± i, or None if no on-site operation could undo that."""
        images = [shift - k if reflected else shift + k for k in range(self.period)]
        if any(
            self.sites[to % self.period].plain != self.sites[k].plain for k, to in enumerate(images)
        ):
            return None
        origins = {}
        for key, size in self.sizes.items():
            length, number, start = key
            to = (
                length,
                number,
                (shift - start - length + 1 if reflected else shift + start) % self.cell,
            )
            if abs(size - self.sizes.get(to, 0)) > 10 * TOLERANCE:
                return None
            origins[to] = self.clusters[key]
        if reflected:
            origins = {to: compressed_string([t.T for t in c[::-1]]) for to, c in origins.items()}
        return {key: origins.get(key) or [0 * t for t in c] for key, c in self.clusters.items()}

    def residuals(
        self, moved: Keyed, keys: Iterable[Key], batch: Batch, antiunitary: bool
    ) -> list[Array]:
        """For each cluster, (batch, entries): what each operation leaves of its equation."""
        rotations = [adjoint_action(u, hermitian_basis(u.shape[-1])) for u in batch]
        if antiunitary:
            rotations = [
                r * conjugation_signs(s.dim) for r, s in zip(rotations, self.sites, strict=True)
            ]
        return [
            sketch(moved[key], [rotations[(key[2] + k) % self.period] for k in range(key[0])])
            - self.targets[key]
            for key in keys
        ]

    def jacobian(self, key: Key) -> Array:
        """(entries, generators): how one cluster changes under exp(i Σ a_k P_k) on each site."""
        cluster, columns = self.clusters[key], np.zeros((self.edges[-1], len(self.targets[key])))
        still = [np.eye(tensor.shape[1]) for tensor in cluster]
        for k in range(len(cluster)):
            site = (key[2] + k) % self.period
            turns = [*still[:k], _commutators(self.sites[site].dim), *still[k + 1 :]]
            columns[self.edges[site] : self.edges[site + 1]] += sketch(cluster, turns)
        return columns.T

    def continuous(self) -> tuple[Array, list[Key]]:
        """The weights of the generators that change no cluster, and the clusters that show it."""
        triangle, rank, needed = np.zeros((self.edges[-1], self.edges[-1])), 0, []
        for key in self.clusters:
            triangle = triangular_factor(np.vstack([triangle, self.jacobian(key)]))
            found = np.count_nonzero(np.linalg.svd(triangle, compute_uv=False) > 10 * TOLERANCE)
            if found > rank:
                needed.append(key)
            if (rank := int(found)) == len(triangle):
                break
        return np.linalg.svd(triangle)[2][rank:], needed

    def generators(self, weights: Array) -> list[Array]:
        """The Hermitian matrices with these weights: a stack for each site."""
        parts = zip(np.split(weights, self.edges[1:-1], axis=-1), self.sites, strict=True)
        return [np.tensordot(part, hermitian_basis(site.dim)[1:], 1) for part, site in parts]

    def _parities(self) -> dict[Key, Cluster]:
        """Only what keeps each site's parity, up to a sign, keeps the Jordan–Wigner strings."""
        found: dict[Key, Cluster] = {}
        for start in range(self.cell - self.period * self.finite):
            first, *between = along(self.sites, start, self.period)
            if first.parity is not None:
                end = basis_weights(first.parity).real * (np.arange(first.dim**2) > 0)
                rows = [end, *(np.eye(site.dim**2)[0] for site in between), end]
                found[len(rows), _PARITY, start] = compressed_string(
                    [r[None, :, None] for r in rows]
                )
        return found


@cache
def _commutators(dim: int) -> Array:
    """L[k, a, b]: the weight of P_a in i[P_k, P_b], for each traceless P_k."""
    basis = hermitian_basis(dim)
    products = basis[1:, None] @ basis
    return np.ascontiguousarray(-2 * basis_weights(products).imag.swapaxes(1, 2))
