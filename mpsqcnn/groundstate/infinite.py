"""The ground state of an infinite chain: which starts to try, and when to believe the result."""

from dataclasses import dataclass

import numpy as np

from mpsqcnn.groundstate.algorithms.idmrg import IDMRG, OutsideSectorError
from mpsqcnn.groundstate.algorithms.mixing import judge_or_mix
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.checks.images import Image, distinct_images
from mpsqcnn.groundstate.checks.stability import lowest_excitation
from mpsqcnn.groundstate.checks.variance import multi_site_variance
from mpsqcnn.groundstate.settings import GroundState, Settings
from mpsqcnn.groundstate.starts.cycles import lowest_cycle
from mpsqcnn.groundstate.starts.mean_field import (
    ProductState,
    distinct,
    local_minima,
    roughened,
)
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.environments import energy_per_site
from mpsqcnn.states.infinite import InfiniteMPS

_RESTARTS = 4
_RIVALS = 4
_SAME_ENERGY = 1e-7


@dataclass
class _Attempt:
    run: IDMRG
    outcome: Outcome
    variance: float
    gap: float | None = None

    @property
    def energy(self) -> float:
        return self.run.snapshot.energy


def solve_infinite(mpo: ScaledMPO, settings: Settings) -> GroundState[InfiniteMPS]:
    """Screen several starts and unit cells at small χ, then finish each that may be lowest."""
    rng = np.random.default_rng(settings.seed)
    minima = local_minima(mpo, settings.cell, rng)

    def screened(start: ProductState) -> IDMRG:
        run = IDMRG(
            mpo,
            InfiniteMPS(roughened(start.vectors, mpo, rng), 0, mpo.pattern),
            settings,
            warm=False,
        )
        run.screen()
        return run

    runs = [screened(start) for start in _promising(minima)]
    if settings.cell is None and not mpo.has_tails and mpo.reach + mpo.cell > 4:
        runs += _from_open_chain(mpo, settings, min(g.snapshot.energy for g in runs), rng)
    attempts: list[_Attempt] = []
    _finish_rivals(runs, attempts)
    # If the user set the number of sweeps, running out of them says nothing about the cell.
    suspect = {Outcome.CELL} if settings.max_sweeps else {Outcome.CELL, Outcome.OUT_OF_SWEEPS}
    if _best(attempts).outcome in suspect and len(attempts) < _RIVALS:
        _finish_rivals([screened(found[0]) for found in minima.values()], attempts)
    return _result(_best(attempts), mpo)


def best_of(runs: list[IDMRG]) -> GroundState[InfiniteMPS]:
    """Finish each of these screened runs that may be lowest."""
    attempts: list[_Attempt] = []
    _finish_rivals(runs, attempts)
    return _result(_best(attempts), runs[0].mpo)


def _finish_rivals(runs: list[IDMRG], attempts: list[_Attempt]) -> None:
    for run in _ranked(runs):
        if len(attempts) < _RIVALS and all(_may_beat(run, attempt) for attempt in attempts):
            attempts.append(_finished(run))


def _promising(minima: dict[int, list[ProductState]]) -> list[ProductState]:
    """The smallest cell's best product state, and the lowest few that differ from it."""
    first, *others = distinct(state for found in minima.values() for state in found)
    others.sort(key=lambda state: state.energy)
    lowest = min(state.energy for state in (first, *others))
    return [first, *(state for state in others[:_RIVALS] if state.energy < lowest + 0.25)]


def _from_open_chain(
    mpo: ScaledMPO, settings: Settings, rival: float, rng: np.random.Generator
) -> list[IDMRG]:
    """A start from the lowest cycle, if its energy is anywhere near the `rival`'s."""
    cycle = lowest_cycle(mpo, rng)
    if cycle is None or energy_per_site(cycle, mpo) > rival + 0.02:
        return []
    run = IDMRG(mpo, cycle, settings, warm=True)
    run.screen()
    return [run]


def _ranked(runs: list[IDMRG]) -> list[IDMRG]:
    """Lowest first, but a larger cell must be clearly lower."""
    return sorted(runs, key=lambda run: run.snapshot.energy + 5e-3 * run.cell)


