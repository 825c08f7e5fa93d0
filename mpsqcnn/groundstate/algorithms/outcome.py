"""How a run can end."""

from enum import Enum


class Outcome(Enum):
    """How a run ended. The value is what the user is told."""

    SETTLED = ""
    CAT = "the state stayed a cat of several branches"
    CELL = "no unit cell that was tried repeats: the chain may be incommensurate or gapless"
    CRITICAL = "the correlation length passed max_correlation_length: the chain may be gapless"
    CHI = "the bond dimension reached chi_max"
    OUT_OF_SWEEPS = "the state was still changing when the sweeps ran out"
    STUCK = "the energy variance stayed above what the truncation explains"
    UNSTABLE = "an excitation of the state may have negative energy: the chain is likely gapless"
    FIT = "the long-range couplings could not be fitted to within svd_min"
    SEPARATED = "a mixture of other fillings or magnetisations is lower: the chain separates"
    RIVAL = "an image of the state is lower, and did not settle"
