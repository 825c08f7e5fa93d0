"""The ground state of an infinite chain: which starts to try, and when to believe the result."""

from dataclasses import dataclass

import numpy as np

from mpsqcnn.groundstate.chain import Chain
from mpsqcnn.groundstate.cycles import lowest_cycle
from mpsqcnn.groundstate.environments import energy_per_site, unreachable_variance
from mpsqcnn.groundstate.growth import Growth, Outcome
from mpsqcnn.groundstate.images import Image, distinct_images
from mpsqcnn.groundstate.mean_field import (
    ProductState,
    distinct,
    local_minima,
    roughened,
)
from mpsqcnn.groundstate.settings import GroundState, Settings
from mpsqcnn.groundstate.stability import lowest_excitation
from mpsqcnn.states.infinite import InfiniteMPS

_RESTARTS = 4
_RIVALS = 4
_SAME_ENERGY = 1e-7


@dataclass
class _Attempt:
    growth: Growth
    outcome: Outcome
    variance: float
    gap: float | None = None

    @property
    def energy(self) -> float:
        return self.growth.snapshot.energy


def solve_infinite(chain: Chain, settings: Settings) -> GroundState[InfiniteMPS]:
    """Screen several starts and unit cells at small χ, then finish each that may be lowest."""
    rng = np.random.default_rng(settings.seed)
    minima = local_minima(chain, settings.cell, rng)

    def screened(start: ProductState) -> Growth:
        growth = Growth(chain, InfiniteMPS(roughened(start.vectors, rng), 0), settings, warm=False)
        growth.screen()
        return growth

    growths = [screened(start) for start in _promising(minima)]
    if settings.cell is None and chain.reach + chain.cell > 4:
        growths += _from_open_chain(chain, settings, min(g.snapshot.energy for g in growths), rng)
    queue = _ranked(growths)
    attempts: list[_Attempt] = []
    # If the user set the number of sweeps, running out of them says nothing about the cell.
    suspect = {Outcome.CELL} if settings.max_sweeps else {Outcome.CELL, Outcome.RESTLESS}
    while queue and len(attempts) < _RIVALS:
        growth = queue.pop(0)
        if all(_may_beat(growth, attempt) for attempt in attempts):
            attempts.append(_finished(growth))
        if not queue and _best(attempts).outcome in suspect:
            suspect = set()
            queue = _ranked([screened(found[0]) for found in minima.values()])
    return _result(_best(attempts), attempts, chain)


def _promising(minima: dict[int, list[ProductState]]) -> list[ProductState]:
    """The smallest cell's best product state, and the lowest few that differ from it."""
    first, *others = distinct(state for found in minima.values() for state in found)
    others.sort(key=lambda state: state.energy)
    lowest = min(state.energy for state in (first, *others))
    return [first, *(state for state in others[:_RIVALS] if state.energy < lowest + 0.25)]


def _from_open_chain(
    chain: Chain, settings: Settings, rival: float, rng: np.random.Generator
) -> list[Growth]:
    """A start from the lowest cycle, if its energy is anywhere near the `rival`'s."""
    cycle = lowest_cycle(chain, rng)
    if cycle is None or energy_per_site(cycle, chain) > rival + 0.02:
        return []
    growth = Growth(chain, cycle, settings, warm=True)
    growth.screen()
    return [growth]


def _ranked(growths: list[Growth]) -> list[Growth]:
    """Lowest first, but a larger cell must be clearly lower."""
    return sorted(growths, key=lambda growth: growth.snapshot.energy + 5e-3 * growth.cell)


def _may_beat(growth: Growth, attempt: _Attempt) -> bool:
    """Whether a screened start is lower already, or is elsewhere and could yet get lower."""
    ours, theirs = growth.snapshot, attempt.growth.snapshot
    if ours.energy < theirs.energy - _SAME_ENERGY:
        return True
    if attempt.outcome is Outcome.CELL:
        return (
            growth.cell != attempt.growth.cell and growth.mismatch < 0.3 * attempt.growth.mismatch
        )
    allowance = growth.mismatch + 30 * growth.engine.discarded + growth.residual**2
    if attempt.outcome is not Outcome.SETTLED and allowance > 1e-3:
        return False  # as entangled as the start that has just failed
    elsewhere = abs(ours.spectra - theirs.spectra).max() > 0.02 + 3 * growth.residual
    return elsewhere and ours.energy - allowance < theirs.energy


def _best(attempts: list[_Attempt]) -> _Attempt:
    return min(attempts, key=lambda a: a.energy - _SAME_ENERGY * (a.outcome is Outcome.SETTLED))


def _finished(growth: Growth) -> _Attempt:
    """Run to the end, and start again from whatever cure a failed check suggests."""
    chain, settings = growth.chain, growth.settings
    for remaining in reversed(range(_RESTARTS)):
        outcome = growth.finish()
        state = growth.snapshot.state
        attempt = _Attempt(growth, outcome, unreachable_variance(state, chain))
        cure = growth.branch
        explained = settings.explains(attempt.variance, state.chi, growth.engine.mixings > 0)
        if outcome is Outcome.SETTLED and not explained:
            attempt.outcome = Outcome.CHI if state.chi >= settings.chi_limit else Outcome.STUCK
            if remaining and attempt.outcome is Outcome.STUCK:
                growth.mix()
                continue
        elif outcome is Outcome.SETTLED:
            images = [
                (energy_per_site(image.of(state), chain), image) for image in distinct_images(state)
            ]
            lowest, image = min(images, key=lambda pair: pair[0], default=(np.inf, None))
            if image and lowest < attempt.energy - 1e-10:  # the wrong side of a weak bias
                cure, attempt.outcome = image.of(state), Outcome.RIVAL
            else:
                partners = [image for energy, image in images if energy < attempt.energy + 1e-10]
                _test_stability(attempt, partners[:3])
        if cure is None or not remaining:
            break
        growth = Growth(chain, cure, settings, warm=True)
    return attempt


def _test_stability(attempt: _Attempt, partners: list[Image]) -> None:
    growth = attempt.growth
    state = growth.snapshot.state
    largest = int(np.sqrt(512 / (state.cell * (state.dim - 1))))
    for weight, chi in ((1e-4, min(6, largest)), (1e-7, largest)):
        gap = lowest_excitation(state, growth.chain, partners, weight, max(chi, 2))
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


def _result(best: _Attempt, attempts: list[_Attempt], chain: Chain) -> GroundState[InfiniteMPS]:
    growth = best.growth
    state, engine = growth.snapshot.state, growth.engine
    length = max(1.0, *(branch.correlation_length() for branch in state.branches))
    accuracy = (10 * engine.discarded + growth.residual**2 + engine.svd_min**2) * length
    if best.outcome not in (Outcome.SETTLED, Outcome.CHI) or best.gap == 0:
        accuracy = 1.0  # no invariant or phase follows from such a state
    return GroundState(
        state=state.with_accuracy(accuracy),
        energy=best.energy * chain.scale + chain.mean_offset(chain.cell),
        converged=best.outcome is Outcome.SETTLED,
        reason=best.outcome.value,
        variance=best.variance * chain.scale**2,
        discarded_weight=engine.discarded,
        residual=growth.residual,
        sweeps=sum(attempt.growth.engine.sweeps for attempt in attempts),
        gap=best.gap and best.gap * chain.scale,
    )
