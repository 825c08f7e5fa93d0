import numpy as np
import pytest

import mpsqcnn as mq
from brute_force import (
    apply,
    circuit_probabilities,
    gate,
    padded_fixed_point,
    paper_gates,
    random_tensors,
    window_vector,
)
from free_fermions import dense

ROWS = {2: 1, 4: 6, 8: 17, 16: 40, 32: 87}


def random_network(rng, qubits, **options):
    return mq.QCNN.from_parameters(rng.normal(size=(ROWS[qubits], 15)), **options)


def test_the_layout_is_the_papers():
    network = random_network(np.random.default_rng(0), 8)
    pairs = "01 23 45 67 12 34 56 01 23 45 67 13 57 35 13 57 37"
    assert " ".join(f"{a}{b}" for (a, b), _ in network.gates) == pairs
    assert network.readout == (3, 7)
    assert network.gates[5].unitary == pytest.approx(gate(network.parameters[5]))
    assert [mq.Layout(qubits).rows for qubits in ROWS] == list(ROWS.values())
    assert mq.Layout(8, depth=5, uniform=True).rows == 11


@pytest.mark.parametrize("label", range(3))
def test_the_infinite_chain_equals_the_padded_state_vector(label):
    """The supplement's Fig. S1: 8 qubits in the middle of 14, under two layers of noise."""
    rng = np.random.default_rng(label)
    network, noise = random_network(rng, 8), [gate(rng.normal(size=15)) for _ in range(2)]
    vector, (tensor,) = (
        padded_fixed_point(label, 14),
        mq.fixed_point(["ghz", "plus", "cluster"][label]).tensors,
    )
    cell = [tensor, tensor]
    for layer, unitary in enumerate(noise):
        for site in range(layer, 13, 2):
            vector = apply(vector, unitary, site, site + 1)
        pair = apply(np.tensordot(*cell, 1), unitary, 0, 1)
        q, r = np.linalg.qr(pair.reshape(2 * len(pair), -1))
        cell = [r.reshape(len(r), 2, -1), q.reshape(len(pair), 2, -1)]
    expected = circuit_probabilities(vector, *paper_gates(8, network.parameters), shift=3)
    found = network.probabilities(mq.InfiniteMPS(cell), start=3, average_offsets=False)
    assert found == pytest.approx(expected, abs=1e-10)


def test_the_output_is_averaged_over_images_and_offsets():
    rng = np.random.default_rng(1)
    network, tensors = (
        random_network(rng, 4, symmetry="time-reversal"),
        random_tensors(rng, [2, 3, 4]),
    )
    reversed_tensors = [dense("X") @ tensor.conj() for tensor in tensors]
    each = np.array(
        [
            [
                circuit_probabilities(window_vector(t, 4, start), network.gates, network.readout)
                for start in range(3)
            ]
            for t in (tensors, reversed_tensors)
        ]
    )
    state = mq.InfiniteMPS(tensors)
    assert network.probabilities(state) == pytest.approx(each.mean(axis=(0, 1)), abs=1e-12)
    assert network.probabilities(state, average_symmetry=False) == pytest.approx(
        each[0].mean(axis=0), abs=1e-12
    )
    assert network.probabilities(state, average_offsets=False) == pytest.approx(
        each[:, 0].mean(axis=0), abs=1e-12
    )


@pytest.mark.parametrize("name", ["time-reversal-8", "z2xz2t-8", "time-reversal-16"])
def test_both_broken_branches_give_the_same_output(name):
    network, branch = (
        mq.QCNN.pretrained(name),
        mq.ground_state(mq.model("cluster-ising", g_zxz=0.5, g_zz=2.5, g_x=1)).state,
    )
    other = mq.InfiniteMPS([dense("X") @ tensor.conj() for tensor in branch.tensors])
    assert mq.expectation_value(branch, "Z") * mq.expectation_value(other, "Z") < -0.5
    assert network.probabilities(branch) == pytest.approx(network.probabilities(other), abs=1e-12)
    assert network.predict(branch) == "SB"


@pytest.mark.parametrize(
    "layout", [mq.Layout(2), mq.Layout(4), mq.Layout(8), mq.Layout(4, 2), mq.Layout(4, 5, True)]
)
def test_growing_leaves_the_output_unchanged(layout):
    rng = np.random.default_rng(2)
    network = mq.QCNN(layout, rng.normal(size=(layout.rows, 15)))
    state = mq.InfiniteMPS(random_tensors(rng, [3, 2]))
    grown = network.grow().grow()
    assert grown.qubits == 4 * network.qubits
    assert grown.probabilities(state) == pytest.approx(network.probabilities(state), abs=1e-12)


