"""Circuits as OpenQASM. Qiskit does the decomposition, and is needed only here."""

from mpsqcnn._support.errors import InputError, instance, whole_number
from mpsqcnn.circuits.circuit import Circuit


def to_qasm(circuit: Circuit, version: int = 2) -> str:
    """OpenQASM in CNOTs and one-qubit gates, with at most three CNOTs for each two-qubit gate.

    q[k] is the circuit's qubit k, and c[j] receives `readout[j]`. The average over the symmetry's
    images and the window's offsets is not part of the circuit.
    """
    whole_number("the version of OpenQASM", version, 2, 3)
    instance(Circuit, circuit, ": load_circuit takes a name or a file")
    try:
        from qiskit import QuantumCircuit, qasm2, qasm3, transpile

        from mpsqcnn.experiment.decomposition import BASIS, decomposed
    except ImportError:
        raise InputError("OpenQASM needs Qiskit: install mpsqcnn with its extra [export]") from None

    program, known = QuantumCircuit(circuit.qubits, len(circuit.readout)), {}
    for qubits, unitary in circuit.gates:
        if (key := unitary.tobytes()) not in known:
            known[key] = decomposed(unitary)
        # Qiskit's first qubit is the least significant.
        program.compose(known[key], qubits[::-1], inplace=True)
    for qubit, letter in zip(circuit.readout, circuit.basis, strict=True):
        if letter == "Y":
            program.sdg(qubit)
        if letter != "Z":
            program.h(qubit)
    program = transpile(program, basis_gates=BASIS, optimization_level=1, seed_transpiler=0)
    program.measure(circuit.readout, range(len(circuit.readout)))
    return (qasm2 if version == 2 else qasm3).dumps(program).rstrip() + "\n"
