"""Decoders, many measured bits, and spin 1."""

from functools import reduce
from itertools import product

import numpy as np
import pytest

import mpsqcnn as mq
from brute_force import (
    apply,
    circuit_probabilities,
    finite_vector,
    random_tensors,
    random_unitary,
    reduced,
    window_vector,
)
from free_fermions import dense
from mpsqcnn.simulation.evaluation import METHODS
from mpsqcnn.simulation.windows import mixture_of
from mpsqcnn.states.mps import joined

TRIPLET = np.array([[1, 0, 0, 0], [0, 0.5**0.5, 0.5**0.5, 0], [0, 0, 0, 1]]).T
HADAMARD = np.array([[1, 1], [1, -1]]) / 2**0.5
RY = np.array([[0, 0, 1], [0, -1, 0], [1, 0, 0]])


def random_decoder(rng, bits, labels=3):
    return rng.dirichlet(np.ones(labels) / 2, 2**bits)


def layout_gates(rng, qubits):
    return [(slot.qubits, random_unitary(rng, 4)) for slot in mq.Layout(qubits).slots]


def embedded(vector):
    sites = vector.ndim - 2
    for site in range(1, sites + 1):
        vector = np.moveaxis(np.tensordot(TRIPLET, vector, (1, site)), 0, site)
    return vector.reshape(len(vector), *[2] * 2 * sites, -1)


@pytest.mark.parametrize("method", METHODS)
def test_read_out_flips_come_before_the_decoder(method):
    rng = np.random.default_rng(0)
    gates, tensors, decoder = layout_gates(rng, 4), random_tensors(rng, [3]), random_decoder(rng, 4)
    circuit = mq.Circuit(5, gates, [2, 0, 4, 3], "ZXZZ", decoder=decoder, labels=["a", "b", "c"])
    flips = reduce(np.kron, [np.array([[0.9, 0.1], [0.1, 0.9]])] * 4)
    expected = flips @ circuit_probabilities(
        window_vector(tensors, 5), [*gates, ((0,), HADAMARD)], circuit.readout
    )
    state, options = mq.InfiniteMPS(tensors), {"method": method, "noise": mq.DeviceNoise(0, 0.1)}
    assert circuit.bitstring_probabilities(state, **options) == pytest.approx(expected, abs=1e-10)
    assert circuit.probabilities(state, **options) == pytest.approx(expected @ decoder, abs=1e-10)


