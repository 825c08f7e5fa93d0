import numpy as np
import pytest
from scipy.linalg import expm

import mpsqcnn as mq
from brute_force import (
    apply,
    finite_vector,
    permuted,
    random_tensors,
    random_unitary,
    reduced,
    regauged,
    window_vector,
)
from free_fermions import dense
from mpsqcnn.order import transfer_networks

RZ, RX = np.diag([-1, 1, -1]), -np.eye(3)[::-1]
RY = expm(np.pi * np.sqrt(0.5) * (np.eye(3, k=1) - np.eye(3, k=-1)))


def brute_ti(vector, n, gap, u, start=0):
    pair = np.asarray(u).T.ravel()
    acted, apart = vector, 2 * n + gap
    for site in range(start, start + n):
        acted = apply(acted, np.outer(pair, pair.conj()), site, site + apart)
        acted = permuted(acted, (site + n, site + n + apart))
    return np.vdot(vector, acted).real


def brute_inversion(vector, length):
    return np.vdot(
        vector, permuted(vector, *((k, length - 1 - k) for k in range(length // 2)))
    ).real


def brute_haegeman(vector, n, g, h):
    acted = vector
    for site in range(2 * n):
        acted = apply(acted, h[site % len(h)], site)
    acted = permuted(acted, *((site, site + 2 * n) for site in range(n)))
    for site in range(2 * n):
        acted = apply(acted, g[site % len(g)], site)
    return np.vdot(vector, acted).real


def brute_elben(vector, n, u):
    purity = np.mean([np.linalg.norm(reduced(vector, *range(k, k + n))) ** 2 for k in (0, n)])
    rho, size = reduced(vector, *range(2 * n)), len(u) ** n
    transposed = rho.reshape([size] * 4).swapaxes(0, 2).reshape(rho.shape)
    turn = np.eye(size)
    for _ in range(n):
        turn = np.kron(u, turn)
    reversal = np.trace(rho @ turn @ transposed @ turn.conj().T).real
    return brute_inversion(vector, 2 * n) / purity**0.5, reversal / purity**1.5


def both_gauges(seed, bonds, dim=2):
    rng = np.random.default_rng(seed)
    tensors = random_tensors(rng, bonds, dim)
    return tensors, [mq.InfiniteMPS(tensors), mq.InfiniteMPS(regauged(rng, tensors))]


@pytest.mark.parametrize(
    ("bonds", "dim", "length", "gap"),
    [([3], 2, 12, 0), ([3], 2, 8, 5), ([2, 4], 2, 16, 0), ([7, 6], 2, 8, 2), ([3], 3, 8, 1)],
)
def test_ti_order_equals_the_state_vector(bonds, dim, length, gap):
    tensors, states = both_gauges(0, bonds, dim)
    vector = window_vector(tensors, length + gap, start=1)
    expected = brute_ti(vector, length // 4, gap, dense("X") if dim == 2 else RY)
    for state in states:
        assert mq.ti_order(state, length, gap, start=1) == pytest.approx(expected, abs=1e-10)


def test_ti_order_takes_any_u_and_a_finite_chain():
    rng = np.random.default_rng(1)
    tensors, u = random_tensors(rng, [1, 2, 4, 5, 3, 4, 6, 4, 3, 2]), random_unitary(rng, 2)
    u = u @ u.T
    state, symmetry = mq.FiniteMPS(tensors), mq.Symmetry(antiunitary=[u])
    for start in (0, 1, 2):
        expected = brute_ti(finite_vector(tensors), 2, 0, u, start)
        assert mq.ti_order(state, 8, start=start, symmetry=symmetry) == pytest.approx(
            expected, abs=1e-10
        )


@pytest.mark.parametrize(("bonds", "dim", "n"), [([4], 2, 4), ([3, 2], 2, 2), ([3], 3, 2)])
def test_the_other_order_parameters_equal_the_state_vector(bonds, dim, n):
    tensors, states = both_gauges(2, bonds, dim)
    x, one = dense("X"), np.eye(2)
    generators, u = (([x, one], [one, x]), x) if dim == 2 else (([RX], [RZ]), RY)
    halves = window_vector(tensors, 2 * n)
    expected = [
        brute_inversion(halves, 2 * n),
        brute_haegeman(window_vector(tensors, 3 * n), n, *generators),
        *brute_elben(halves, n, u),
    ]
    for state in states:
        found = [
            mq.segment_inversion(state, 2 * n),
            mq.haegeman_order(state, 3 * n),
            mq.partial_reflection(state, 2 * n),
            mq.partial_time_reversal(state, 2 * n),
        ]
        assert found == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("length", [8, 16, 1024, None])
@pytest.mark.parametrize(
    ("name", "start", "value"),
    [
        ("plus", 0, 1),
        ("cluster", 0, -1 / 8),
        ("ghz", 0, 0),
        ("singlets", 0, 1),
        ("singlets", 1, 1 / 8),
    ],
)
def test_ti_order_on_fixed_points(name, start, value, length):
    assert mq.ti_order(mq.fixed_point(name), length, start=start) == pytest.approx(value, abs=1e-12)


@pytest.mark.parametrize(("name", "parity"), [("aklt", -1), ("cluster", 1)])
def test_long_blocks_reach_the_limits(name, parity):
    state = mq.fixed_point(name)
    for order, limit in (
        (mq.ti_order, -1 / 8),
        (mq.haegeman_order, -1 / 4),
        (mq.segment_inversion, parity / 2),
    ):
        assert order(state) == pytest.approx(limit, abs=1e-12)
        assert order(state, 144) == pytest.approx(limit, abs=1e-12)
    assert mq.partial_reflection(state, 144) == pytest.approx(parity)
    assert mq.partial_time_reversal(state, 144) == pytest.approx(-1)


@pytest.mark.parametrize(
    ("name", "lam", "sign"),
    [("h2", 0.3, -1), ("h2", 0.7, 1), ("h4", 0.15, 1), ("h4", 0.5, 0), ("h4", 0.85, 1)],
)
def test_ti_order_approaches_its_limit_on_ground_states(name, lam, sign):
    state = mq.ground_state(mq.model(name, lam=lam)).state
    fourth, sixth = (np.sum(state.schmidt_values() ** power) for power in (4, 6))
    for gap, limit in ((0, fourth * sixth), (128, fourth**3), (np.inf, fourth**3)):
        assert mq.ti_order(state, 256, gap) == pytest.approx(sign * limit, abs=1e-6)
        assert mq.ti_order(state, gap=gap) == pytest.approx(sign * limit, abs=1e-6)
    assert mq.ti_order(state, 256, 2) == pytest.approx(mq.ti_order(state, gap=2), abs=1e-6)


def test_adjacent_blocks_share_a_bond_and_do_not_tend_to_the_cube():
    """Dimers 0.8|++⟩ + 0.6|−−⟩, cut through, have no correlations beyond a block of two."""
    halves = np.array([[1, 1], [1, -1]]) * np.sqrt([0.4, 0.3])
    vector = finite_vector([halves[None], halves.T[:, :, None]] * 6)
    fourth, sixth = 0.8**4 + 0.6**4, 0.8**6 + 0.6**6
    assert brute_ti(vector, 2, 0, dense("X"), start=1) == pytest.approx(fourth * sixth)
    assert brute_ti(vector, 2, 2, dense("X"), start=1) == pytest.approx(fourth**3)


@pytest.mark.parametrize(("length", "gap"), [(64, 0), (128, 0), (96, 24)])
def test_low_rank_transfers_agree_with_exact_ones(length, gap, monkeypatch):
    state = mq.ground_state(mq.model("h2", lam=0.4), chi_max=8 if gap else 16).state
    monkeypatch.setattr(transfer_networks, "_TRIVIAL_WORK", 0)
    sketched = mq.ti_order(state, length, gap, tolerance=1e-9)
    monkeypatch.setattr(transfer_networks, "_TRIVIAL_WORK", np.inf)
    assert sketched == pytest.approx(mq.ti_order(state, length, gap), abs=1e-9)


def test_a_length_that_does_not_fit_the_cell_is_refused_with_those_that_do():
    with pytest.raises(mq.InputError, match="take 8 or 16"):
        mq.ti_order(mq.fixed_point("singlets"), 12)
    with pytest.raises(mq.InputError, match="gap must be a multiple"):
        mq.ti_order(mq.fixed_point("singlets"), 8, gap=1)
    assert mq.ti_order(mq.fixed_point("cluster").with_cell(2), 12) == pytest.approx(-1 / 8)
