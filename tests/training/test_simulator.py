from dataclasses import replace

import numpy as np
import pytest

import mpsqcnn as mq
from brute_force import (
    apply,
    circuit_probabilities,
    gate,
    padded_fixed_point,
    random_tensors,
    window_vector,
)
from mpsqcnn.circuits.gates import gates_from_parameters
from mpsqcnn.operators.symmetry import as_symmetry
from mpsqcnn.simulation.windows import mixture_of
from mpsqcnn.training import labelled_windows
from mpsqcnn.training.classes import checked_fixed_points, ensemble_of
from mpsqcnn.training.losses import cross_entropy, lost_vote, sharpness_of
from mpsqcnn.training.optimisers import parameter_gradient
from mpsqcnn.training.sample_network import Ansatz
from mpsqcnn.training.screening import screened_gradients
from mpsqcnn.training.simulator import NoiseSimulator, WindowSimulator
from mpsqcnn.training.starts import fitted


def random_network(rng, layout, bits, **options):
    decoder = None if bits == 2 else rng.dirichlet(np.ones(4), 2**bits)
    return mq.QCNN(layout, rng.normal(size=(layout.rows, 15)), decoder=decoder, **options)


def setup(layout, noise, count, dtype=np.float64, symmetry="time-reversal", bits=2, **options):
    rng, group = np.random.default_rng(0), as_symmetry(symmetry)
    ensemble = ensemble_of(group, checked_fixed_points(group, options.pop("fixed_points", None)))
    network = random_network(rng, layout, bits)
    simulator = NoiseSimulator(Ansatz(layout, network.readout, **options), ensemble, noise, dtype)
    return simulator, network, simulator.draw(rng, count)


def noisy_probabilities(vector, network, noise, sample, margin):
    for layer in range(noise.layers):
        for left in range(-noise.layers, network.qubits + noise.layers - 1):
            if (left + layer + sample.offset) % 2 == 0:
                unitary = gate(sample.exponents[noise.gate(network.qubits, layer, left)], factor=1)
                vector = apply(vector, unitary, left + margin, left + margin + 1)
    return circuit_probabilities(vector, network.gates, network.readout, margin)


@pytest.mark.parametrize(
    ("layout", "noise", "bits"),
    [
        (mq.Layout(8), mq.Noise(2), 2),
        (mq.Layout(8), mq.Noise(2), 8),
        (mq.Layout(4), mq.Noise(0), 2),
        (mq.Layout(2), mq.Noise(1), 2),
        (mq.Layout(4, 5, True), mq.Noise(3, 0.5), 4),
        (mq.Layout(4, 2), mq.Noise(2, disordered=True), 2),
    ],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-4)])
def test_probabilities_equal_the_padded_state_vector(layout, noise, bits, dtype, tolerance):
    simulator, network, samples = setup(layout, noise, 230, dtype, bits=bits)
    found, margin = simulator.distributions(network.unitaries, samples), noise.layers + 1
    assert found.sum(axis=1) == pytest.approx(1, abs=tolerance)
    for k in range(3, 230, 29):
        vector = padded_fixed_point(samples.label[k], layout.qubits + 2 * margin)
        expected = noisy_probabilities(vector, network, noise, samples.take(k), margin)
        assert found[k] == pytest.approx(expected, abs=tolerance)


def test_a_fixed_point_with_a_two_site_cell():
    noise = mq.Noise(2)
    simulator, network, samples = setup(
        mq.Layout(4), noise, 24, fixed_points={"SB": "singlets", "trivial": "plus"}
    )
    found = simulator.distributions(network.unitaries, samples)
    for k in np.flatnonzero(samples.label == 0):
        vector = window_vector(
            mq.fixed_point("singlets").tensors, 8, samples.parity[k] + samples.offset[k]
        )
        assert found[k] == pytest.approx(
            noisy_probabilities(vector, network, noise, samples.take(k), 2), abs=1e-10
        )


@pytest.mark.parametrize(
    ("layout", "bits", "loss"),
    [
        (mq.Layout(8), 2, cross_entropy),
        (mq.Layout(8), 8, lost_vote),
        (mq.Layout(8, 4, True), 4, lost_vote),
        (mq.Layout(4, 1), 4, cross_entropy),
        (mq.Layout(16), 2, lost_vote),
    ],
)
def test_the_gradient_equals_finite_differences(layout, bits, loss):
    noise, device = mq.Noise(2 if layout.qubits < 16 else 1), mq.DeviceNoise(0.02, 0.03)
    simulator, network, samples = setup(layout, noise, 7, bits=bits, device=device)
    gates, scores, rng = network.unitaries, network.decoder, np.random.default_rng(1)
    found = simulator.gradients(gates, scores, samples, loss, 20)
    on_group = found.by_gates.mean(axis=0).reshape(-1, 15)
    direction, change = rng.normal(size=on_group.shape), rng.normal(size=scores.shape)

    def slope(moved, change=0):
        losses = [
            loss(simulator.distributions(moved(h), samples), scores + h * change, samples.label, 20)
            for h in (1e-6, -1e-6)
        ]
        return np.mean(losses[0].losses - losses[1].losses) / 2e-6

    turned = slope(lambda h: gates_from_parameters(h * direction) @ gates)
    shifted = slope(lambda h: gates_from_parameters(network.parameters + h * direction))
    by_parameters = parameter_gradient(network.parameters, on_group)
    assert np.sum(on_group * direction) == pytest.approx(turned, rel=1e-6)
    assert np.sum(by_parameters * direction) == pytest.approx(shifted, rel=1e-6)
    assert np.sum(found.by_scores.mean(axis=0) * change) == pytest.approx(
        slope(lambda _: gates, change), rel=1e-6
    )


