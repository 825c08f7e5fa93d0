"""The state evolved forwards through a light cone as a truncated MPS, and then measured."""

from collections.abc import Sequence
from math import prod, sqrt
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.spins import PAULIS
from mpsqcnn.simulation.gated_mps import GatedMPS, adjacent_steps
from mpsqcnn.simulation.light_cone import LightCone
from mpsqcnn.states.environments import boundary, grow

_FLOOR = 16  # a cut with room for this few states costs less than the call that makes it
# Times, in multiply-adds of an exact contraction: of one call, and of an SVD for each of its n³.
_CALL_WORK = 1e7
_SVD_WORK = 40
_SVD_COPIES = 8  # of a block, that LAPACK and quimb hold while they split it
_CHUNK = 2**20  # amplitudes of the shots that are drawn together


class OutOfReachError(InputError):
    """The MPS would need more than it is allowed. `need` says what, as a clause."""

    def __init__(self, need: str) -> None:
        super().__init__(f"this circuit is out of reach: {need}; raise the tolerance or the memory")
        self.need = need


class GatedState(NamedTuple):
    """A normalised window Λ·B … B after the gates, and the norm that truncation took from it."""

    window: list[Array]
    discarded: float
    bond: int


def gated_state(
    cone: LightCone, window: Sequence[Array], tolerance: float, memory: float, work: float
) -> GatedState:
    """Each bond grows until all truncations together take a norm of at most `tolerance`.

    It gives up once it needs more than `memory` bytes, or is on course for more than `work`.
    """
    if cone.unitaries is None:
        raise InputError(
            "an MPS holds a pure state, which depolarising noise would mix: leave that noise out, "
            "or find probabilities by another method"
        )
    gates = zip(cone.unitaries, cone.channels, strict=True)
    steps = [step for unitary, (qubits, _) in gates for step in adjacent_steps(unitary, qubits)]
    # The window is first cut to what the tolerance needs, which may be far less than its χ.
    bonds = range(cone.width + 1)
    places = [*((site - 1, site) for site in bonds), *(sites for _, sites in steps)]
    cuts = sum(len(sites) - 1 for sites in places)
    mps = GatedMPS([np.asarray(tensor, complex) for tensor in window], 0, _FLOOR)
    sizes = [mps.bond(site) for site in bonds]
    lost, largest = 0.0, 1
    fixed, gating = _CALL_WORK * len(places), 0.0
    for number, sites in enumerate(places):
        shape, done = mps.shape(sites), number - len(bonds) + 1
        rows, columns = prod(shape[:2]), prod(shape[2:])
        splitting = _SVD_WORK * rows * columns * min(rows, columns)
        fixed, gating = (fixed, gating + splitting) if done > 0 else (fixed + splitting, gating)
        # Bonds seldom shrink, so the steps to come will cost no less than those so far.
        coming = fixed + gating * len(steps) / max(done, 1)
        needed = 16 * (2 * float(np.dot(sizes, sizes)) + _SVD_COPIES * rows * columns)
        if needed > memory or coming > work:
            raise OutOfReachError(
                f"an MPS within the tolerance needs at least a bond of {max(sizes)}, "
                f"{needed / 2**30:.3g} GB and {coming:.0e} operations"
            )
        cutoff = sqrt(max(tolerance**2 - lost, 0) / max(cuts, 1))  # what is unused passes on
        losses = mps.apply(steps[done - 1], cutoff) if done > 0 else mps.truncate(number, cutoff)
        lost, cuts = lost + float(np.dot(losses, losses)), cuts - len(losses)
        for site in sorted(sites)[1:]:
            sizes[site] = mps.bond(site)
            largest = max(largest, sizes[site])
    mps.move_centre(0)
    first, *rest = mps.window()
    return GatedState([first / np.linalg.norm(first), *rest], sqrt(lost), largest)


def measured_values(cone: LightCone, window: Sequence[Array]) -> Array:
    """The cone's observables. Each end opens half of the bits, to meet in the middle."""
    weights, order = cone.readout.weights, np.argsort(cone.measured)
    operators = {q: PAULIS[[0, p]] for q, p in zip(cone.measured, cone.paulis, strict=True)}
    if weights is None:
        operators = {qubit: pair[1:] for qubit, pair in operators.items()}

    def environments(kets: dict[int, Array], chi: int) -> Array:
        found = boundary(chi, 1)[None]
        for site, ket in kets.items():
            grown = [grow(found, ket, op[None, None]) for op in operators.get(site, PAULIS[:1])]
            found = np.concatenate(grown)
        return found.reshape(len(found), -1)

    half = len(order) // 2
    middle = cone.measured[order[half]]
    left = environments(dict(enumerate(window[:middle])), len(window[0]))
    mirrored = {site: window[site].T for site in range(len(window) - 1, middle - 1, -1)}
    parities = (left @ environments(mirrored, window[-1].shape[2]).T).real
    if weights is None:
        return parities.ravel()
    bits = [*order[:half][::-1], *order[half:]]  # the bit that was opened last comes first
    return weights @ parities.reshape([2] * len(bits)).transpose(np.argsort(bits)).ravel()


def sampled_bits(
    cone: LightCone, window: Sequence[Array], shots: int, flip: float, rng: np.random.Generator
) -> Array:
    """(shot, qubit), each flipped with probability `flip`. The cone must measure all, in order."""
    # The rows of each rotation are the eigenvectors of +1 and then −1.
    rotations = [np.linalg.eigh(-PAULIS[pauli])[1].conj().T for pauli in cone.paulis]
    tensors = [rotation @ tensor for rotation, tensor in zip(rotations, window, strict=True)]
    weights = np.linalg.norm(tensors[0], axis=(1, 2)) ** 2
    bits = np.empty((shots, len(tensors)), np.uint8)
    chunk = max(1, _CHUNK // max(map(len, tensors)))
    for drawn in np.split(bits, range(chunk, shots, chunk)):
        # Measuring the open bond on the left as well changes nothing for the qubits.
        amplitudes = tensors[0][rng.choice(len(weights), len(drawn), p=weights / weights.sum())]
        for site in range(len(tensors)):
            norms, each = np.linalg.norm(amplitudes, axis=2), np.arange(len(drawn))
            ones = rng.random(len(drawn)) * (norms**2).sum(axis=1) < norms[:, 1] ** 2
            drawn[:, site], outcome = ones ^ (rng.random(len(drawn)) < flip), ones.astype(int)
            if site + 1 < len(tensors):
                left = amplitudes[each, outcome] / norms[each, outcome, None]
                amplitudes = np.tensordot(left, tensors[site + 1], 1)
    return bits
