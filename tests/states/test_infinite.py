from functools import reduce

import numpy as np
import pytest
from scipy.linalg import block_diag

import mpsqcnn as mq
from brute_force import (
    finite_vector,
    random_complex,
    random_tensors,
    random_unitary,
    reduced,
    regauged,
    window_vector,
)
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.canonical import Branch
from mpsqcnn.states.mps import window_density_matrix
from mpsqcnn.states.transfer import leading_eigenpairs, leftward_map


def direct_sum(*tensors):
    return np.stack([block_diag(*[t[:, s] for t in tensors]) for s in range(2)], axis=1)


@pytest.mark.parametrize(
    ("bonds", "dim"),
    [([1], 2), ([5], 2), ([3, 4], 2), ([2, 9], 2), ([9, 2], 2), ([3, 5, 4], 3), ([12], 4)],
)
def test_density_matrices_equal_the_state_vector_in_any_gauge(bonds, dim):
    rng = np.random.default_rng(sum(bonds))
    tensors = random_tensors(rng, bonds, dim)
    for given in (tensors, regauged(rng, tensors)):
        state = mq.InfiniteMPS(given)
        for start in (0, 1, -2):
            vector = window_vector(tensors, 3, start)
            assert state.density_matrix(3, start) == pytest.approx(
                reduced(vector, 0, 1, 2), abs=1e-11
            )
            weights = np.linalg.svd(vector.reshape(len(vector), -1), compute_uv=False) ** 2
            assert state.entropy(start) == pytest.approx(
                -weights @ np.log(weights + 1e-300), abs=1e-10
            )
        for tensor in state.tensors:
            rows = tensor.reshape(len(tensor), -1)
            assert rows @ rows.conj().T == pytest.approx(np.eye(len(rows)), abs=1e-10)


def test_both_orders_of_a_density_matrix_agree():
    tensors = random_tensors(np.random.default_rng(0), [20])
    expected = reduced(window_vector(tensors, 8), *range(8))
    assert mq.InfiniteMPS(tensors).density_matrix(8) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("part", [np.real, np.asarray])
@pytest.mark.parametrize(("dim", "sites"), [(2, 7), (3, 4), (3, 3)])
def test_a_density_matrix_is_summed_over_uneven_blocks(part, dim, sites):
    ring = random_tensors(np.random.default_rng(0), [37, 90, 41], dim)
    window = [part(ring[k % 3]).astype(complex) / 10 for k in range(sites)]
    vector = reduce(lambda a, b: np.tensordot(a, b, 1), window)
    found = window_density_matrix(window)
    assert found.dtype == complex
    assert abs(found - reduced(vector, *range(sites))).max() < 1e-13 * abs(found).max()


def test_the_correlation_length_is_that_of_the_dense_transfer_matrix():
    (tensor,) = random_tensors(np.random.default_rng(1), [9])
    transfer = np.einsum("asb,csd->acbd", tensor, tensor.conj()).reshape(81, 81)
    second, first = np.sort(abs(np.linalg.eigvals(transfer)))[-2:]
    assert mq.InfiniteMPS([tensor] * 2).correlation_length() == pytest.approx(
        1 / np.log(first / second)
    )
    assert mq.fixed_point("aklt").correlation_length() == pytest.approx(1 / np.log(3))
    assert mq.fixed_point("cluster").correlation_length() == 0


@pytest.mark.parametrize("seed", range(5))
def test_ghz_keeps_both_branches_in_any_gauge(seed):
    state = mq.InfiniteMPS(regauged(np.random.default_rng(seed), mq.fixed_point("ghz").tensors))
    assert state.density_matrix(2) == pytest.approx(np.diag([0.5, 0, 0, 0.5]), abs=1e-10)
    assert state.entropy() == pytest.approx(np.log(2))
    assert state.correlation_length() == np.inf


@pytest.mark.parametrize("seed", range(50))
def test_reducible_tensors_keep_their_distinct_leading_blocks(seed):
    rng = np.random.default_rng(seed)
    first, second, light = (mq.InfiniteMPS(random_tensors(rng, [chi])) for chi in (3, 4, 2))
    a, b = first.tensors[0], second.tensors[0]
    mixture = (first.density_matrix(3) + second.density_matrix(3)) / 2
    cat = mq.InfiniteMPS(regauged(rng, [direct_sum(a, 1j * b, 0.9 * light.tensors[0])]))
    assert cat.density_matrix(3) == pytest.approx(mixture, abs=1e-9)
    triangular = direct_sum(a, 0.7 * b)
    triangular[:3, :, 3:] = random_complex(rng, 3, 2, 4)
    for tensor in (direct_sum(a, a), triangular, triangular.swapaxes(0, 2)[::-1, :, ::-1]):
        state = mq.InfiniteMPS(regauged(rng, [tensor]))
        assert state.chi == 3
        assert state.entropy() == pytest.approx(first.entropy(), abs=1e-8)


