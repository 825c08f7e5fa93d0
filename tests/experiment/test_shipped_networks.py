"""The networks that are made for experiments, on chains that they never saw."""

import pytest
from qiskit import qasm2
from qiskit_aer import AerSimulator, noise

import free_fermions as fermions
import mpsqcnn as mq


@pytest.mark.parametrize(("lam", "label"), [(0.3, "SPT"), (0.7, "trivial")])
def test_500_shots_of_a_noisy_device_give_a_confident_label(lam, label):
    network = mq.QCNN.pretrained("time-reversal-device")
    state = mq.ground_state(mq.model("h2", lam=lam), svd_min=1e-3).state
    preparation = mq.preparation_circuit(state, 8, fidelity=0.99)
    errors = noise.NoiseModel(basis_gates=["u3", "cx"])
    errors.add_all_qubit_quantum_error(noise.depolarizing_error(0.01, 2), "cx")
    errors.add_all_qubit_readout_error([[0.98, 0.02], [0.02, 0.98]])
    device = AerSimulator(method="statevector", noise_model=errors, max_parallel_threads=1)
    program = qasm2.loads(mq.to_qasm(network, preparation=preparation))
    result = device.run(program, shots=500, seed_simulator=0).result()
    assert mq.classify(network, result).label == label


def test_500_snapshots_of_50_qubits_give_a_confident_label():
    network = mq.QCNN.pretrained("time-reversal-shadows")
    for point in [(2, 0.5, 1), (1, 0.5, 2), (1, 3, 0.7), (0.2, 1, 1.5)]:
        state = mq.ground_state(mq.Hamiltonian(fermions.cluster_ising_terms(*point))).state
        found = mq.classify(network, mq.sample(state, 50, 500))
        assert found.label == fermions.cluster_ising_phase(*point)
