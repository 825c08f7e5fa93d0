"""What the solver is asked for, and what it returns."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from mpsqcnn._support.errors import InputError, real_number, whole_number
from mpsqcnn.operators.sites import MAX_CELL, MAX_DIM
from mpsqcnn.states.mps import MPS

USUAL_CHI = 256
MAX_SOLVER_CHI = 1024
MAX_OPEN_CHAIN = 1000
SECTOR_OPTIONS = "filling", "magnetisation"
MAX_EXCITATIONS = 8

State = TypeVar("State", bound=MPS, covariant=True)


@dataclass(frozen=True)
class Settings:
    """The options of `ground_state`."""

    length: int | None = None
    excitations: int = 0
    filling: float | None = None
    magnetisation: float | None = None
    chi_max: int | None = None
    svd_min: float = 1e-5
    cell: int | None = None
    max_correlation_length: float = 60.0
    max_sweeps: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.length is not None:
            whole_number("length", self.length, 3, MAX_OPEN_CHAIN)
        if whole_number("excitations", self.excitations, 0, MAX_EXCITATIONS) and not self.length:
            raise InputError("excitations need an open chain: give a length")
        if self.chi_max is not None:
            whole_number("chi_max", self.chi_max, 1, MAX_SOLVER_CHI)
        for name in SECTOR_OPTIONS:
            if getattr(self, name) is not None:
                real_number(name, getattr(self, name), -MAX_DIM, MAX_DIM)
        real_number("svd_min", self.svd_min, 1e-7, 1e-2)
        real_number("max_correlation_length", self.max_correlation_length, 1, 1e4)
        whole_number("seed", self.seed, 0, 2**63)
        if self.max_sweeps is not None:
            whole_number("max_sweeps", self.max_sweeps, 1, 10**6)
        if self.cell is not None:
            whole_number("cell", self.cell, 1, MAX_CELL)

    @property
    def chi_limit(self) -> int:
        return self.chi_max or USUAL_CHI

    def explains(self, variance: float, chi: int, mixed: bool) -> bool:
        """Whether truncation alone accounts for an energy variance, in units of the scale.

        Once the mixer has looked for missing states, a little more is put down to it.
        """
        return variance < (60 if mixed else 20) * (chi + 10) * self.svd_min**2


@dataclass(frozen=True)
class GroundState(Generic[State]):
    """The lowest state that was found, and the evidence that it is the ground state.

    - `energy`: per site, measured from `state`.
    - `converged`: every check passed. If not, `reason` names the first that failed.
    - `variance`: of the energy, per site, from beyond the state's bonds.
    - `discarded_weight`: the largest in the last sweep.
    - `residual`: an estimate of how far the state was still to move, when the sweeps stopped.
    - `sweeps`: those of the run that gave the state. Each start is a run of its own.
    - `fit_error`: Σ_r |J − fit| / Σ_r |J| of the exponentials that stood for long-range couplings.
    - `gap`: on a finite chain, the first of the `excitations` that were asked for. On an infinite
      one, a rough estimate of the lowest excitation, and 0 if none separates it from the state.
    """

    state: State
    energy: float
    converged: bool
    reason: str
    variance: float
    discarded_weight: float
    residual: float
    sweeps: int
    gap: float | None = None
    excitations: tuple[float, ...] = ()
    fit_error: float = 0.0
