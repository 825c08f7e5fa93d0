"""Where an infinite chain's search begins. Each start yields runs, to be screened."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.algorithms.base import Run
from mpsqcnn.groundstate.algorithms.dmrg import FIRST_CHI
from mpsqcnn.groundstate.blocks.conversion import embedded, product_state
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.blocks.states import UniformMPS
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.groundstate.sectors import Sector
from mpsqcnn.groundstate.starts.cycles import lowest_cycles
from mpsqcnn.groundstate.starts.mean_field import local_minima, may_be_lowest, shaken
from mpsqcnn.operators.sites import MAX_CELL
from mpsqcnn.states.infinite import InfiniteMPS

_RIVALS = 4  # product states beside that of the smallest cell
_SIMPLE = 4  # range plus cell: up to here, every period of a classical chain is among those tried
_ARRANGEMENTS = 3  # of the charges on each cell
_SHAKE = 0.2  # of a tensor's norm

Runs = Iterator[Run[UniformMPS]]


def run_from(state: InfiniteMPS, mpos: Iterable[BlockMPO]) -> Run[UniformMPS] | None:
    """Under the first of the MPOs whose symmetries the state has."""
    for mpo in mpos:
        if isinstance(uniform := embedded(state.with_cell(mpo.cell), mpo), UniformMPS):
            return Run(mpo, uniform)
    return None


def product_states(problem: Problem) -> Runs:
    """The smallest cell's mean-field minimum, and the lowest few that differ from it."""
    if problem.sector:
        return
    first, *others = local_minima(problem.mpo, problem.settings.cell, problem.weakest, problem.rng)
    others.sort(key=lambda state: state.energy)
    lowest = min(state.energy for state in (first, *others))
    for state in first, *(s for s in others[:_RIVALS] if may_be_lowest(s, lowest, problem.plain)):
        yield shaken(state.vectors, problem.plain, problem.weakest, True, problem.rng)


def cycles(problem: Problem) -> Runs:
    """Long terms, or a long cell, can have a period such as 7 that descent does not find."""
    mpo = problem.mpo
    if (
        not (problem.settings.cell or problem.sector)
        and not mpo.has_tails
        and mpo.reach + mpo.cell > _SIMPLE
    ):
        runs = (run_from(cycle, [problem.plain]) for cycle in lowest_cycles(mpo, problem.rng))
        # They are as good as screened, and a sweep of so long a cell would be dear.
        yield from (replace(run, chi=FIRST_CHI, discarded=1.0) for run in runs if run)


def fillings(problem: Problem) -> Runs:
    """In a fixed sector, on the shortest cell that holds it and on twice that."""
    if sector := problem.sector:
        mpo, cell = problem.symmetries.with_charges(len(sector.mean))[-1], problem.settings.cell
        shortest = max(cell, 2) if cell else sector.shortest_cell(mpo.cell)
        yield from arrangements(
            problem, mpo, sector.mean, [shortest, 2 * shortest][: 1 if cell else 2]
        )


STARTS: tuple[Callable[[Problem], Runs], ...] = product_states, cycles, fillings


def arrangements(problem: Problem, mpo: BlockMPO, mean: Array, cells: Sequence[int]) -> Runs:
    """Product states with these mean charges: evenly spread, and at random."""
    sector, seen = Sector(problem.mpo.pattern, tuple(mpo.levels), mean), set[bytes]()
    for cell, number in product(cells, range(_ARRANGEMENTS)):
        charges = sector.arrangement(cell, *((problem.rng, 0.0) if number else ()))
        if charges is None or cell > MAX_CELL:
            continue
        shifted = {np.roll(charges, k, 0).tobytes() for k in range(0, cell, mpo.cell)}
        if not seen & shifted:
            seen |= shifted
            dense = mpo.at_density(np.sum(charges, axis=0), cell)
            yield Run(dense, product_state(mixtures(charges, dense, problem.rng), dense, True))


def mixtures(charges: Sequence[Array], mpo: BlockMPO, rng: np.random.Generator) -> list[Array]:
    """For each site, a random vector among its levels of the given charge."""
    units = [1, 0] if mpo.is_real else [1, 1j]
    return [
        rng.normal(size=(len(levels), 2)) @ units * (levels == charge).all(axis=1)
        for charge, levels in zip(charges, mpo.charges(len(charges)), strict=True)
    ]


def disturbed(state: InfiniteMPS, rng: np.random.Generator) -> InfiniteMPS:
    """Near the state's leading Schmidt vectors, with none of its symmetries."""
    tensors = []
    for tensor in state.tensors:
        rough = (
            _SHAKE
            * rng.normal(size=(4, tensor.shape[1], 4, 2))
            @ [1, 1j]
            / np.sqrt(4 * tensor.shape[1])
        )
        corner = tensor[:4, :, :4]
        rough[: len(corner), :, : corner.shape[2]] += corner
        tensors.append(rough)
    return InfiniteMPS(tensors, 0, state.sites).branches[0]
