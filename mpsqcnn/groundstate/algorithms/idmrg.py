"""One iDMRG run: grow the chain until its middle stops changing."""

from functools import cached_property

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.algorithms.charged_engine import ChargedEngine
from mpsqcnn.groundstate.algorithms.dense_engine import DenseEngine
from mpsqcnn.groundstate.algorithms.engine import Engine
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.sectors import Sector
from mpsqcnn.groundstate.settings import USUAL_CHI, Settings
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.canonical import restricted, subleading, widest_division
from mpsqcnn.states.charges import charge_basis
from mpsqcnn.states.environments import energy_per_site
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import window_density_matrix

_SCREENING_CHI = 8
_FREE_CHI = 32  # up to here, χ is raised without first asking whether that is worth it
_MISFIT = 1e-4  # the mismatch, beyond what truncation explains, that shows a wrong cell
_LOOSE = 3e-3
_REVIEW = 120  # two-site updates between looks at the whole state
_STAGE = 40  # updates at a χ that is going to be raised
_LAST_STAGE = 160  # updates at a χ that is too small and cannot be raised


class OutsideSectorError(Exception):
    """A start does not have the charges of the sector."""


class Snapshot:
    """The infinite state that repeats a run's middle cell, and its measured energy."""

    def __init__(self, state: InfiniteMPS, mpo: ScaledMPO) -> None:
        self.state, self.energy = state, energy_per_site(state, mpo)

    @cached_property
    def spectra(self) -> Array:
        """Local spectra: the same for states that a symmetry maps onto each other."""
        matrices = self.state.local_views(2, range(self.state.cell))
        return np.sort(np.linalg.eigvalsh(matrices), axis=0)[[0, -1]]


