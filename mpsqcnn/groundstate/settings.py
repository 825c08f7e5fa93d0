"""What the solver is asked for."""

from dataclasses import dataclass
from typing import Any

from mpsqcnn._support.errors import InputError, real_number, whole_number
from mpsqcnn.operators.sites import MAX_CELL, MAX_DIM

USUAL_CHI = 512
SMALLEST_SVD_MIN = 1e-7  # its square is the least weight that rounding leaves alone
MAX_SOLVER_CHI = 1024
MAX_OPEN_CHAIN = 1000
SECTOR_OPTIONS = "filling", "magnetisation"
MAX_EXCITATIONS = 8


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
    max_correlation_length: float = 110.0
    max_sweeps: int | None = None
    seed: int = 0
    algorithm: Any = None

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
        real_number("svd_min", self.svd_min, SMALLEST_SVD_MIN, 1e-2)
        real_number("max_correlation_length", self.max_correlation_length, 1, 1e4)
        whole_number("seed", self.seed, 0, 2**63)
        if self.max_sweeps is not None:
            whole_number("max_sweeps", self.max_sweeps, 1, 10**6)
        if self.cell is not None:
            whole_number("cell", self.cell, 1, MAX_CELL)
