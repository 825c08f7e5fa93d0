"""The preparation of one point of a study, as a network needs it."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from mpsqcnn._support.errors import InputError, choose
from mpsqcnn.circuits.circuit import Circuit
from mpsqcnn.experiment.preparation import USUAL_FIDELITY, Preparation, preparation_circuit
from mpsqcnn.operators.invariance import require_symmetry
from mpsqcnn.states.mps import MPS
from mpsqcnn.study.loading import StoredStudy
from mpsqcnn.study.networks import reversal_bases

_TYPED = 1e-5  # relative: a value that was copied from a table with six digits

logger = logging.getLogger("mpsqcnn")


def row_at(table: pd.DataFrame, point: Mapping[str, float]) -> int:
    """The number of the one row with these values of the swept parameters."""
    swept = table.attrs["outline"]["swept"]
    names, values = [choose("parameter", name, swept) for name in point], list(point.values())
    places = table[names].to_numpy()
    distances = np.linalg.norm(places - values, axis=1)
    nearest = int(distances.argmin())
    if not np.allclose(places[nearest], values, rtol=_TYPED, atol=_TYPED * np.ptp(places) / 100):
        words = ", ".join(f"{name}={table[name].iloc[nearest]:.6g}" for name in swept)
        raise InputError(f"the study has no such point: the nearest is row {nearest}, at {words}")
    if (count := np.count_nonzero(distances == distances[nearest])) > 1:
        raise InputError(f"{count} points have these values: give each of {', '.join(swept)}")
    return nearest


def point_preparation(
    study: StoredStudy,
    row: int,
    circuit: Circuit,
    name: str,
    start: int | None = None,
    fidelity: float | None = None,
    depth: int | None = None,
) -> Preparation:
    """In the basis in which the study applies the network of this `name`, and with its symmetry."""
    state = study.state(row)
    if not study.table["converged"].iloc[row]:
        logger.warning("the ground state of this point did not converge")
    if state.dim != circuit.qubits // circuit.sites + 1:
        raise InputError(
            f"the network acts on spins {circuit.spin:g}, but the study's chain has "
            f"{state.described_sites()}"
        )
    bases = study.table.attrs["outline"]["bases"]
    if words := bases.get(name.strip().lower().replace("_", "-")):
        state = _rotated(state, words)
        logger.warning("the network is applied as in the study, %s", words)
    else:
        require_symmetry(state.parent, circuit.symmetry, "the network")
    if fidelity is None and depth is None:  # to be exact would cost more in noise than it gains
        fidelity = USUAL_FIDELITY
    return preparation_circuit(
        state, circuit.sites, start, fidelity=fidelity, depth=depth, symmetry=circuit.symmetry
    )


def _rotated(state: MPS, words: str) -> MPS:
    """A study keeps its basis only in words, so it is sought again."""
    if state.parent and (group := state.symmetries()):
        for basis in reversal_bases([state.parent], group.elements):
            if basis and basis.words == words:
                return state.transformed(basis.rotation)
    raise InputError(
        f"the study applies this network {words}, and this point alone does not single that out: "
        "rotate the state yourself, and use preparation_circuit"
    )
