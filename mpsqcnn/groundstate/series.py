"""Ground states at ever larger χ, each at its own minimum, for finite-entanglement scaling.

Along one series a state must not switch between keeping and breaking a symmetry, since that moves
its entropy by as much as a tenfold correlation length does. So each series fixes what it can.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

import numpy as np

from mpsqcnn.groundstate.algorithms.base import Goal, Run, logger
from mpsqcnn.groundstate.algorithms.descent import relax
from mpsqcnn.groundstate.algorithms.dmrg import DMRG, FIRST_CHI
from mpsqcnn.groundstate.algorithms.expansion import expanded
from mpsqcnn.groundstate.algorithms.vumps import searched
from mpsqcnn.groundstate.blocks.conversion import dense_state, product_state
from mpsqcnn.groundstate.blocks.correlations import correlation_length
from mpsqcnn.groundstate.blocks.states import OpenMPS
from mpsqcnn.groundstate.checks.variance import variance
from mpsqcnn.groundstate.finite_sector import OpenRun
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.groundstate.rivals import UniformRun, screened
from mpsqcnn.groundstate.settings import SMALLEST_SVD_MIN
from mpsqcnn.groundstate.starts.finite import arranged
from mpsqcnn.groundstate.starts.infinite import mixtures, run_from
from mpsqcnn.groundstate.starts.mean_field import local_minima
from mpsqcnn.groundstate.symmetrising import cyclic_frames, with_charges
from mpsqcnn.states.finite import FiniteMPS
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS
from mpsqcnn.states.transfer import leftward_map

_BONDS = 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 181, 256
_FIRST_CHI = 6
_OPEN_BONDS = _BONDS[3:11]
_TOLERANCE = 0.05  # of the smallest Schmidt value: S is then good to a part in a thousand
_SOFT = 5  # sites: the correlation length beyond which a gradient must fall as 1/ξ
_ITERATIONS = 50
_CHEAP_CHI = 16  # up to here, three times as many cost less than a sample that is off its minimum
_STALLED, _MOST_STALLS = 1e3, 3  # times the tolerance, and such samples in a row that end a series
_ADRIFT = 1e-2  # a gradient that remains only where no state of this cell is a minimum
_EXACT = 1e-12  # a variance per site that leaves nothing for a larger χ to do
_OPEN_SITES = 360
_OPEN_SWEEPS = 2  # few, since a slightly wrong pitch changes no entropy
_OPEN_LENGTHS = 10  # ξ in a chain: with fewer, restoring a symmetry adds to its entropy


class Sample(NamedTuple):
    """One state of a series. The `entropy` is a mean over bonds."""

    run: Run[Any]
    entropy: float
    correlation_length: float

    @property
    def chi(self) -> int:
        return int(self.run.state.chi)

    @property
    def is_exact(self) -> bool:
        return sum(variance(self.run)) < _EXACT

    @property
    def state(self) -> MPS:
        return dense_state(self.run.state, self.run.mpo)


Series = Iterator[Sample]


def charged_series(problem: Problem, state: InfiniteMPS) -> Series:
    """With H's U(1) charges, at the state's density if a short cell holds that."""
    count = problem.symmetries.charge_count
    if run := count and with_charges(state.cut(_BONDS[8]), problem, count, problem.weakest):
        yield from _grown(replace(run, state=run.state.truncated(FIRST_CHI, 0)), problem)


def symmetric_series(problem: Problem) -> Series:
    """With the charge of H's largest Z_n, if that is all it has."""
    frames = [] if problem.symmetries.charge_count else cyclic_frames(problem)
    runs = []
    for mpo in problem.symmetries.in_frame(frames[0])[:1] if frames else ():
        count = max(mpo.cell, 2)
        for level in range(mpo.order):
            charges = [levels[level % len(levels)] for levels in mpo.charges(count)]
            dense = mpo.at_density(np.sum(charges, axis=0), count)
            start = product_state(mixtures(charges, dense, problem.rng), dense, True)
            runs.append(screened(Run(dense, start), problem))
    if runs:
        run = min(runs, key=lambda run: run.energy)
        run.shorten(None)
        yield from _grown(replace(run, state=run.state.truncated(_FIRST_CHI, 0)), problem)


def ordered_series(problem: Problem) -> Series:
    """From the lowest product state, whose order fades only as χ grows."""
    minima = local_minima(problem.mpo, problem.settings.cell, problem.weakest, problem.rng)
    vectors = min(minima, key=lambda state: state.energy).vectors
    sites = zip(vectors, problem.mpo.dims(len(vectors)), strict=True)
    start = InfiniteMPS([v[None, :dim, None] for v, dim in sites], 0, problem.mpo.pattern)
    if run := run_from(start, problem.symmetries.with_charges(0)):
        yield from _grown(run, problem)


def given_series(problem: Problem, state: InfiniteMPS, charged: bool) -> Series:
    """From the leading Schmidt states of a given state, with its U(1) charges or with none."""
    state = state.truncated(_BONDS[10])
    options = problem.symmetries.options_for(state)
    if whole := run_from(state, (mpo for mpo in options if bool(mpo.charge_count) == charged)):
        first = replace(whole, state=whole.state.truncated(FIRST_CHI if charged else _FIRST_CHI, 0))
        yield from _grown(first, problem, whole)


