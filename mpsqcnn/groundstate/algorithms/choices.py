"""The algorithm that an argument or a study file names."""

from functools import reduce
from operator import and_

from mpsqcnn._support.errors import InputError, choose
from mpsqcnn.groundstate.algorithms.base import Algorithm
from mpsqcnn.groundstate.algorithms.dmrg import DMRG, FIRST_CHI
from mpsqcnn.groundstate.algorithms.stock import TeNPyDMRG
from mpsqcnn.groundstate.algorithms.vumps import VUMPS

_BY_NAME = {"dmrg": DMRG(), "vumps": VUMPS(), "tenpy": TeNPyDMRG()}


def as_algorithm(given: Algorithm | str | None, is_open: bool) -> Algorithm:
    """Text names one, or a chain such as "dmrg & vumps"."""
    if given is None:
        return DMRG() if is_open else DMRG(FIRST_CHI) & VUMPS()
    if isinstance(given, str):
        stages = [_BY_NAME[choose("algorithm", name, _BY_NAME)] for name in given.split("&")]
        given = reduce(and_, stages)
    if not isinstance(given, Algorithm):
        raise InputError(f"algorithm must be a name, or one such as VUMPS(); got {given!r}")
    if is_open and given.needs_infinite_chain:
        raise InputError("VUMPS works only on an infinite chain: leave out length, or use DMRG")
    return given