def test_the_loss_is_that_of_simulated_votes():
    rng = np.random.default_rng(0)
    distributions, scores = rng.dirichlet(np.ones(16), 20), rng.normal(size=(16, 2))
    totals = rng.multinomial(100, distributions, (4000, 20)) @ scores
    losses = lost_vote(distributions, scores, np.zeros(20, int), sharpness_of(100)).losses
    assert np.exp(-losses) == pytest.approx((totals.argmax(axis=2) == 0).mean(axis=0), abs=0.04)


@pytest.mark.parametrize(
    ("qubits", "bits", "spin", "symmetry", "bonds"),
    [
        (8, 8, 0.5, "time-reversal", [3, 2]),
        (4, 2, 0.5, None, [20, 9, 14]),
        (4, 4, 1, "z2xz2", [5]),
        (16, 4, 0.5, None, [4]),
    ],
)
def test_labelled_windows_give_the_networks_own_output(
    qubits, bits, spin, symmetry, bonds, tmp_path, monkeypatch
):
    monkeypatch.setattr(labelled_windows, "_TOLERANCE", 1e-6)
    rng, device = np.random.default_rng(0), mq.DeviceNoise(0.02, 0.03)
    network = random_network(rng, mq.Layout(qubits), bits, symmetry=symmetry, spin=spin)
    dim, windows = round(2 * spin + 1), labelled_windows.LabelledWindows(tmp_path / "w", qubits)
    states = [mq.InfiniteMPS(random_tensors(rng, chis, dim)) for chis in (bonds, [1])]
    for number, state in enumerate(states):
        whole = mixture_of(state, qubits, spin, network.symmetry).on_qubits()
        windows.add(labelled_windows.pauli_window(whole), number, 1)
    simulator = WindowSimulator(Ansatz(network.layout, network.readout, device), windows)
    drawn = simulator.draw(rng, 11)
    expected = np.array([network.bitstring_probabilities(state, noise=device) for state in states])
    assert set(drawn.label) == {0, 1}
    assert simulator.distributions(network.unitaries, drawn) == pytest.approx(
        expected[drawn.label], abs=1e-5
    )


@pytest.mark.parametrize("symmetry", ["time-reversal", "z2xz2t"])
def test_noise_angles_are_uniform_on_the_symmetric_generators(symmetry):
    _, _, samples = setup(mq.Layout(4), mq.Noise(2, 0.5), 6000, symmetry=symmetry)
    used = as_symmetry(symmetry).gate_generators().any(axis=0)
    assert not samples.exponents[:, ~used].any()
    assert samples.exponents[:, used].std(axis=2) == pytest.approx(np.pi / 2 / np.sqrt(3), rel=0.03)
    assert np.bincount(samples.label).tolist() == [2000] * 3


@pytest.mark.parametrize("disordered", [False, True])
def test_noisy_states_have_the_symmetry_of_their_noise(disordered):
    batch = mq.noisy_states(
        "cluster", "time-reversal", mq.Noise(2, disordered=disordered), 40, sites=6
    )
    assert mq.expectation_value(batch, "XZY", 1) == pytest.approx(0, abs=1e-12)
    first, second = (mq.expectation_value(batch, "ZXZ", start) for start in (0, 2))
    assert abs(first).max() > 0.1
    assert np.allclose(first, second) != disordered


def test_screening_keeps_the_mean_gradient_and_beats_a_plain_sample():
    simulator, _, samples = setup(mq.Layout(4), mq.Noise(1), 960)
    network, rng = mq.QCNN.pretrained("time-reversal-4"), np.random.default_rng(0)
    arguments = network.unitaries, network.decoder, samples, cross_entropy, 300
    whole = simulator.gradients(*arguments)
    draws = [screened_gradients(simulator, *arguments, rng) for _ in range(30)]
    assert draws[0].losses == pytest.approx(whole.losses)
    misses = np.array([draw.by_gates.mean(axis=0) for draw in draws]) - whole.by_gates.mean(axis=0)
    scatter = np.linalg.norm(misses) / len(draws) ** 0.5
    assert np.linalg.norm(misses.mean(axis=0)) < 2 * scatter / len(draws) ** 0.5
    assert scatter < 0.5 * np.linalg.norm(whole.by_gates.std(axis=0)) / 96**0.5


@pytest.mark.parametrize("name", ["time-reversal-8-full", "time-reversal-8-uniform"])
def test_a_deepened_network_gives_the_same_output(name):
    network = mq.QCNN.pretrained(name)
    layout = replace(network.layout, depth=network.layout.depth + 2)
    deeper = fitted(network, layout)
    state = mq.InfiniteMPS(random_tensors(np.random.default_rng(0), [3]))
    assert deeper.layout == layout
    expected = network.probabilities(state, average_symmetry=False)
    assert deeper.probabilities(state, average_symmetry=False) == pytest.approx(expected)