@pytest.mark.parametrize(("qubits", "bits", "spin"), [(4, 4, 0.5), (8, 4, 0.5), (4, 4, 1)])
def test_a_decoded_network_grows_and_comes_back_whole(qubits, bits, spin, tmp_path, caplog):
    rng = np.random.default_rng(3)
    network = mq.QCNN(
        mq.Layout(qubits),
        rng.normal(size=(ROWS[qubits], 15)),
        labels=["a", "b", "c"],
        decoder=rng.dirichlet(np.ones(3), 2**bits),
        spin=spin,
    )
    state = mq.InfiniteMPS(random_tensors(rng, [3, 2], round(2 * spin + 1)))
    network.grow().grow().save(tmp_path / "net.npz")
    loaded = mq.QCNN.load(tmp_path / "net.npz")
    assert (loaded.qubits, loaded.labels) == (4 * qubits, ("a", "b", "c"))
    assert loaded.probabilities(state) == pytest.approx(network.probabilities(state), abs=1e-12)
    network.save(tmp_path / "theta.npy")
    assert "only an .npz file keeps the decoder" in caplog.text


@pytest.mark.parametrize(
    "terms",
    [{"XX": 1, "YY": 1, "ZZ": 0.3}, {"ZZ": -1, "ZIZ": 0.9, "X": -0.1}],
    ids=["gapless", "period 4"],
)
def test_a_network_abstains_where_it_cannot_know(terms):
    state = mq.ground_state(mq.Hamiltonian(terms)).state
    network = mq.QCNN.pretrained("time-reversal-sharp")
    assert network.predict(state) == network.vote(state, 1000).label == "unresolved"
    assert network.probabilities(state).sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "hamiltonian", "label"),
    [
        ("time-reversal-sharp", mq.Hamiltonian({"ZZ": -1, "X": -1.15}), "trivial"),
        ("time-reversal-sharp", mq.Hamiltonian({"ZZ": -0.45, "XX": -0.55}), "trivial"),
        ("time-reversal-sharp", mq.Hamiltonian({"ZZ": -0.55, "XX": -0.45}), "SB"),
        ("time-reversal-sharp", mq.Hamiltonian({"S0.S1": [1, 0], "S0.S2": 0.5}), "trivial"),
        ("z2xz2t-sharp", mq.Hamiltonian({"ZXZ": 0.53, "X": -0.47}), "SPT"),
        ("z2xz2-sharp", mq.model("cluster-xx", h2=0.38), "SPT"),
        ("z2xz2-sharp", mq.model("cluster-xx", h2=0.47), "trivial"),
        ("spin-1-sharp", mq.model("haldane", d=-0.6), "SB"),
        ("spin-1-sharp", mq.model("haldane", d=0.2), "SPT"),
        ("spin-1-sharp", mq.model("haldane", d=1.8), "trivial"),
    ],
)
def test_the_sharp_networks(name, hamiltonian, label):
    state = mq.ground_state(hamiltonian, svd_min=1e-3).state
    assert mq.QCNN.pretrained(name).predict(state) == label


@pytest.mark.parametrize("terms", [{"S0.S1": [1, 0], "S0.S2": 1}, {"ZIXIZ": 1}], ids=str)
def test_the_sharp_network_on_two_legs(terms):
    state = mq.ground_state(mq.Hamiltonian(terms), svd_min=1e-3).state
    assert mq.phase(state, "time-reversal") == "trivial"
    assert mq.QCNN.pretrained("time-reversal-sharp").predict(state) == "trivial"


def test_networks_come_back_whole(tmp_path):
    network = mq.QCNN.pretrained("Time-Reversal-8-Uniform")
    network.save(tmp_path / "net.npz")
    loaded = mq.load_circuit(tmp_path / "net.npz")
    assert np.array_equal(loaded.parameters, network.parameters)
    assert (loaded.layout, loaded.symmetry, loaded.provenance.seed) == (
        network.layout,
        network.symmetry,
        0,
    )
    assert loaded.provenance.command.startswith("mpsqcnn train --symmetry time-reversal --qubits 8")
    assert np.array_equal(loaded.provenance.curve, network.provenance.curve)


def test_bare_parameter_arrays(tmp_path):
    network = mq.QCNN.pretrained("time-reversal-8")
    network.save(tmp_path / "theta.npy")
    assert np.load(tmp_path / "theta.npy").shape == (17, 15)
    loaded = mq.QCNN.load(tmp_path / "theta.npy")
    assert np.array_equal(loaded.parameters, network.parameters)
    assert loaded.symmetry is None


def test_bad_input_is_refused():
    with pytest.raises(mq.InputError, match=r"\(17, 15\) for 8 qubits.*got \(16, 15\)"):
        mq.QCNN.from_parameters(np.zeros((16, 15)))
    with pytest.raises(mq.InputError, match="not finite"):
        mq.QCNN.from_parameters(np.full((6, 15), np.nan))
    with pytest.raises(mq.InputError, match="unknown network"):
        mq.QCNN.pretrained("time-reversal-9")
    with pytest.raises(mq.InputError, match="dimension 3"):
        mq.QCNN.pretrained("time-reversal-4").probabilities(mq.fixed_point("aklt"))
    with pytest.raises(mq.InputError, match=r"take the \.state"):
        mq.QCNN.pretrained("time-reversal-4").probabilities(
            mq.ground_state(mq.Hamiltonian({"X": 1}))
        )
