"""A fixed filling or magnetisation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.blocks.layout import packed
from mpsqcnn.groundstate.settings import Settings
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.invariance import breaking_term
from mpsqcnn.operators.mpo import MPO, field_mpo
from mpsqcnn.operators.sites import MAX_CELL, Sites, describe
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.mps import MPS

# Each option's operator, and the factor that makes its levels whole numbers
_QUANTITIES = {"filling": ("N", 1), "magnetisation": ("Sz", 2)}
_TYPED = 1e-6  # how near a fraction a value must be, as in 0.333333
_BEAM = 24  # running totals that are kept while levels are dealt out to the sites


@dataclass(frozen=True, eq=False)
class Sector:
    """`levels[k]` is (levels, charges) for site k of the pattern; `mean` is their mean per site."""

    sites: Sites
    levels: tuple[Array, ...]
    mean: Array

    def charges(self, count: int) -> list[Array]:
        return [self.levels[k % len(self.levels)] for k in range(count)]

    def arrangement(
        self, count: int, rng: np.random.Generator | None = None, evenness: float = 1.0
    ) -> list[Array] | None:
        """A charge for each site, with the right sum. `evenness` weighs against chance."""
        wanted = count * self.mean
        if abs(wanted - wanted.round()).max() > _TYPED * count:
            return None
        choices = [np.unique(levels, axis=0) for levels in self.levels]
        totals, costs, steps = np.zeros((1, len(wanted)), int), np.zeros(1), []
        for k in range(count):
            charges = choices[k % len(choices)]
            longer = (totals[:, None] + charges).reshape(-1, len(wanted))
            drift = abs(longer - (k + 1) * self.mean).sum(axis=1)
            costs = np.repeat(costs, len(charges)) + evenness * drift
            costs += rng.random(len(costs)) if rng else 0
            # The cheapest way to each running total, for those that are nearest to the mean
            order = np.lexsort((costs, drift))
            kept = order[np.sort(np.unique(packed(longer[order]), return_index=True)[1])[:_BEAM]]
            totals, costs = longer[kept], costs[kept]
            steps.append((kept // len(charges), charges[kept % len(charges)]))
        if (totals[0] != wanted.round()).any():
            return None
        found, place = [], 0
        for origins, charges in reversed(steps):
            found.append(charges[place])
            place = origins[place]
        return found[::-1]

    def shortest_cell(self, multiple_of: int) -> int:
        for cell in range(max(multiple_of, 2), MAX_CELL + 1, multiple_of):
            if self.arrangement(cell) is not None:
                return cell
        raise InputError(
            f"no unit cell of up to {MAX_CELL} {describe(self.sites)} sites has this filling and "
            'magnetisation: give fractions within their range, such as "1/3"'
        )

    def excess(self, state: MPS) -> Array:
        """The state's charges per site, less the sector's."""
        means = [
            state.density_matrix(1, k).diagonal().real @ levels
            for k, levels in enumerate(self.charges(len(state.tensors)))
        ]
        return np.mean(means, axis=0) - self.mean

    def holds(self, state: MPS) -> bool:
        return bool(abs(self.excess(state)).max() < 1e-3 / len(state.tensors))

    def field(self, potentials: Sequence[float] | Array) -> MPO:
        """−Σ_i μ·q_i."""
        return field_mpo([-levels @ potentials for levels in self.levels], self.sites)


def sector_of(hamiltonian: Hamiltonian, settings: Settings) -> Sector | None:
    """The sector that the settings ask for, if H conserves it and the chain can hold it."""
    columns, means = [], []
    for option, (name, unit) in _QUANTITIES.items():
        if (value := getattr(settings, option)) is not None:
            columns.append(_conserved(hamiltonian, option, name, unit))
            means.append(unit * value)
    if not columns:
        return None
    levels = tuple(np.transpose(site) for site in zip(*columns, strict=True))
    sector = Sector(hamiltonian.sites, levels, np.array(means))
    count = settings.length or settings.cell
    if count is None:
        sector.shortest_cell(hamiltonian.cell)
    elif sector.arrangement(count) is None:
        raise InputError(
            f"no state of {count} {describe(sector.sites)} sites has this filling and "
            f"magnetisation: each, times {count}, must be a total that they can hold"
        )
    return sector


def _conserved(hamiltonian: Hamiltonian, option: str, name: str, unit: int) -> list[Array]:
    """The whole-number levels of an operator on each site, whose sum must commute with H."""
    sites = hamiltonian.sites
    if not any(name in site.operators for site in sites):
        raise InputError(f"{option} is the mean of {name}, which {describe(sites)} sites lack")
    matrices = [unit * site.operators.get(name, np.zeros((site.dim,) * 2)) for site in sites]
    levels = [matrix.diagonal().real.round().astype(int) for matrix in matrices]
    if not all(np.allclose(m, np.diag(q)) for m, q in zip(matrices, levels, strict=True)):
        raise InputError(f"{option} needs {name} to be diagonal, with the usual levels")
    turn = Element([np.diag(np.exp(1j * q)) for q in levels])  # one radian generates all of U(1)
    if term := breaking_term(hamiltonian, [turn]):
        raise InputError(
            f"{option} cannot be fixed, since the term {term!r} does not conserve {name}"
        )
    return levels
