"""The route on which quimb's MPS applies the gates, and sampling from it.

test_circuit.py and test_decoding.py hold it to the state vector where nothing is truncated.
"""

from functools import reduce

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.stats import chisquare

import mpsqcnn as mq
from brute_force import (
    circuit_probabilities,
    finite_vector,
    random_complex,
    random_tensors,
    random_unitary,
    window_vector,
)
from mpsqcnn.simulation import evolution, routes

HADAMARD = np.array([[1, 1], [1, -1]]) / 2**0.5
Y_TO_Z = np.array([[1, -1j], [1, 1j]]) / 2**0.5


def weak_gates(rng, places, size):
    generators = [random_complex(rng, *[2 ** len(acting)] * 2) for acting in places]
    return [(q, expm(size * (g - g.conj().T))) for q, g in zip(places, generators, strict=True)]


@pytest.fixture(scope="module")
def entangling():
    """A circuit, a state that it entangles enough to truncate, and the exact probabilities."""
    rng = np.random.default_rng(0)
    places = [slot.qubits for slot in mq.Layout(16).slots if max(slot.qubits) < 12]
    gates, tensors = weak_gates(rng, [*places, (9, 2, 5)], 0.1), random_tensors(rng, [3])
    exact = circuit_probabilities(window_vector(tensors, 12), gates, [9, 2, 7])
    return mq.Circuit(12, gates, [9, 2, 7]), mq.InfiniteMPS(tensors), exact


def test_the_bond_grows_until_the_error_is_within_the_tolerance(entangling):
    circuit, state, exact = entangling
    loose, tight = (circuit.evaluate(state, method="mps", tolerance=t) for t in (0.1, 1e-3))
    assert 0 < abs(loose.value - exact).max() <= loose.error <= 0.1
    assert abs(tight.value - exact).max() <= tight.error <= 1e-3
    assert loose.bond < tight.bond


def test_a_tiny_rotation_survives():
    turn = expm(-5e-8j * np.fliplr(np.eye(4)))
    circuit = mq.Circuit(6, [((5, 0), turn)], [0, 5], "XY")
    output = circuit.evaluate(mq.fixed_point("up"), "expectation", method="mps")
    assert (output.value, output.error) == (pytest.approx(-1e-7, abs=1e-13), 0)


def test_what_an_mps_cannot_do_is_refused(entangling):
    circuit, state, _ = entangling
    with pytest.raises(mq.InputError, match=r"at least a bond of \d+, [\d.]+ GB"):
        circuit.evaluate(state, method="mps", memory=1e-3)
    with pytest.raises(mq.InputError, match="depolarising noise would mix"):
        circuit.evaluate(state, method="mps", noise=mq.DeviceNoise(0.1))
    with pytest.raises(mq.InputError, match="depolarising noise would mix"):
        circuit.sample(state, 1, noise=mq.DeviceNoise(0.1))


def test_auto_takes_the_mps_only_where_it_is_cheaper_and_allowed(monkeypatch):
    """Nearly all the Schmidt weight is on two of the 48 states, which only truncation can use."""
    monkeypatch.setattr(routes, "_CHEAP_BOND", 4)  # to skip a slow and futile evolution
    rng = np.random.default_rng(1)
    tensor = 0.1 * random_complex(rng, 48, 2, 48)
    tensor[:2, :, :2] *= 10
    tensor[:2, :, 2:] *= 0.01
    state = mq.InfiniteMPS([tensor])
    places = [slot.qubits for slot in mq.Layout(16).slots]
    circuit = mq.Circuit(16, weak_gates(rng, places, 0.03), [7, 15])
    loose, exact = circuit.evaluate(state, tolerance=0.05), circuit.evaluate(state)
    assert (loose.method, exact.method) == ("mps", "exact")
    assert abs(loose.value - exact.value).max() <= loose.error
    assert circuit.evaluate(state, tolerance=0.05, noise=mq.DeviceNoise(0.1)).method != "mps"


def test_quimb_evolves_observables_as_plain_arrays_do(monkeypatch):
    monkeypatch.setattr(evolution, "PLAIN_BOND", 1)
    rng = np.random.default_rng(2)
    gates = weak_gates(rng, [(0, 1), (2, 4), (5, 1, 3), (3, 2), (4, 0)], 1)
    tensors = random_tensors(rng, [2])
    found = mq.Circuit(6, gates, [3, 0]).probabilities(mq.InfiniteMPS(tensors), method="evolution")
    assert found == pytest.approx(circuit_probabilities(window_vector(tensors, 6), gates, [3, 0]))


@pytest.mark.parametrize("finite", [False, True])
def test_samples_follow_the_averaged_distribution_of_all_qubits(finite):
    rng = np.random.default_rng(3)
    gates = [(acting, random_unitary(rng, 2 ** len(acting))) for acting in [(3, 0, 1), (2,)]]
    circuit = mq.Circuit(4, gates, [3, 0], "YX", "time-reversal")
    tensors = random_tensors(rng, [1, 2, 3, 3, 2] if finite else [2, 3])
    state = (mq.FiniteMPS if finite else mq.InfiniteMPS)(tensors)
    vectors = [finite_vector(tensors)] if finite else [window_vector(tensors, 4, k) for k in (0, 1)]
    vectors += [np.flip(vector, range(1, vector.ndim - 1)).conj() for vector in vectors]
    measured = [*gates, ((3,), Y_TO_Z), ((0,), HADAMARD)]
    expected = np.mean([circuit_probabilities(v, measured, range(4), finite) for v in vectors], 0)
    flips = reduce(np.kron, [np.array([[0.95, 0.05], [0.05, 0.95]])] * 4)
    options = {"start": 1, "noise": mq.DeviceNoise(readout=0.05)}
    bits = circuit.sample(state, 40_000, **options)
    counts = np.bincount(bits @ [8, 4, 2, 1], minlength=16)
    assert chisquare(counts, 40_000 * flips @ expected).pvalue > 0.001
    assert np.array_equal(*(circuit.sample(state, 5, 7, **options) for _ in range(2)))


def test_spins_1_are_sampled_as_triplets():
    state = mq.InfiniteMPS([np.eye(3)[1].reshape(1, 3, 1)])
    bits = mq.Circuit(4, [], [0], spin=1).sample(state, 50)
    assert (bits[:, ::2] != bits[:, 1::2]).all()
    assert len(np.unique(bits, axis=0)) == 4