@pytest.mark.parametrize(("qubits", "method"), [(8, "dense"), (8, "exact"), (16, "exact")])
def test_eight_bits_equal_the_state_vector(qubits, method):
    rng = np.random.default_rng(1)
    gates, tensors = layout_gates(rng, qubits), random_tensors(rng, [2])
    readout = range(qubits // 8 - 1, qubits, qubits // 8)
    circuit = mq.Circuit(qubits, gates, readout, decoder=random_decoder(rng, 8))
    expected = circuit_probabilities(window_vector(tensors, qubits), gates, readout)
    for quantity, value in (
        ("bitstrings", expected),
        ("probabilities", expected @ circuit.decoder),
    ):
        output = circuit.evaluate(mq.InfiniteMPS(tensors), quantity)
        assert output.method == ("dense" if qubits == 8 else "exact")
        output = circuit.evaluate(mq.InfiniteMPS(tensors), quantity, method=method)
        assert output.value == pytest.approx(value, abs=1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_a_decoder_may_ignore_the_bits_and_a_label(method):
    circuit = mq.Circuit(2, [], [0, 1], decoder=[[0.25, 0, 0.75]] * 4)
    found = circuit.probabilities(mq.fixed_point("plus"), method=method)
    assert found == pytest.approx([0.25, 0, 0.75])
    assert circuit.labels == ("0", "1", "2")


@pytest.mark.parametrize("method", METHODS)
def test_spin_1_equals_the_embedded_state_vector(method):
    rng = np.random.default_rng(2)
    gates = [(acting, random_unitary(rng, 2 ** len(acting))) for acting in [(3, 4), (6, 3, 5)]]
    circuit = mq.Circuit(8, gates, [5, 3], symmetry="time-reversal", spin=1)
    ring, chain = random_tensors(rng, [2, 3], 3), random_tensors(rng, [1, 2, 3, 3, 2], 3)

    def expected(vector, shift=0):
        image = reduce(lambda v, k: apply(v, RY, k), range(vector.ndim - 2), vector.conj())
        return (
            sum(circuit_probabilities(embedded(v), gates, [5, 3], shift) for v in (vector, image))
            / 2
        )

    assert circuit.sites == 4
    assert circuit.probabilities(mq.InfiniteMPS(ring), method=method) == pytest.approx(
        sum(expected(window_vector(ring, 4, start)) for start in (0, 1)) / 2, abs=1e-10
    )
    assert circuit.probabilities(mq.FiniteMPS(chain), start=1, method=method) == pytest.approx(
        expected(finite_vector(chain), 2), abs=1e-10
    )


def test_the_largest_sz_is_00():
    state = mq.InfiniteMPS([np.eye(3)[0].reshape(1, 3, 1)])
    assert mq.expectation_value(state, "Sz") == pytest.approx(1)
    assert mq.Circuit(2, [], [0, 1], spin=1).probabilities(state) == pytest.approx([1, 0, 0, 0])


@pytest.mark.parametrize("spin", [0.5, 1])
def test_the_strings_sum_to_the_probability_of_a_label(spin):
    rng = np.random.default_rng(3)
    decoder, tensors = random_decoder(rng, 3), random_tensors(rng, [2], int(2 * spin + 1))
    circuit = mq.Circuit(
        4, layout_gates(rng, 4), [3, 0, 1], symmetry="time-reversal", decoder=decoder, spin=spin
    )
    state = mq.InfiniteMPS(tensors)
    window = mixture_of(state, 4, spin, None).on_qubits()[0]
    rho = reduced(joined(window).reshape(2, 2, 2, 2, 2, 2), *range(4))
    strings = mq.leading_strings(circuit, "1", 256)
    total = sum(weight * np.trace(dense(string) @ rho) for string, weight in strings.items())
    assert decoder[:, 1].mean() + total == pytest.approx(circuit.probabilities(state)[1])


def test_a_saved_circuit_keeps_its_decoder_labels_and_spin(tmp_path):
    decoder = random_decoder(np.random.default_rng(4), 2, 2)
    builder = mq.CircuitBuilder(2).gate("CZ", 0, 1)
    circuit = builder.measure("XZ", "z2xz2", decoder=decoder, labels=["up", "down"], spin=1)
    circuit.save(tmp_path / "circuit.npz")
    loaded = mq.load_circuit(tmp_path / "circuit.npz")
    assert (loaded.labels, loaded.spin, loaded.symmetry) == (("up", "down"), 1, circuit.symmetry)
    assert np.array_equal(loaded.decoder, decoder)
    assert not loaded.decoder.flags.writeable


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"decoder": np.eye(4)}, "a row for each of 2 bitstrings"),
        ({"decoder": [[1], [1]]}, "2 to 8 labels"),
        ({"decoder": [[2, -1], [0, 1]]}, "not negative"),
        ({"decoder": [[1, 0], [0.5, 0.4]]}, "that of 1 sums to 0.9"),
        ({"labels": ["a", "a"]}, "2 different labels"),
        ({"labels": "ab"}, "2 different labels"),
        ({"spin": 1}, "must be even"),
        ({"spin": 1.5}, "0.5 or 1"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(mq.InputError, match=cause):
        mq.Circuit(3, [], [0], **options)


def test_a_state_of_the_wrong_spin_is_refused():
    for spin, dim in product((0.5, 1), (2, 3, 4)):
        if dim != 2 * spin + 1:
            with pytest.raises(mq.InputError, match=f"sites have dimension {dim}"):
                mq.Circuit(2, [], [0], spin=spin).expectation(
                    mq.InfiniteMPS([np.ones((1, dim, 1))])
                )
