"""Gates that prepare a window of a chain on a device."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mpsqcnn._support.arrays import Array, frozen
from mpsqcnn._support.errors import InputError, real_number, whole_number
from mpsqcnn.circuits.circuit import Gate
from mpsqcnn.experiment import staircases
from mpsqcnn.experiment.purification import (
    Window,
    ancillas_needed,
    mixture,
    qubits_for,
    site_qubits,
    truncated,
    uhlmann_fidelity,
    with_ancillas,
)
from mpsqcnn.operators.symmetry import Symmetry, as_symmetry
from mpsqcnn.simulation.embedding import as_qubits
from mpsqcnn.simulation.light_cone import causal_gates
from mpsqcnn.states.mps import MPS, joined

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

MAX_PREPARED_QUBITS = 200
MAX_DEPTH = 4  # beyond it, the 19 CNOTs of one gate on three qubits are better spent
_EXACT_BONDS = (4, 8, 16)  # each takes about five times the CNOTs of the one before
_SMALL_CHI = 4  # of a state that is prepared exactly unless something else is asked
USUAL_FIDELITY = 0.99
_WORKING_CHI = 64  # what lies beyond it is only counted against the fidelity
_FITTED_CHI = 16  # of the state that layers are fitted to: the most that they can have
_ROUNDING = 1e-10  # of a fidelity
_ANCILLAS_SHARE = 0.1  # of the infidelity, which each side may spend on having fewer ancillas
_SAME_IMAGE = 1e-4  # the infidelity below which two images of a state count as one


@dataclass(frozen=True, eq=False)
class Preparation:
    """Gates that turn |0…0⟩ into a window of a chain, with ancillas for the rest of the chain.

    - `qubits`: how many there are in all, in a line.
    - `window`: those that hold the window. The ancillas lie on either side of it.
    - `gates`: (qubits, unitary) for each gate, in the order in which they act.
    - `fidelity`: (tr √(√ρ σ √ρ))² of the prepared window σ and the state's ρ. Beyond χ = 64 it
      is a lower bound.
    - `depth`: the layers of two-qubit gates, or None if the gates are wider.
    """

    qubits: int
    window: range
    gates: tuple[Gate, ...]
    fidelity: float
    depth: int | None

    def to_qiskit(self) -> QuantumCircuit:
        """A Qiskit circuit of CNOTs and one-qubit gates. Its qubit k is qubit k here."""
        from mpsqcnn.experiment.decomposition import compiled, simplified

        return simplified(compiled(self.gates, self.qubits, from_zeros=True))

    @cached_property
    def cnots(self) -> int:
        """The number of CNOTs in `to_qiskit()`."""
        return int(self.to_qiskit().count_ops().get("cx", 0))

    def __str__(self) -> str:
        widest = max(len(gate.qubits) for gate in self.gates)
        shape = f"gates on {widest} qubits" if self.depth is None else f"depth {self.depth}"
        return (
            f"{len(self.window)} qubits and {self.qubits - len(self.window)} "
            f"ancillas, {shape}, fidelity {self.fidelity:.6g}"
        )

    def __repr__(self) -> str:
        return f"<Preparation: {self}>"


def preparation_circuit(
    state: MPS,
    sites: int,
    start: int | None = None,
    *,
    fidelity: float | None = None,
    depth: int | None = None,
    symmetry: str | Symmetry | None = None,
) -> Preparation:
    """Gates that prepare adjacent sites of a chain, as a `Preparation`.

    - `state`: an infinite or finite state of qubits, or of spins 1, which take two qubits each.
    - `sites`, `start`: the window's length and its first site, as for `density_matrix`.
    - `fidelity`: the least that will do. By default it is 1 if χ ≤ 4, and otherwise 0.99.
    - `depth`: in its place, the most layers of two-qubit gates, from 1 to 4. With both, it is an
      error if that depth does not reach that fidelity.
    - `symmetry`: prepare the even mixture of the state's images under it, as a network expects.
      Images whose fidelity is above 0.9999 count as one.

    One to four staircases of two-qubit gates are fitted to the state (Lin et al.,
    arXiv:2008.10322). If they fall short, wider gates make the state cut to χ = 4, 8 or 16 (Schön
    et al., quant-ph/0501096). The first circuit that is good enough is returned.

    >>> from mpsqcnn import fixed_point
    >>> preparation_circuit(fixed_point("cluster"), 8)
    <Preparation: 8 qubits and 2 ancillas, depth 1, fidelity 1>
    """
    whole_number("sites", sites, 2, MAX_PREPARED_QUBITS // site_qubits(state))
    goal = 1.0 if depth is not None or state.chi <= _SMALL_CHI else USUAL_FIDELITY
    goal = goal if fidelity is None else real_number("fidelity", fidelity, 0, 1)
    most = MAX_DEPTH if depth is None else whole_number("depth", depth, 1, MAX_DEPTH)
    window, kept = _window(state, sites, start, symmetry)
    candidates = _candidates(window, goal - _ROUNDING, most, wider=depth is None)
    found = [_measured(*next(candidates), window, kept)]
    while found[-1].fidelity < goal - _ROUNDING and (candidate := next(candidates, None)):
        found.append(_measured(*candidate, window, kept))
    best = max(found, key=lambda preparation: preparation.fidelity)
    if best.fidelity < goal - _ROUNDING and (depth is None or fidelity is not None):
        limit = f"depth {depth}" if depth else f"χ = {_EXACT_BONDS[-1]}, the most that is prepared,"
        raise InputError(
            f"{limit} reaches a fidelity of {best.fidelity:.10g} on these {sites} sites, "
            f"not {goal:.10g}: ask for less"
        )
    return best


def _window(
    state: MPS, sites: int, start: int | None, symmetry: str | Symmetry | None
) -> tuple[list[Array], float]:
    """What is to be prepared, and the fidelity that bringing it to this size has left."""
    first, outer = state.locate(sites, start), (_WORKING_CHI, _WORKING_CHI)
    own = state.window(sites, first)
    if symmetry is None:
        return truncated(as_qubits(own), _WORKING_CHI, outer)
    images, sketches = [], list[Window]()
    for element in as_symmetry(symmetry, state.pattern).elements:
        image = as_qubits([element.on_tensor(tensor, first + k) for k, tensor in enumerate(own)])
        sketch = truncated(image, _FITTED_CHI, (_FITTED_CHI, _FITTED_CHI))[0]
        if all(uhlmann_fidelity(sketch, other) < 1 - _SAME_IMAGE for other in sketches):
            images.append(image)
            sketches.append(sketch)
    return truncated(mixture(images), _WORKING_CHI, outer)


def _candidates(
    window: Window, goal: float, depth: int, wider: bool
) -> Iterator[tuple[list[Gate], Sequence[int], int | None]]:
    """Gates, the ancillas on each side and the depth of ever costlier circuits."""
    needed = ancillas_needed(window, _ANCILLAS_SHARE * (1 - goal))

    def cut(chi: int, most_ancillas: int) -> tuple[list[Array], list[int], float]:
        left, right = (min(count, most_ancillas) for count in needed)
        tensors, kept = truncated(window, chi, (2**left, 2**right))
        return with_ancillas(tensors, left, right), [left, right], kept

    yield staircases.exact_gates(cut(1, 0)[0]), (0, 0), 0
    chain, ancillas, kept = cut(2, 1)
    if any(len(tensor) == 1 for tensor in chain[1:]):  # a bond with no entanglement needs no gate
        yield staircases.exact_gates(chain), ancillas, 1
    if wider and goal >= 1 - _ROUNDING:  # a fit is never exact
        depth = 1
    layers = [staircases.first_layer(chain)]
    for layer in range(1, depth + 1):
        before, (target, ancillas, kept) = ancillas, cut(_FITTED_CHI, layer)
        left, right = ([np.eye(4)] * int(more) for more in np.subtract(ancillas, before))
        layers = [[*left, *unitaries, *right] for unitaries in layers]
        improve = staircases.deepened if layer > 1 else staircases.fitted
        layers = improve(layers, target, min(goal / kept, 1 - _ROUNDING))
        yield staircases.layered_gates(layers), ancillas, layer
    for chi in _EXACT_BONDS if wider else ():
        chain, ancillas, _ = cut(chi, qubits_for(chi))
        yield staircases.exact_gates(chain), ancillas, None


def _measured(
    gates: list[Gate], ancillas: Sequence[int], depth: int | None, window: Window, kept: float
) -> Preparation:
    """The fidelity is found from the gates themselves, whatever the fit made of them."""
    left = ancillas[0]
    inside = range(left, left + len(window))
    useful = causal_gates([(gate.qubits, gate) for gate in gates], inside)[::-1]
    gates = [Gate(gate.qubits, frozen(gate.unitary)) for _, gate in useful]
    qubits = max(gate.qubits[-1] for gate in gates) + 1
    chain = staircases.prepared_chain(gates, qubits)
    made = chain[left : inside.stop]  # right-canonical, so its last bond stands for the ancillas
    if left:
        made[0] = np.tensordot(joined(chain[:left])[0], made[0], 1)
    # The angle between two states obeys the triangle inequality.
    angle = sum(np.arccos(np.sqrt([uhlmann_fidelity(made, window), kept])))
    return Preparation(
        qubits, inside, tuple(gates), float(np.cos(min(angle, np.pi / 2)) ** 2), depth
    )
