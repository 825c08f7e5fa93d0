"""Circuits as OpenQASM."""

from typing import TYPE_CHECKING

from mpsqcnn._support.errors import InputError, instance, whole_number
from mpsqcnn.circuits.circuit import Circuit
from mpsqcnn.experiment.preparation import Preparation

if TYPE_CHECKING:
    from qiskit import QuantumCircuit


def to_qasm(
    circuit: Circuit | Preparation, version: int = 2, preparation: Preparation | None = None
) -> str:
    """OpenQASM in CNOTs and one-qubit gates, with at most three CNOTs for each two-qubit gate.

    - `circuit`: a network or any other circuit, or a preparation alone, which measures nothing.
    - `version`: of OpenQASM, 2 or 3.
    - `preparation`: from `preparation_circuit`. It comes first, and the circuit acts on its window.

    Returns the program's text. q[k] is the circuit's qubit k, or the preparation's if there is one,
    and c[j] receives `readout[j]`. The average over the symmetry's images and the window's offsets
    is not part of the circuit. Qiskit does the decomposition.
    """
    whole_number("the version of OpenQASM", version, 2, 3)
    if not isinstance(circuit, Preparation):
        instance(Circuit, circuit, ": load_circuit takes a name or a file")
    if preparation is not None:
        prepared = len(instance(Preparation, preparation, ": see preparation_circuit").window)
        if prepared != instance(Circuit, circuit).qubits:
            raise InputError(
                f"{prepared} qubits are prepared, but the circuit takes {circuit.qubits}"
            )
    if isinstance(circuit, Preparation):
        program = circuit.to_qiskit()
    else:
        program = _measuring(circuit, preparation)
    from qiskit import qasm2, qasm3

    text = (qasm2 if version == 2 else qasm3).dumps(program).rstrip() + "\n"
    if made := circuit if isinstance(circuit, Preparation) else preparation:
        text += f"// Prepares q[{made.window[0]}] to q[{made.window[-1]}]: {made}\n"
    return text


def _measuring(circuit: Circuit, preparation: Preparation | None) -> QuantumCircuit:
    from mpsqcnn.experiment.decomposition import compiled, measured

    program = preparation.to_qiskit() if preparation else compiled([], circuit.qubits)
    window = preparation.window if preparation else range(circuit.qubits)
    program.compose(compiled(circuit.gates, circuit.qubits), window, inplace=True)
    return measured(program, [window[qubit] for qubit in circuit.readout], circuit.basis)