class IDMRG:
    """An iDMRG run that can be paused, looked at and continued."""

    def __init__(
        self,
        mpo: ScaledMPO,
        start: InfiniteMPS,
        settings: Settings,
        warm: bool,
        sector: Sector | None = None,
    ) -> None:
        """A `warm` start is a good state: it keeps its χ, and fills the chain on both sides.

        In a `sector`, the start must have its charges.
        """
        self.mpo, self.settings, self.cell, self.sector = mpo, settings, start.cell, sector
        chi = max(_SCREENING_CHI, 1 << (start.chi - 1).bit_length() if warm else 0)
        chi = min(chi, settings.chi_limit)
        self.engine = self._engine_from(start, chi, warm)
        self._renewed_at = np.inf  # the mismatch
        self.residual, self._raised_at = 1.0, 0
        self.branch: InfiniteMPS | None = None
        self._history: list[Array] = []
        self._totals: list[tuple[float, int]] = []
        self._snapshot: Snapshot | None = None

    @property
    def updates(self) -> int:
        return 2 * self.cell * self.engine.sweeps

    @property
    def sweeps_left(self) -> float:
        return (self.settings.max_sweeps or np.inf) - self.engine.sweeps

    @property
    def snapshot(self) -> Snapshot:
        if self._snapshot is None:
            self._snapshot = Snapshot(
                InfiniteMPS(self.engine.tensors(), 0, self.mpo.pattern), self.mpo
            )
        return self._snapshot

    @property
    def mismatch(self) -> float:
        """The repeated cell's energy above that which the growing chain gains per site."""
        if len(self._totals) < 2:
            return np.inf
        (earlier, shorter), (total, length) = self._totals[-2:]
        return abs(self.snapshot.energy - (total - earlier) / (length - shorter))

    def screen(self) -> None:
        """A short run at small χ, enough to tell where this start leads."""
        while (self.updates < 16 or len(self._totals) < 3) and self.sweeps_left > 0:
            self._sweep()

    def restart_history(self) -> None:
        """Forget the sweeps so far, which say nothing about those after the mixer."""
        self._history.clear()
        self._totals.clear()

    def finish(self) -> Outcome:
        """Sweep, raising χ whenever it is reached, until the state settles or plainly will not."""
        settings = self.settings
        limit = settings.max_correlation_length
        budget = 2 * self.cell * settings.max_sweeps if settings.max_sweeps else 200 + 20 * limit
        review, mismatch = self.updates + _REVIEW, np.inf
        while self.sweeps_left > 0:
            self._sweep()
            engine = self.engine  # renewing the ends replaces it
            can_raise = engine.is_full and engine.chi_max < settings.chi_limit
            if can_raise and engine.chi_max < _FREE_CHI:
                self._raise_chi()
                continue
            # A state whose χ is too small need not settle further than its truncation is good.
            tolerance = max(settings.svd_min, engine.saturated * engine.discarded**0.5 / 10)
            settled = self.residual < (_LOOSE if can_raise else tolerance)
            at_this_chi = self.updates - self._raised_at
            spent = self.updates >= budget or (
                engine.saturated and not settings.max_sweeps and at_this_chi > _LAST_STAGE
            )
            waited = can_raise and at_this_chi >= _STAGE
            if len(self._totals) < 2 or not (settled or waited or spent or self.updates >= review):
                continue

            self.branch = self._clean_branch()
            if self.branch is not None:
                return Outcome.CAT
            earlier, mismatch = mismatch, self.mismatch
            stays = (settled and not can_raise) or mismatch > 0.7 * earlier
            if stays and self._renewed_ends(mismatch):
                review = self.updates + _STAGE
                continue
            unexplained = mismatch > _MISFIT + 30 * engine.discarded
            if stays and unexplained:
                return Outcome.CELL
            if self.snapshot.state.correlation_length() > limit:
                return Outcome.CRITICAL
            if can_raise and self._spectrum_decays_slowly():
                return Outcome.SLOW_DECAY
            if can_raise and unexplained and not spent:
                self._raised_at = self.updates  # truncation is not the limit, so wait at this χ
            elif can_raise:
                self._raise_chi()
            elif settled or spent:
                return (
                    Outcome.CHI
                    if engine.saturated
                    else Outcome.SETTLED
                    if settled
                    else Outcome.OUT_OF_SWEEPS
                )
            review = self.updates + max(
                self.updates // 3, _REVIEW if engine.chi_max <= _FREE_CHI else _STAGE
            )
        return Outcome.CHI if self.engine.saturated else Outcome.OUT_OF_SWEEPS

    def _engine_from(self, start: InfiniteMPS, chi: int, warm: bool) -> Engine:
        depth = min(8 * start.correlation_length(), 400) if warm else 0
        if self.sector is None:
            return DenseEngine(self.mpo, start, chi, self.settings.svd_min, depth)
        charges, moduli = self.sector.charges(start.cell), [1] * len(self.sector.mean)
        schmidt = [start.schmidt_values(bond) for bond in range(start.cell)]
        charged = charge_basis(start.tensors, schmidt, True, charges, moduli)
        if charged is None or not self.sector.holds(start):
            raise OutsideSectorError
        return ChargedEngine(self.mpo, charged, charges, chi, self.settings.svd_min, depth)

    def _renewed_ends(self, mismatch: float) -> bool:
        """Tails feel the start, far out at the chain's ends. If that shows, put the state there.

        Each renewal shrinks the mismatch, unless its cause is a wrong cell.
        """
        old, state = self.engine, self.snapshot.state
        stale = self.mpo.has_tails and mismatch > self.settings.svd_min + 30 * old.discarded
        if not stale or mismatch > self._renewed_at / 2 or state.cell != self.cell:
            return False
        try:
            self.engine = self._engine_from(state, old.chi_max, warm=True)
        except OutsideSectorError:
            return False
        self.engine.sweeps, self.engine.mixings = old.sweeps, old.mixings
        self._renewed_at = mismatch
        self.restart_history()
        return True

    def _spectrum_decays_slowly(self) -> bool:
        """Whether the spectrum stays above svd_min at the usual χ, even if it steepens."""
        values = self.snapshot.state.schmidt_values(0)
        if self.settings.chi_max or len(values) <= _FREE_CHI:
            return False
        early, late = len(values) // 4, 3 * len(values) // 4
        slope = np.log(values[late] / values[early]) / np.log(late / early)
        return bool(values[late] * (USUAL_CHI / late) ** (1.5 * slope) > self.settings.svd_min)

    def _raise_chi(self) -> None:
        self.engine.widen(self.settings.chi_limit)
        self._raised_at = self.updates
        del self._history[:-1]

    def _sweep(self) -> None:
        engine = self.engine
        engine.sweep()
        self._snapshot = None
        self._totals.append((engine.energy, engine.length))
        sites = max(2, int(np.log(27) / np.log(self.mpo.dim) + 0.01))
        first, *rest = np.resize(np.arange(self.cell), sites)
        tensors = engine.tensors()
        window = [engine.psi.get_SL(0)[:, None, None] * tensors[first], *(tensors[k] for k in rest)]
        self._history.append(window_density_matrix(window))
        self.residual = _distance_to_go(self._history)

    def _clean_branch(self) -> InfiniteMPS | None:
        """One branch, if the run holds several: a cat state, or a state times entangled edges."""
        snapshot = self.snapshot
        state = snapshot.state
        if state.cell != self.cell:
            return None
        if len(state.branches) > 1:
            return state.branches[0]
        held = self.engine.psi.get_SL(0)
        if abs(held.max() ** 2 - state.schmidt_values(0)[0] ** 2) > 0.02 and self.mismatch < 1e-5:
            return state
        if state.correlation_length() < min(self.updates / 4, self.settings.max_correlation_length):
            return None
        branch = state.canonical[0]
        basis, side = widest_division(subleading(branch)[1][0])
        for part in (side, ~side):
            try:
                half = InfiniteMPS(
                    restricted(branch.tensors, basis[:, part]), 0, state.sites
                ).branches[0]
            except InputError:
                continue
            as_low = (
                half.cell == self.cell and energy_per_site(half, self.mpo) < snapshot.energy + 1e-4
            )
            if as_low and half.correlation_length() < state.correlation_length() / 3:
                return half
        return None


def _distance_to_go(history: list[Array]) -> float:
    """The last change, plus the geometric tail that the last two stretches of sweeps imply."""
    lag = max(1, len(history) // 5)
    if len(history) <= 2 * lag:
        return 1.0
    recent, earlier = (
        float(np.linalg.norm(history[-1 - k * lag] - history[-1 - (k + 1) * lag])) for k in (0, 1)
    )
    ratio = min(recent / (earlier + 1e-300), 0.95)
    return max(float(np.linalg.norm(history[-1] - history[-2])), recent * ratio / (1 - ratio))