def open_series(problem: Problem) -> Series:
    """The bulk of an open chain many ξ long, which need not repeat in any cell."""
    length = _OPEN_SITES - _OPEN_SITES % problem.mpo.cell
    for run in _open_start(problem, length):
        for chi in _OPEN_BONDS:
            goal = Goal(chi, SMALLEST_SVD_MIN, problem.weakest**0.5, run.sweeps + _OPEN_SWEEPS)
            DMRG().improve(run, goal)
            chain = dense_state(run.state, run.mpo)
            entropy = np.mean([chain.entropy(b) for b in range(length // 4, 3 * length // 4)])
            yield (sample := _sample(run, float(entropy), _decay_length(chain)))
            if _OPEN_LENGTHS * sample.correlation_length > length:
                return


def _open_start(problem: Problem, length: int) -> Iterator[OpenRun]:
    """Random, since sweeps remove the particles that are too many and are slow to add any."""
    if problem.sector:
        mpo = problem.symmetries.with_charges(len(problem.sector.mean))[0]
        total = (length * problem.sector.mean).round().astype(int)
        yield from (Run(mpo, start) for start in arranged(problem, mpo, length, total, 1))
    else:
        mpo = problem.plain
        vectors = mixtures([np.zeros(0, int)] * length, mpo, problem.rng)
        start: OpenMPS = product_state(vectors, mpo, False)
        yield Run(mpo, start)


def _decay_length(chain: FiniteMPS) -> float:
    """From the second Lyapunov exponent of the transfer matrices, away from the ends."""
    noise = np.random.default_rng(0).normal(size=(len(chain.tensors[-4]),) * 2)
    matrix, rates = noise + noise.T, []
    for site in range(chain.length - 5, chain.length // 8, -1):
        values, tensors = chain.schmidt_values(site), chain.segment(1, site)
        matrix = leftward_map(tensors, tensors)(matrix)
        matrix -= values**2 @ matrix.diagonal() * np.eye(len(values))
        if not (size := np.linalg.norm(np.sqrt(np.outer(values, values)) * matrix)):
            return 0.0
        matrix /= size
        rates.append(-np.log(size))
    return 1 / rate if (rate := float(np.mean(rates[chain.length // 4 :]))) > 0 else inf


def affordable_bonds(run: UniformRun) -> list[int]:
    """The χ of a series, as far as they are not dear for this kind of state."""
    return [chi for chi in _BONDS if run.work(chi) <= 1]


def settle(run: UniformRun, problem: Problem, length: float) -> bool:
    """Take a state with about this ξ to the minimum for its χ. False if it stalls far from one."""
    tolerance = _TOLERANCE * min(run.state.smallest_schmidt_value(), _ADRIFT)
    iterations = _ITERATIONS * (3 if run.state.chi <= _CHEAP_CHI else 1)
    relax(run, _goal(problem, length), tolerance, iterations)
    return run.residual <= _STALLED * tolerance


def widen(run: UniformRun, problem: Problem, length: float, chi: int) -> None:
    """Give the bonds of a settled run up to `chi` states."""
    assert run.guess
    goal = _goal(problem, length)
    wider = expanded(run.state, run.mpo, run.guess, goal, chi)
    if wider.state.chi < chi - 1 and (missing := variance(run)).more > missing.two:
        found = searched(run, goal, chi)
        # On a longer cell it could break a translation that it has kept so far.
        is_stuck = wider.state.chi <= run.state.chi
        wider = found if len(found.state) == len(run.state) or is_stuck else wider
    run.state, run.discarded, _ = wider


def _goal(problem: Problem, length: float) -> Goal:
    return Goal(_BONDS[-1], SMALLEST_SVD_MIN, problem.weakest * _SOFT / max(length, _SOFT))


def _grown(run: UniformRun, problem: Problem, source: UniformRun | None = None) -> Series:
    """It ends where a state finds no minimum, or has no use for more Schmidt states."""
    bonds = [chi for chi in affordable_bonds(run) if chi > run.state.chi]
    run.guess, run.discarded, run.gradient, length, stalls = None, 1.0, 1.0, 0.0, 0
    for chi in *bonds, None:
        stalls = (stalls + 1) * (not settle(run, problem, length))
        shorter, length = length, correlation_length(run.state)
        if run.gradient < _ADRIFT:
            yield _sample(run, run.state.mean_entropy(), length)
        elif run.state.chi > 2 * FIRST_CHI:
            return
        if chi is None or run.guess is None or stalls == _MOST_STALLS:
            return
        if source and chi <= source.state.chi:
            run.state, run.gradient = source.state.truncated(chi, 0), 1.0
        else:
            earlier = run.state.chi
            widen(run, problem, shorter, chi)
            if run.state.chi <= earlier < chi / 2:
                return


def _sample(run: Run[Any], entropy: float, length: float) -> Sample:
    logger.info(
        "scaling: χ %d, entropy %.4f, correlation length %.4g", run.state.chi, entropy, length
    )
    return Sample(replace(run), entropy, length)
