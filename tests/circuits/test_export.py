import numpy as np
import pennylane as qml
import pytest
from qiskit import qasm2
from qiskit.quantum_info import Operator, Statevector
from scipy.linalg import expm

import mpsqcnn as mq
from brute_force import finite_vector, product_value, random_tensors, random_unitary, window_vector
from free_fermions import dense


def own_circuit():
    rng = np.random.default_rng(0)
    gates = [
        ((3, 0), random_unitary(rng, 4)),
        ((1, 4, 2), random_unitary(rng, 8)),
        ((2, 3), random_unitary(rng, 4)),
    ]
    return mq.Circuit(5, gates, [4, 0, 2], "YXZ")


@pytest.mark.parametrize("name", ["time-reversal-8-full", "z2xz2t-8-uniform", "cluster-1", None])
def test_qiskit_and_pennylane_get_our_probabilities_on_an_asymmetric_state(name):
    circuit = mq.load_circuit(name) if name else own_circuit()
    tensors = random_tensors(np.random.default_rng(1), [1] + [2] * (circuit.qubits - 1))
    ours = circuit.bitstring_probabilities(mq.FiniteMPS(tensors), average_symmetry=False)
    text, vector = mq.to_qasm(circuit), finite_vector(tensors)

    program = qasm2.loads(text)
    measured = {
        program.find_bit(g.clbits[0]).index: program.find_bit(g.qubits[0]).index
        for g in program
        if g.clbits
    }
    readout = [measured[bit] for bit in sorted(measured)]
    final = Statevector(vector.T.ravel()).evolve(program.remove_final_measurements(inplace=False))
    assert final.probabilities(readout[::-1]) == pytest.approx(ours, abs=1e-9)

    @qml.qnode(qml.device("default.qubit", wires=circuit.qubits))
    def in_pennylane():
        qml.StatePrep(vector.ravel(), range(circuit.qubits))
        qml.from_qasm(text, measurements=[])()
        return qml.probs(readout)

    assert in_pennylane() == pytest.approx(ours, abs=1e-9)


def test_each_gate_takes_at_most_three_cnots():
    network = mq.QCNN.pretrained("time-reversal-8")
    counts = qasm2.loads(mq.to_qasm(network)).count_ops()
    assert set(counts) == {"u3", "cx", "measure"}
    assert counts["cx"] <= 3 * len(network.gates)
    assert mq.to_qasm(network, 3).startswith("OPENQASM 3")


def test_the_listed_strings_add_up_to_the_probability():
    network, tensors = (
        mq.QCNN.pretrained("time-reversal-4"),
        random_tensors(np.random.default_rng(0), [3]),
    )
    strings = mq.leading_strings(network, "spt", 256)
    total = sum(
        w * product_value(window_vector(tensors, 4), map(dense, s)) for s, w in strings.items()
    )
    assert 1 / 4 + total == pytest.approx(
        network.probabilities(mq.InfiniteMPS(tensors))[2], abs=1e-10
    )
    assert all(string.count("Z") % 2 == 0 for string in strings)
    assert list(map(abs, strings.values())) == sorted(map(abs, strings.values()), reverse=True)


def test_a_drawing_has_a_bar_for_each_gate():
    assert len(mq.draw_circuit(mq.QCNN.pretrained("time-reversal-8")).patches) == 17


@pytest.mark.parametrize("angle", [3e-5, 1e-7])
@pytest.mark.parametrize("string", ["X", "XX", "ZY", "XZY"])
@pytest.mark.parametrize("controlled", [False, True])
def test_no_small_rotation_is_dropped(angle, string, controlled):
    unitary = expm(1j * angle * dense(string))
    unitary[-1] *= -1 if controlled else 1
    program = qasm2.loads(mq.to_qasm(mq.Circuit(len(string), [(range(len(string)), unitary)], [0])))
    found = Operator(program.remove_final_measurements(inplace=False)).reverse_qargs().data
    assert found * np.exp(1j * np.angle(np.vdot(found, unitary))) == pytest.approx(
        unitary, abs=1e-9
    )
    assert len(string) > 2 or program.count_ops().get("cx", 0) <= 3


@pytest.mark.parametrize(("angle", "cnots"), [(0.02, 2), (0.3, 3)])
def test_a_noisy_cnot_is_dropped_only_where_it_does_little(angle, cnots):
    unitary = expm(1j * (0.7 * dense("XX") + 0.5 * dense("YY") + angle * dense("ZZ")))
    unitary = unitary @ np.kron(random_unitary(np.random.default_rng(0), 2), np.eye(2))
    program = qasm2.loads(mq.to_qasm(mq.Circuit(2, [((0, 1), unitary)], [0]), cnot_error=0.01))
    found = Operator(program.remove_final_measurements(inplace=False)).reverse_qargs().data
    assert program.count_ops()["cx"] == cnots
    assert abs(np.vdot(found, unitary)) / 4 == pytest.approx(np.cos(angle * (3 - cnots)))
