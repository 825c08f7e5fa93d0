"""The phase of a chain whose entropy scales."""

from functools import partial
from math import lcm

from mpsqcnn._support.arrays import dagger
from mpsqcnn.groundstate.problem import Problem
from mpsqcnn.operators.detection.frames import charge_frame
from mpsqcnn.operators.detection.group import group_of
from mpsqcnn.phases.correlations import is_incommensurate, luttinger_parameter, wave_vector
from mpsqcnn.phases.result import Phase
from mpsqcnn.phases.scaling import Scaling
from mpsqcnn.phases.theories import distance_to_a_free_theory, gapless_name
from mpsqcnn.states.infinite import InfiniteMPS

_WAVE_CHI, _STRUCTURE_CHI = 32, 64  # of the samples whose correlations are measured
_GAPPED_CHARGE = 0.05  # a K that is only the error of a charge with a gap
_SU2_POINT = 0.5  # the K at which a boson has SU(2) symmetry


def gapless_phase(scaling: Scaling, problem: Problem) -> Phase:
    exact, samples = scaling.theory, scaling.samples
    # A slope that is no usual theory's is more likely on its way to one than a rare theory's.
    crossover = 0 if exact else distance_to_a_free_theory(scaling.central_charge)
    rough = max((s for s in samples if s.chi <= _WAVE_CHI), key=lambda s: s.chi, default=samples[0])
    # A symmetry of period p shifts wave vectors by 2π/p, which keeps them commensurate.
    cell = lcm(problem.mpo.cell, len(group_of(problem.exact).elements[0].matrices) // 2)
    wave = wave_vector(rough.state, rough.correlation_length, cell)
    is_floating = is_incommensurate(wave, cell) and not problem.symmetries.charge_count
    return Phase(
        label="gapless",
        name=gapless_name(exact, is_floating),
        central_charge=scaling.central_charge,
        central_charge_error=max(scaling.error, crossover),
        luttinger_parameter=_luttinger_parameter(scaling, problem) if exact == 1 else None,
        scaling_length=scaling.length,
        scaling=tuple((s.chi, s.correlation_length, s.entropy) for s in samples),
        _wave_vector=partial(float, wave) if wave is not None else None,
    )


def _luttinger_parameter(scaling: Scaling, problem: Problem) -> float | None:
    """Of the charge that is gapless. Without one, K is a matter of convention."""
    frame, samples = charge_frame(problem.symmetries.equations, keep_basis=False), scaling.samples
    if not (count := frame.levels[0].shape[1]):
        return None
    sample = next((s for s in reversed(samples) if s.chi <= _STRUCTURE_CHI), samples[0])
    if not isinstance(state := sample.state, InfiniteMPS):
        return None
    sites = list(zip(frame.bases, frame.levels, strict=True))
    found = [
        luttinger_parameter(
            state.branches[0],
            [u * q[:, k] @ dagger(u) for u, q in sites],
            sample.correlation_length,
        )
        for k in range(count)
    ]
    gapless = [k for k, value in enumerate(found) if value > _GAPPED_CHARGE]
    if gapless and frame.roots[:, gapless].any():
        return _SU2_POINT  # a measured K would approach it only as 1/ln ξ
    return min((found[k] for k in gapless), default=None)
