"""The ground state of an open chain, and its lowest excitations."""

from collections.abc import Sequence
from heapq import nsmallest
from itertools import combinations_with_replacement, islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.algorithms.dense_engine import DenseEngine
from mpsqcnn.groundstate.algorithms.engine import Engine
from mpsqcnn.groundstate.algorithms.lanczos import PENALTY
from mpsqcnn.groundstate.algorithms.mixing import judge_or_mix
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.checks.images import distinct_images
from mpsqcnn.groundstate.checks.variance import multi_site_variance
from mpsqcnn.groundstate.sectors import Sector
from mpsqcnn.groundstate.settings import GroundState, Settings
from mpsqcnn.groundstate.starts.block_renormalisation import RenormalisedBlock
from mpsqcnn.groundstate.starts.mean_field import distinct, local_minima, roughened
from mpsqcnn.groundstate.starts.wells import deepest_wells
from mpsqcnn.operators.mpo import MPO, total
from mpsqcnn.operators.scaled_mpo import ScaledMPO, scaled_mpo
from mpsqcnn.states.environments import energy_per_site
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.superpositions import matrix_element, overlaps, superposition

_SCREENING_CHI = 8
_STARTS = 6
_MAX_SWEEPS = 60
# A penalty must outweigh the chemical potential, but a large one slows the sweeps.
_CHARGE_PENALTIES = 2, 8, 32, 128
_STRAY_CHARGE = 1e-4  # the variance of the total charge, up to which a level is in its sector
_by_energy = attrgetter("energy")


class _Level(NamedTuple):
    energy: float
    state: FiniteMPS
    outcome: Outcome
    variance: float
    discarded: float
    residual: float
    sweeps: int


def solve_finite(
    operator: MPO, length: int, settings: Settings, sector: Sector | None
) -> GroundState[FiniteMPS]:
    """The ground state, and as many excitations as the settings ask for."""
    mpo = scaled_mpo(operator)
    levels = (
        _levels_in_sector(operator, length, settings, sector)
        if sector
        else _lowest_levels(mpo, length, settings)
    )
    lowest = levels[0]
    outcome = next((level.outcome for level in levels if level.outcome.value), Outcome.SETTLED)
    gaps = tuple((level.energy - lowest.energy) * length * mpo.scale for level in levels[1:])
    return GroundState(
        state=lowest.state,
        energy=lowest.energy * mpo.scale + mpo.mean_offset(length),
        converged=outcome is Outcome.SETTLED,
        reason=outcome.value,
        variance=lowest.variance * mpo.scale**2,
        discarded_weight=lowest.discarded,
        residual=lowest.residual,
        sweeps=max(level.sweeps for level in levels),
        gap=gaps[0] if gaps else None,
        excitations=gaps,
    )


def _levels_in_sector(
    operator: MPO, length: int, settings: Settings, sector: Sector
) -> list[_Level]:
    """A penalty on the wrong charge commutes with H, so the levels in the sector are exact."""
    mpo, penalty = scaled_mpo(operator), sector.penalty(length)
    penalty = penalty.opened(length) if operator.finite else penalty
    unit = scaled_mpo(penalty, 1.0)
    for weight in _CHARGE_PENALTIES:
        steered = scaled_mpo(total([operator, penalty.times(weight * mpo.scale)]), mpo.scale)
        levels = _lowest_levels(steered, length, settings)
        strays = [energy_per_site(level.state, unit) + unit.mean_offset(length) for level in levels]
        if reached := max(strays) * length < _STRAY_CHARGE:
            break
    return [
        level._replace(
            energy=level.energy + weight * (unit.mean_offset(length) - stray),
            outcome=level.outcome if reached else Outcome.SECTOR,
        )
        for level, stray in zip(levels, strays, strict=True)
    ]


def _lowest_levels(mpo: ScaledMPO, length: int, settings: Settings) -> list[_Level]:
    """Each is the lowest state orthogonal to those before it."""
    excitations = settings.excitations
    rng = np.random.default_rng(settings.seed)
    patterns = [_open_ended(roughened(v, mpo, rng)) for v in _patterns(mpo, length, settings, rng)]
    space = RenormalisedBlock(mpo, length, 1 + excitations, rng)
    levels: list[_Level] = []
    for _ in range(1 + excitations):
        lower, starts = [level.state for level in levels], patterns
        if lower:
            starts = [_stirred(state, rng) for state in _with_images(lower[0])] + patterns[:2]
            starts += deepest_wells(mpo, lower, rng)
        engine = _screened(mpo, [*starts, space.lowest(lower)], settings, lower)
        levels.append(_relaxed(engine, mpo, settings))
    return sorted(_separated(levels, mpo, settings), key=_by_energy)