def _may_beat(run: IDMRG, attempt: _Attempt) -> bool:
    """Whether a screened start is lower already, or is elsewhere and could yet get lower."""
    ours, theirs = run.snapshot, attempt.run.snapshot
    if ours.energy < theirs.energy - _SAME_ENERGY:
        return True
    if attempt.outcome is Outcome.CELL:
        return run.cell != attempt.run.cell and run.mismatch < 0.3 * attempt.run.mismatch
    allowance = run.mismatch + 30 * run.engine.discarded + run.residual**2
    if attempt.outcome is not Outcome.SETTLED and allowance > 1e-3:
        return False  # as entangled as the start that has just failed
    elsewhere = abs(ours.spectra - theirs.spectra).max() > 0.02 + 3 * run.residual
    return elsewhere and ours.energy - allowance < theirs.energy


def _best(attempts: list[_Attempt]) -> _Attempt:
    return min(attempts, key=lambda a: a.energy - _SAME_ENERGY * (a.outcome is Outcome.SETTLED))


def _finished(run: IDMRG) -> _Attempt:
    """Run to the end, and start again from whatever state a failed check suggests."""
    mpo, settings = run.mpo, run.settings
    for remaining in reversed(range(_RESTARTS)):
        outcome = run.finish()
        state = run.snapshot.state
        attempt = _Attempt(run, outcome, multi_site_variance(state, mpo))
        restart = run.branch
        if outcome is Outcome.SETTLED:
            judged = judge_or_mix(run.engine, attempt.variance, settings, 2 + mpo.reach // run.cell)
            attempt.outcome = judged or Outcome.STUCK
            if judged is None:
                run.restart_history()
                continue
        if attempt.outcome is Outcome.SETTLED:
            images = [
                (energy_per_site(image.of(state), mpo), image)
                for image in distinct_images(state)
                if run.sector is None or run.sector.holds(image.of(state))
            ]
            lowest, image = min(images, key=lambda pair: pair[0], default=(np.inf, None))
            if image and lowest < attempt.energy - 1e-10:  # the wrong side of a weak bias
                restart, attempt.outcome = image.of(state), Outcome.RIVAL
            elif run.sector is None:  # in a sector, stability depends on the chemical potential
                partners = [image for energy, image in images if energy < attempt.energy + 1e-10]
                _test_stability(attempt, partners[:3])
        if restart is None or not remaining:
            break
        try:
            run = IDMRG(mpo, restart, settings, warm=True, sector=run.sector)
        except OutsideSectorError:
            break
    return attempt


def _test_stability(attempt: _Attempt, partners: list[Image]) -> None:
    run = attempt.run
    state = run.snapshot.state
    largest = int(np.sqrt(512 / (state.cell * (state.dim - 1))))
    for weight, chi in ((1e-4, min(6, largest)), (1e-7, largest)):
        gap = lowest_excitation(state, run.mpo, partners, weight, max(chi, 2))
        if gap.value > gap.error:
            attempt.gap = float(gap.value)
            return
    # A gap that is small because the correlations are long needs no other explanation.
    if gap.value > -gap.error and gap.error * state.correlation_length() ** 2 > 0.3:
        return
    if gap.value > -gap.error and gap.error < 1e-4:
        attempt.gap = 0.0
    else:
        attempt.outcome = Outcome.UNSTABLE


def _result(best: _Attempt, mpo: ScaledMPO) -> GroundState[InfiniteMPS]:
    run = best.run
    state, engine = run.snapshot.state, run.engine
    length = max(1.0, *(branch.correlation_length() for branch in state.branches))
    accuracy = (10 * engine.discarded + run.residual**2 + engine.svd_min**2) * length
    if best.outcome not in (Outcome.SETTLED, Outcome.CHI) or best.gap == 0:
        accuracy = 1.0  # no invariant or phase follows from such a state
    return GroundState(
        state=state.with_accuracy(accuracy),
        energy=best.energy * mpo.scale + mpo.mean_offset(mpo.cell),
        converged=best.outcome is Outcome.SETTLED,
        reason=best.outcome.value,
        variance=best.variance * mpo.scale**2,
        discarded_weight=engine.discarded,
        residual=run.residual,
        sweeps=engine.sweeps,
        gap=best.gap and best.gap * mpo.scale,
    )