def test_a_cat_of_translates_is_resolved_in_a_longer_cell():
    neel = mq.InfiniteMPS([np.stack([[[0, 1], [0, 0]], [[0, 0], [1, 0]]], axis=1)])
    assert neel.density_matrix(2) == pytest.approx(np.diag([0, 0.5, 0.5, 0]))
    assert [branch.period() for branch in neel.branches] == [2, 2]


def test_extreme_scales_do_no_harm():
    (tensor,) = random_tensors(np.random.default_rng(2), [5])
    scale = np.logspace(-9, 9, 5)
    for given in (1e-200 * tensor, 1e200 * tensor, scale[:, None, None] * tensor / scale):
        expected = mq.InfiniteMPS([tensor]).density_matrix(2)
        assert mq.InfiniteMPS([given]).density_matrix(2) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("tensors", "cause"),
    [
        (
            [np.ones((2, 2, 3)), np.ones((4, 2, 2))],
            "tensor 0 has right bond 3, but tensor 1 has left bond 4",
        ),
        ([np.ones((1, 2, 1)), np.ones((1, 3, 1))], "one dimension"),
        (np.ones((2, 2, 2)), "takes a list"),
        ([], "at least one"),
        ([np.zeros((2, 2, 2))], "norm zero"),
        ([np.stack([[[0, 1], [0, 0]]] * 2, axis=1)], "norm zero"),
        ([np.full((1, 2, 1), np.nan)], "not finite"),
        ([np.broadcast_to(1.0, (10**5, 2, 10**5))], "χ may be"),
    ],
)
def test_bad_tensors_are_refused(tensors, cause):
    with pytest.raises(mq.InputError, match=cause):
        mq.InfiniteMPS(tensors)


def test_too_large_a_density_matrix_is_refused():
    with pytest.raises(mq.InputError, match="from 1 to 12"):
        mq.fixed_point("plus").density_matrix(40)


def test_a_crowded_spectrum_is_found_and_found_again():
    rng = np.random.default_rng(0)
    values = np.exp(2j * np.pi * rng.random(400)) * np.append(1, 1 - 1e-4 * (1 + rng.random(399)))
    first, second = (leading_eigenpairs(lambda v: values * v, (400,))[0] for _ in range(2))
    assert first == second == pytest.approx(values[0], abs=1e-6)


def test_truncation_keeps_the_largest_schmidt_values():
    state = mq.ground_state(mq.model("haldane", d=0), svd_min=1e-4).state
    (tensor,), (values,) = state.canonical[0]
    backwards = Branch([tensor[::-1, :, ::-1]], [values[::-1]])
    small = mq.InfiniteMPS.from_branches([backwards]).truncated(12)
    assert small.chi == 12
    assert small.density_matrix(2) == pytest.approx(state.density_matrix(2), abs=1e-3)


@pytest.mark.parametrize("part", [np.real, np.asarray])
def test_real_tensors_map_both_parts_of_a_matrix(part):
    rng = np.random.default_rng(0)
    ket, bra = (rng.normal(size=(chi, 2, chi)).astype(complex) for chi in (41, 5))
    matrix = part(random_complex(rng, 41, 5))
    found = leftward_map([ket], [bra])(matrix)
    assert found.dtype == complex
    assert found == pytest.approx(np.einsum("asb,bd,csd->ac", ket, matrix, bra), abs=1e-11)


@pytest.mark.parametrize("antiunitary", [False, True])
def test_the_image_of_an_open_chain_is_canonical(antiunitary):
    rng = np.random.default_rng(0)
    state = mq.FiniteMPS(random_tensors(rng, [1, 2, 3, 4, 2]))
    image = state.transformed(Element([random_unitary(rng, 2) for _ in range(2)], antiunitary))
    expected = reduced(finite_vector(image.tensors), 2, 3)
    assert image.density_matrix(2, 2) == pytest.approx(expected, abs=1e-12)