def _patterns(
    mpo: ScaledMPO, length: int, settings: Settings, rng: np.random.Generator
) -> list[Array]:
    """Product states to start from. The ends may prefer one translate, so each is tried."""
    by_cell = local_minima(mpo, settings.cell, rng)
    minima = distinct(state for found in by_cell.values() for state in found)
    minima.sort(key=lambda state: state.energy)
    patterns = [
        np.resize(np.roll(state.vectors, shift, 0), (length, mpo.dim))
        for state in minima
        if state.energy < minima[0].energy + 0.25
        for shift in range(0, len(state.vectors), mpo.cell)
    ]
    return patterns[:_STARTS]


def _open_ended(tensors: Sequence[Array]) -> FiniteMPS:
    return FiniteMPS([tensors[0][:1], *tensors[1:-1], tensors[-1][:, :, :1]], "spin")


def _screened(
    mpo: ScaledMPO, starts: list[FiniteMPS], settings: Settings, lower: list[FiniteMPS]
) -> Engine:
    """One sweep at small χ from each start, and another from the two best."""
    chi = min(_SCREENING_CHI * (2 if lower else 1), settings.chi_limit)

    def swept(engine: Engine) -> Engine:
        if engine.sweeps < (settings.max_sweeps or _MAX_SWEEPS):
            engine.sweep()
        return engine

    engines = (
        DenseEngine(mpo, start, chi, settings.svd_min, orthogonal_to=lower) for start in starts
    )
    return min(map(swept, nsmallest(2, map(swept, engines), _by_energy)), key=_by_energy)


def _with_images(state: FiniteMPS) -> list[FiniteMPS]:
    """The state and its other broken branches, which no local update leads to."""
    images = islice(distinct_images(state), 3)
    return [state, *(state.transformed(image.element) for image in images)]


def _stirred(state: FiniteMPS, rng: np.random.Generator) -> FiniteMPS:
    """The state with one tensor made random, summed over where: a start for any excitation."""
    tensors = []
    for tensor in state.tensors:
        plain = tensor[:_SCREENING_CHI, :, :_SCREENING_CHI]
        noise = rng.normal(size=(*plain.shape, 2)) @ [1, 1j]
        blocks = [[plain, noise], [0.03 * noise.conj(), plain]]
        tensors.append(np.concatenate([np.concatenate(row, axis=2) for row in blocks]))
    tensors[-1] = tensors[-1][:, :, 1:]
    return _open_ended(tensors)


def _relaxed(engine: Engine, mpo: ScaledMPO, settings: Settings) -> _Level:
    """Sweep, raising χ whenever it is reached, until the energy has no further to fall."""
    energies: list[float] = []
    outcome, residual = Outcome.OUT_OF_SWEEPS, np.inf
    while engine.sweeps < (settings.max_sweeps or _MAX_SWEEPS):
        engine.sweep()
        if engine.widen(settings.chi_limit):
            energies = []
            continue
        energies.append(engine.energy / engine.psi.L)
        if len(energies) < 3:
            continue
        earlier, recent = abs(np.diff(energies[-3:]))
        residual = recent / (1 - min(recent / (earlier + 1e-300), 0.9))
        if residual > 10 * settings.svd_min**2 + engine.discarded:
            continue
        variance = multi_site_variance(FiniteMPS(engine.tensors(), "spin"), mpo)
        if (
            judged := Outcome.CHI
            if engine.saturated
            else judge_or_mix(engine, variance, settings, 3)
        ):
            outcome = judged
            break
        energies = []
    state = FiniteMPS(engine.tensors(), "spin")
    energy, variance = energy_per_site(state, mpo), multi_site_variance(state, mpo)
    if outcome is Outcome.SETTLED and engine.energy - state.length * energy > 1e-3 * PENALTY:
        outcome = Outcome.STUCK  # it pays the penalty, so it is no level of its own
    return _Level(
        energy, state, outcome, variance, engine.discarded, np.sqrt(residual), engine.sweeps
    )


def _separated(levels: list[_Level], mpo: ScaledMPO, settings: Settings) -> list[_Level]:
    """Diagonalise H among the levels. Sweeps alone leave nearly equal ones mixed."""
    if len(levels) == 1 or any(level.outcome is Outcome.STUCK for level in levels):
        return levels
    states = [level.state for level in levels]
    gram, matrix = np.zeros((2, len(states), len(states)), complex)
    for (row, bra), (column, ket) in combinations_with_replacement(enumerate(states), 2):
        gram[row, column] = overlaps(bra.tensors, ket.tensors).item()
        matrix[row, column] = matrix_element(bra, mpo, ket) / ket.length
    if np.linalg.eigvalsh(gram, "U")[0] < 0.5:  # a run that failed may have repeated a level
        return levels
    energies, weights = eigh(matrix, gram, lower=False)
    lowest, *others = sorted(levels, key=_by_energy)
    if energies[0] < lowest.energy - 10 * settings.svd_min**2:
        start = superposition([s.left_tensors for s in states], weights[:, 0], settings.svd_min)
        engine = DenseEngine(mpo, start, min(start.chi, settings.chi_limit), settings.svd_min)
        lowest = _relaxed(engine, mpo, settings)
    return [
        lowest,
        *(
            level._replace(energy=energy)
            for level, energy in zip(others, energies[1:].tolist(), strict=True)
        ),
    ]
