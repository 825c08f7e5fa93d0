"""What follows once a run has settled: judge its variance, and open its bonds if it is stuck."""

from mpsqcnn.groundstate.algorithms.engine import Engine
from mpsqcnn.groundstate.algorithms.outcome import Outcome
from mpsqcnn.groundstate.settings import Settings

_MIXINGS = 3  # if these do not find the missing states, more do not either


def judge_or_mix(
    engine: Engine, variance: float, settings: Settings, sweeps: int
) -> Outcome | None:
    """The run's outcome, or None if it has had `sweeps` with the mixer and should go on."""
    if settings.explains(variance, max(engine.psi.chi), engine.mixings > 0):
        return Outcome.SETTLED
    if max(engine.psi.chi) >= settings.chi_limit:
        return Outcome.CHI
    no_time = settings.max_sweeps is not None and engine.sweeps + sweeps >= settings.max_sweeps
    if engine.mixings == _MIXINGS or no_time:
        return Outcome.STUCK
    engine.mix(sweeps, settings.chi_limit)
    return None
