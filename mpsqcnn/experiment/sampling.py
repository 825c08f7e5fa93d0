"""Simulated measurements of a state, qubit by qubit."""

from collections.abc import Sequence

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, whole_number
from mpsqcnn.experiment.purification import site_qubits
from mpsqcnn.experiment.shadows import MAX_OUTCOMES, Shadows
from mpsqcnn.simulation.embedding import as_qubits
from mpsqcnn.states.mps import MPS

# (recipe, bit, level): the bras of the eigenstates of X, Y and Z
_BRAS = np.array([[[1, 1], [1, -1]], [[1, -1j], [1, 1j]], np.sqrt(2) * np.eye(2)]) / np.sqrt(2)
_CHUNK = 2**15  # shots times χ at a time, so that the work stays in the cache
_LEAST_SHOTS = 256  # at a time, for BLAS to run at full speed


def sample(
    state: MPS,
    sites: int,
    shots: int,
    bases: str = "random",
    seed: int = 0,
    start: int | None = None,
) -> Shadows:
    """Measure every qubit of a window, as a device would, and return the `Shadows`.

    - `state`: an infinite or finite state of qubits, or of spins 1, which take two qubits each.
    - `sites`, `start`: the window's length and its first site, as for `density_matrix`.
    - `shots`: the number of snapshots. The same `seed` gives the same ones.
    - `bases`: "random", or letters that repeat along the qubits, such as "Z" or "XZ". With letters
      only the `bits` are of use, since estimates need random bases.

    The shots are exact and independent (Ferris and Vidal, arXiv:1201.3974).

    >>> from mpsqcnn import fixed_point
    >>> sample(fixed_point("plus"), 4, 1, "X").bits.tolist()
    [[0, 0, 0, 0]]
    """
    qubits = site_qubits(state) * whole_number("sites", sites, 1, MAX_OUTCOMES)
    shots = whole_number(f"shots of {qubits} qubits", shots, 1, MAX_OUTCOMES // qubits)
    rng = np.random.default_rng(whole_number("seed", seed, 0, 2**63))
    segment, weights = state.segment(sites, start), state.schmidt_values(state.locate(sites, start))
    recipes = _recipes(bases, shots, qubits, rng)
    bits, at_once = np.empty_like(recipes), max(_LEAST_SHOTS, _CHUNK // state.chi)
    for first in range(0, shots, at_once):
        rows = slice(first, first + at_once)
        bits[rows] = _measured(segment, weights**2, recipes[rows], rng)
    return Shadows(bits, recipes)


def _recipes(bases: str, shots: int, qubits: int, rng: np.random.Generator) -> Array:
    letters = "".join(str(bases).upper().split())
    if letters == "RANDOM":
        return rng.integers(3, size=(shots, qubits), dtype=np.uint8)
    if not 0 < len(letters) <= qubits or set(letters) - set("XYZ"):
        raise InputError(f"bases must be 'random' or 1 to {qubits} of X, Y and Z, got {bases!r}")
    pattern = np.array([*map("XYZ".index, letters)], np.uint8)
    return np.tile(np.resize(pattern, qubits), (shots, 1))


def _measured(
    segment: Sequence[Array], weights: Array, recipes: Array, rng: np.random.Generator
) -> Array:
    """Measuring the chain to the left in its Schmidt basis leaves one vector on each bond."""
    shots, bits = np.arange(len(recipes)), np.empty_like(recipes)
    vectors = np.eye(len(weights))[rng.choice(len(weights), len(shots), p=weights / weights.sum())]
    for qubit, tensor in enumerate(part for site in segment for part in as_qubits([site])):
        levels = (vectors @ tensor.reshape(len(tensor), -1)).reshape(len(shots), 2, -1)
        branches = _BRAS[recipes[:, qubit]] @ levels
        chances = np.vecdot(branches, branches).real
        drawn = (rng.random(len(shots)) * chances.sum(axis=1) >= chances[:, 0]).astype(np.uint8)
        vectors = branches[shots, drawn] * chances[shots, drawn, None] ** -0.5
        bits[:, qubit] = drawn
    return bits
