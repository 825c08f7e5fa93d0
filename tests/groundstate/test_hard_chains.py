"""Chains whose basis, scales or symmetries once led to a wrong state."""

import numpy as np
import pytest

import mpsqcnn as mq
from exact_levels import fermionic
from free_fermions import FreeChain, in_basis, random_basis, random_chain, symmetrised, unrotated

R = 2**-0.5


def solve(hamiltonian, *length, **options):
    hamiltonian = mq.Hamiltonian(hamiltonian) if isinstance(hamiltonian, dict) else hamiltonian
    found = mq.ground_state(hamiltonian, *length, **options)
    assert found.converged, found.reason
    return found


def tilted_ising(bias):
    pairs = dict.fromkeys(("XX", "ZZ", "XZ", "ZX"), -0.5)
    return pairs | {"X": (bias - 0.5) * R, "Z": (bias + 0.5) * R}


@pytest.mark.parametrize("seed", [30, 38])
def test_a_weak_bias_picks_the_branch_in_a_tilted_basis(seed):
    assert solve(tilted_ising(1e-3), seed=seed).energy == pytest.approx(-1.0645091, abs=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_a_weak_bias_picks_the_branch_of_an_order_that_no_product_state_has(seed):
    terms, rng = {"ZXXZ": -1, "X": 0.3}, np.random.default_rng(seed)
    plain = solve(terms)
    order = abs(mq.expectation_value(plain.state, "ZYZ"))
    biased = mq.Hamiltonian(**in_basis(terms | {"ZYZ": 1e-5}, random_basis(rng)))
    assert order > 0.5
    assert solve(biased, seed=seed).energy == pytest.approx(plain.energy - 1e-5 * order, abs=1e-7)


def test_the_gap_of_domain_walls_in_a_tilted_basis():
    assert solve(tilted_ising(0)).gap == pytest.approx(2, abs=1e-5)


@pytest.mark.parametrize(
    ("terms", "gap"),
    [
        ({"ZIXIZ": [0, 1], "X": [-100, -3]}, 4),
        ({"ZIXIZ": [0, 1], "X": [-1, -5]}, 2),
        ({"ZIZ": -1, "X": [-1000, -1.5]}, 1),
        ({"ZIZ": [0, -1], "X": [-1000, -1.03]}, 0.06),
    ],
)
def test_a_paramagnet_beside_a_far_stronger_field(terms, gap):
    found = solve(terms)
    assert mq.phase(found.state) == "trivial"
    assert abs(mq.expectation_value(found.state, "Z", 1)) < 1e-3
    assert found.gap == pytest.approx(gap, rel=1e-3)


def test_a_critical_chain_beside_a_far_stronger_field():
    found = mq.ground_state(mq.Hamiltonian({"ZIZ": [0, -1], "X": [-300, -1]}))
    assert (found.converged, mq.identify(found).name) == (False, "Ising, c = 1/2")


@pytest.mark.parametrize("seed", range(3))
def test_the_weakest_field_turns_a_ferromagnet(seed):
    found = solve({"XX": -1, "YY": -1, "ZZ": -1, "X": -1e-6}, seed=seed)
    assert mq.expectation_value(found.state, "X") == pytest.approx(1, abs=1e-8)


def test_an_open_chain_on_every_other_site():
    found = solve({"SxISx": [2, 0], "SyISy": [2, 0]}, 40)
    assert 40 * found.energy == pytest.approx(-12.381490, abs=1e-6)


@pytest.mark.parametrize(("delta", "d"), [(1, 0.75), (0.5, 0)])
def test_a_haldane_phase_with_long_correlations(delta, d):
    assert mq.phase(solve(mq.model("spin-1-xxz", delta=delta, d=d)).state, "z2xz2") == "SPT"


@pytest.mark.parametrize("svd_min", [1e-3, 3e-4])
@pytest.mark.parametrize("model", [mq.model("obrien-fendley", g=0.2), mq.model("ising", h=1)])
def test_rough_truncation_does_not_open_a_gap(model, svd_min):
    assert not mq.ground_state(model, svd_min=svd_min).converged


@pytest.mark.parametrize(
    ("model", "period"),
    [(mq.model("j1-j2", j2=0.42), 2), (mq.model("annni", kappa=0.8, h=0.25), 4)],
)
def test_a_cell_is_not_shortened_beyond_the_period(model, period):
    state = solve(model, svd_min=1e-4).state
    assert state.cell == state.period() == period


def test_a_rydberg_crystal_with_its_tail_cut():
    terms = {"X": 0.5, "N": -3} | {f"N0 N{r}": (1.5 / r) ** 6 for r in range(1, 7)}
    assert solve(terms).energy == pytest.approx(solve(terms, cell=2).energy, abs=1e-9)


@pytest.mark.parametrize("seed", range(2000, 2016))
def test_free_fermions_in_any_basis_and_over_three_decades(seed):
    terms, basis = random_chain(seed, spread=True, rotated=True)
    exact = FreeChain(terms)
    found = mq.ground_state(mq.Hamiltonian(**in_basis(terms, basis)), chi_max=32)
    if found.converged:
        scale = np.linalg.norm(np.concatenate(list(terms.values())))
        rho = symmetrised(unrotated(found.state.density_matrix(4), basis))
        assert found.energy == pytest.approx(exact.energy, abs=1e-7 * scale)
        assert abs(rho - exact.density_matrix(4)).max() < 1e-4
    else:
        assert exact.correlation_length() > 3


@pytest.mark.parametrize("splitting", [0, 1e-7, 1e-5, 1e-3])
def test_each_level_is_within_its_error_however_close_the_next_one_is(splitting):
    fields = np.full(24, 2.0)
    fields[[5, 17]] = 0.5, 0.5 + splitting  # two wells, each with a level of its own
    terms = {"ZZ": -0.3, "X": fields.tolist()}
    found, exact = solve(terms, 24, excitations=1), fermionic(terms, 24, 2)
    errors = [abs(24 * found.energy - exact[0]), abs(found.gap - (exact[1] - exact[0]))]
    assert np.less_equal(errors, found.level_errors).all()
    assert max(found.level_errors) < 1e-4


def test_a_charge_on_one_leg_alone_with_many_channels():
    """The other leg's sites have no charge, though the channels that pass them do."""
    first = {"X": -0.517, "YXY": 0.00054}
    second = {"X": -0.45, "Y": -0.571, "XYX": 0.452, "YXY": 0.00054, "ZYZ": 0.00048}
    both = {"I".join(term): [first.get(term, 0), value] for term, value in second.items()}
    found = mq.ground_state(mq.Hamiltonian(both), cell=2, svd_min=5e-4)
    legs = [mq.ground_state(mq.Hamiltonian(leg)).energy for leg in (first, second)]
    assert found.energy == pytest.approx(np.mean(legs), abs=1e-5)


@pytest.mark.parametrize("cell", [None, 2])
def test_a_slow_mode_of_next_to_no_weight_is_no_cat(cell):
    """Cut at `svd_min`, the state is a product, which has no halves."""
    terms = {"X": -0.593, "YIXIY": -0.271, "YY": -0.022, "ZIXIZ": -0.271, "ZZ": -0.022}
    hamiltonian = mq.Hamiltonian({term: [value] * (cell or 1) for term, value in terms.items()})
    found = mq.ground_state(hamiltonian, cell=cell, svd_min=5e-4)
    assert found.energy == pytest.approx(terms["X"], abs=1e-6)
