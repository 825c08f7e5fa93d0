import numpy as np
import pytest

import mpsqcnn as mq
from brute_force import apply, circuit_probabilities, gate, padded_fixed_point, window_vector
from mpsqcnn.circuits.gates import gates_from_parameters
from mpsqcnn.operators.symmetry import as_symmetry
from mpsqcnn.training.classes import training_classes
from mpsqcnn.training.descent import score
from mpsqcnn.training.optimisers import parameter_gradient
from mpsqcnn.training.simulator import Simulator


def setup(layout, noise, count, dtype=np.float64, symmetry="time-reversal", **classes):
    rng = np.random.default_rng(0)
    ensemble = training_classes(as_symmetry(symmetry), **classes).ensemble
    simulator = Simulator(layout, ensemble, noise, dtype)
    return (
        simulator,
        mq.QCNN(layout, rng.normal(size=(layout.rows, 15))),
        simulator.draw(rng, count),
    )


def noisy_probabilities(vector, network, noise, sample, margin):
    for layer in range(noise.layers):
        for left in range(-noise.layers, network.qubits + noise.layers - 1):
            if (left + layer + sample.offset) % 2 == 0:
                unitary = gate(sample.exponents[noise.gate(network.qubits, layer, left)], factor=1)
                vector = apply(vector, unitary, left + margin, left + margin + 1)
    return circuit_probabilities(vector, network.gates, network.readout, margin)


@pytest.mark.parametrize(
    ("layout", "noise"),
    [
        (mq.Layout(8), mq.Noise(2)),
        (mq.Layout(4), mq.Noise(0)),
        (mq.Layout(2), mq.Noise(1)),
        (mq.Layout(4, 5, True), mq.Noise(3, 0.5)),
        (mq.Layout(4, 2), mq.Noise(2, disordered=True)),
    ],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-4)])
def test_probabilities_equal_the_padded_state_vector(layout, noise, dtype, tolerance):
    simulator, network, samples = setup(layout, noise, 230, dtype)
    found, margin = simulator.probabilities(network.unitaries, samples), noise.layers + 1
    assert found.sum(axis=1) == pytest.approx(1, abs=tolerance)
    for k in range(3, 230, 29):
        vector = padded_fixed_point(samples.label[k], layout.qubits + 2 * margin)
        expected = noisy_probabilities(vector, network, noise, samples.take(k), margin)
        assert found[k] == pytest.approx(expected, abs=tolerance)


def test_a_fixed_point_with_a_two_site_cell():
    noise = mq.Noise(2)
    simulator, network, samples = setup(
        mq.Layout(4), noise, 24, fixed_points={"a": "singlets", "b": "plus"}
    )
    found = simulator.probabilities(network.unitaries, samples)
    for k in np.flatnonzero(samples.label == 0):
        vector = window_vector(
            mq.fixed_point("singlets").tensors, 8, samples.parity[k] + samples.offset[k]
        )
        assert found[k] == pytest.approx(
            noisy_probabilities(vector, network, noise, samples.take(k), 2), abs=1e-10
        )


@pytest.mark.parametrize(
    "layout", [mq.Layout(8), mq.Layout(8, 4, True), mq.Layout(4, 1), mq.Layout(16)]
)
def test_the_gradient_equals_finite_differences(layout):
    simulator, network, samples = setup(layout, mq.Noise(2 if layout.qubits < 16 else 1), 7)
    on_group = simulator.gradients(network.unitaries, samples, 50)[1].mean(axis=0).reshape(-1, 15)
    direction = np.random.default_rng(1).normal(size=on_group.shape)

    def slope(moved):
        losses = [
            score(simulator.probabilities(moved(h), samples), samples.label, 50).loss
            for h in (1e-6, -1e-6)
        ]
        return (losses[0] - losses[1]) / 2e-6

    turned = slope(lambda h: gates_from_parameters(h * direction) @ network.unitaries)
    shifted = slope(lambda h: gates_from_parameters(network.parameters + h * direction))
    assert np.sum(on_group * direction) == pytest.approx(turned, rel=1e-6)
    assert np.sum(parameter_gradient(network.parameters, on_group) * direction) == pytest.approx(
        shifted, rel=1e-6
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
