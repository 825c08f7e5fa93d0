import numpy as np
import pytest

import mpsqcnn as mq
from brute_force import (
    finite_vector,
    product_value,
    random_complex,
    random_tensors,
    regauged,
    window_vector,
)
from free_fermions import dense


def random_operators(rng, count, dim, hermitian):
    operators = random_complex(rng, count, dim, dim) / 2
    return operators + operators.conj().swapaxes(1, 2) if hermitian else operators


@pytest.mark.parametrize("hermitian", [True, False])
@pytest.mark.parametrize(("bonds", "dim"), [([3], 2), ([2, 4], 2), ([3, 2, 4], 3)])
def test_a_profile_equals_the_state_vector_in_any_gauge(bonds, dim, hermitian):
    rng = np.random.default_rng(len(bonds))
    tensors = random_tensors(rng, bonds, dim)
    left, bulk, right = (random_operators(rng, n, dim, hermitian) for n in (2, 3, 1))
    lengths = [7, 3, 4, 8]
    expected = [
        product_value(
            window_vector(tensors, n, 1), [*left, *np.resize(bulk, (n - 3, dim, dim)), *right]
        )
        for n in lengths
    ]
    for given in (tensors, regauged(rng, tensors)):
        state = mq.InfiniteMPS(given)
        singly = [mq.string_order(state, left, bulk, right, n, start=1) for n in lengths]
        assert singly == pytest.approx(expected, abs=1e-10)
        assert mq.string_order(state, left, bulk, right, lengths, 1) == pytest.approx(
            expected, abs=1e-10
        )
        assert isinstance(singly[0], float if hermitian else complex)


def test_a_string_sits_in_the_middle_of_a_finite_chain():
    tensors = random_tensors(np.random.default_rng(0), [1, 2, 4, 3, 5, 4, 3, 3, 4, 2])
    state, vector = mq.FiniteMPS(tensors), finite_vector(tensors)
    expected = product_value(vector, map(dense, "ZYXXYZ"), start=2)
    assert mq.string_order(state, "ZY", "X", "YZ", 6) == pytest.approx(expected, abs=1e-12)
    to_the_end = [product_value(vector, map(dense, "Z" + "X" * n), start=5) for n in range(5)]
    assert mq.string_order(state, "Z", "X", "", range(1, 6), 5) == pytest.approx(
        to_the_end, abs=1e-12
    )
    with pytest.raises(mq.InputError, match="11 sites do not fit"):
        mq.string_order(state, "Z", "X", "Z", 11)


def test_correlation_functions():
    tensors = random_tensors(np.random.default_rng(1), [3, 4])
    state, vector = mq.InfiniteMPS(tensors), window_vector(tensors, 6)
    z, y = (
        product_value(vector, [dense("Z")]),
        [product_value(vector, [dense("Y")], k) for k in range(6)],
    )
    plain = np.array([product_value(vector, map(dense, "Z" + "I" * k + "Y")) for k in range(5)])
    assert mq.expectation_value(state, "Y", 3) == pytest.approx(y[3], abs=1e-12)
    assert mq.correlation_function(state, "Z", "Y", range(1, 6)) == pytest.approx(plain, abs=1e-12)
    connected = mq.correlation_function(state, "Z", "Y", range(1, 6), connected=True)
    assert connected == pytest.approx(plain - z * np.array(y[1:]), abs=1e-12)
    assert mq.correlation_function(state, "Z", "Y") == pytest.approx(z * y[1], abs=1e-12)
    assert mq.correlation_function(state, "Z", "Y", connected=True) == pytest.approx(0, abs=1e-12)
    assert mq.correlation_function(
        mq.fixed_point("ghz"), "Z", "Z", connected=True
    ) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "string", "limit"),
    [
        ("cluster", ("ZY", "X", "YZ"), 1),
        ("cluster-plus", ("Z", "XI", "XZ"), 1),
        ("cluster", ("", "X", ""), 0),
        ("plus", ("ZY", "X", "YZ"), 0),
        ("plus", ("", "X", ""), 1),
        ("ghz", ("", "X", ""), 0),
        ("aklt", ("Sz", "Rz", "Sz"), -4 / 9),
        ("aklt", ("Sx", "Rx", "Sx"), -4 / 9),
    ],
)
def test_limits_on_fixed_points(name, string, limit):
    state = mq.InfiniteMPS(regauged(np.random.default_rng(2), mq.fixed_point(name).tensors))
    assert mq.string_order(state, *string) == pytest.approx(limit, abs=1e-10)


def test_the_limit_is_the_exact_one_on_the_cluster_line():
    state = mq.ground_state(mq.model("cluster-ising", g_zxz=2.5, g_zz=0, g_x=1.5)).state
    assert mq.string_order(state, "ZY", "X", "YZ") == pytest.approx(0.8, abs=1e-6)
    assert mq.string_order(state, "ZY", "X", "YZ", 200) == pytest.approx(0.8, abs=1e-6)


def test_a_batch_of_noisy_cluster_states_has_mean_zero_and_finite_variance():
    batch = mq.noisy_states("cluster", "z2xz2t", mq.Noise(2, disordered=True), 2000)
    values = mq.string_order(batch, "ZY", "X", "YZ", 8)
    assert values.shape == (2000,)
    assert abs(values.mean()) < 4 * values.std() / np.sqrt(2000)
    assert values.std() > 0.05
    assert mq.expectation_value(batch, "I") == pytest.approx(1, abs=1e-12)
    expected = product_value(finite_vector(batch.tensors[7]), map(dense, "ZYXXXXYZ"))
    assert values[7] == pytest.approx(expected, abs=1e-12)


def test_a_list_of_states_gives_one_row_each():
    states = [mq.fixed_point(name) for name in ("cluster-plus", "plus")]
    assert mq.string_order(states, "ZY", "X", "YZ", [5, 6]) == pytest.approx(
        np.array([[-1, 1], [0, 0]])
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("ZY", "Q", "YZ"), "unknown operator 'Q'"),
        (("ZY", "X", "YZ", 3), "from 4 to"),
        (("ZY", "X", "YZ", 8.5), "whole number"),
        (("Z", "", "Z"), "needs an operator"),
        (("Z", np.eye(3), "Z"), r"shape \(2, 2\)"),
        (("Z", 2 * np.eye(2), "Z"), "grows without limit"),
    ],
)
def test_bad_strings_are_refused(arguments, cause):
    with pytest.raises(mq.InputError, match=cause):
        mq.string_order(mq.fixed_point("cluster"), *arguments)
