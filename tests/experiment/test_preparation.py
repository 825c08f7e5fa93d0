import numpy as np
import pytest
from qiskit import qasm2
from qiskit.quantum_info import Statevector

import mpsqcnn as mq
from brute_force import finite_vector, random_tensors, window_vector
from free_fermions import dense
from mpsqcnn.experiment import preparation as module


def purified(vector):
    """(window, everything else), from (left, site, …, site, right)."""
    return np.hstack(vector.reshape(len(vector), -1, vector.shape[-1]))


def prepared(preparation):
    """What Qiskit makes of the exported text."""
    vector = Statevector(qasm2.loads(mq.to_qasm(preparation))).reverse_qargs().data
    return purified(vector.reshape(2**preparation.window.start, 2 ** len(preparation.window), -1))


def fidelity(first, second):
    return np.linalg.svdvals(first.conj().T @ second).sum() ** 2


def density(amplitudes):
    return amplitudes @ amplitudes.conj().T


def gapped_tensors():
    """Of χ = 6, with Schmidt values that fall as a ground state's do."""
    damping = 0.6 ** np.arange(6)
    tensors = random_tensors(np.random.default_rng(2), [6, 6])
    return [damping[:, None, None] * tensor * damping for tensor in tensors]


@pytest.mark.parametrize(
    ("bonds", "start"), [([1], 0), ([2], 0), ([2, 1], 1), ([2, 2, 2], 2), ([3, 4], 1)]
)
def test_a_small_bond_is_prepared_exactly_in_any_cell(bonds, start):
    tensors = random_tensors(np.random.default_rng(0), bonds)
    found = mq.preparation_circuit(mq.InfiniteMPS(tensors), 5, start)
    exact = density(purified(window_vector(tensors, 5, start)))
    assert density(prepared(found)) == pytest.approx(exact, abs=1e-9)
    assert found.fidelity == pytest.approx(1, abs=1e-10)
    assert max(bonds) > 2 or found.cnots <= 2 * (found.qubits - 1) * (max(bonds) - 1)


def test_a_whole_open_chain_needs_no_ancilla():
    tensors = random_tensors(np.random.default_rng(1), [1, 2, 4, 8, 4, 2])
    found = mq.preparation_circuit(mq.FiniteMPS(tensors), 6, fidelity=1)
    assert found.qubits == 6
    assert fidelity(prepared(found), purified(finite_vector(tensors))) == pytest.approx(1)


def test_depth_buys_fidelity_and_the_reported_one_is_true():
    tensors = gapped_tensors()
    state, exact = mq.InfiniteMPS(tensors), purified(window_vector(tensors, 4))
    options = {"depth": 1}, {"depth": 2}, {"fidelity": 0.9999}
    found = [mq.preparation_circuit(state, 4, **asked) for asked in options]
    for each in found:
        assert each.fidelity == pytest.approx(fidelity(prepared(each), exact), abs=1e-8)
    assert [each.depth for each in found[:2]] == [1, 2]
    assert found[0].fidelity < found[1].fidelity < 0.9999 <= found[2].fidelity
    with pytest.raises(mq.InputError, match=r"depth 1 reaches a fidelity of 0\.\d+"):
        mq.preparation_circuit(state, 4, depth=1, fidelity=0.9999)


def test_what_is_cut_off_beforehand_counts_against_the_fidelity(monkeypatch):
    monkeypatch.setattr(module, "_WORKING_CHI", 3)
    tensors = gapped_tensors()
    found = mq.preparation_circuit(mq.InfiniteMPS(tensors), 4, depth=1)
    assert 0.5 < found.fidelity < fidelity(prepared(found), purified(window_vector(tensors, 4)))


def test_a_symmetry_gives_the_mixture_of_the_images():
    tensors = random_tensors(np.random.default_rng(3), [2])
    found = mq.preparation_circuit(mq.InfiniteMPS(tensors), 4, symmetry="time-reversal")
    own = purified(window_vector(tensors, 4))
    exact = (density(own) + density(dense("XXXX") @ own.conj())) / 2
    assert density(prepared(found)) == pytest.approx(exact, abs=1e-9)
    assert mq.preparation_circuit(mq.fixed_point("cluster"), 4, symmetry="z2xz2t").qubits == 6


def test_a_spin_1_is_the_triplet_of_two_qubits():
    state, half = mq.fixed_point("aklt"), 0.5**0.5
    triplet = np.array([[1, 0, 0], [0, half, 0], [0, half, 0], [0, 0, 1]])
    embedding = np.kron(triplet, triplet)
    assert density(prepared(mq.preparation_circuit(state, 2))) == pytest.approx(
        embedding @ state.density_matrix(2) @ embedding.T, abs=1e-9
    )


def test_the_whole_program_gives_the_networks_probabilities():
    network = mq.QCNN.pretrained("time-reversal-4")
    state = mq.InfiniteMPS(random_tensors(np.random.default_rng(4), [2]))
    preparation = mq.preparation_circuit(state, 4, symmetry=network.symmetry)
    program = qasm2.loads(mq.to_qasm(network, preparation=preparation))
    readout = [program.find_bit(step.qubits[0]).index for step in program if step.clbits]
    final = Statevector(program.remove_final_measurements(inplace=False))
    assert final.probabilities(readout[::-1]) == pytest.approx(network.probabilities(state))
    with pytest.raises(mq.InputError, match="4 qubits are prepared, but the circuit takes 8"):
        mq.to_qasm(mq.QCNN.pretrained("time-reversal-8"), preparation=preparation)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sites": 10**6}, "from 2 to 200"),
        ({"fidelity": 99}, "from 0 to 1"),
        ({"depth": 0}, "depth must be"),
        ({"state": mq.InfiniteMPS([np.ones((1, 4, 1))])}, "qubits or spins 1, not spin-3/2"),
        ({"state": "cluster"}, "expected an InfiniteMPS"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(mq.InputError, match=cause):
        mq.preparation_circuit(**{"state": mq.fixed_point("cluster"), "sites": 4, **options})
