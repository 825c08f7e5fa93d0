from itertools import product

import numpy as np
import pytest
from scipy.special import zeta

import many_body
import mpsqcnn as mq

MOMENTA = 2 * np.pi * (np.arange(20_000) + 0.5) / 20_000


def solve(hamiltonian, *length, **options):
    found = mq.ground_state(hamiltonian, *length, **options)
    assert found.converged, found.reason
    return found


def test_aklt():
    found = solve(mq.model("bilinear-biquadratic", beta=1 / 3))
    assert found.energy == pytest.approx(-2 / 3, abs=1e-9)
    assert found.state.correlation_length() == pytest.approx(1 / np.log(3), abs=1e-4)
    assert mq.phase(found.state, "z2xz2") == "SPT"


@pytest.mark.parametrize(("mu", "delta"), [(0.7, 0.6), (3, 1), (-1.2, 1.4)])
def test_the_kitaev_chain_against_free_fermions(mu, delta):
    band, pairing = -2 * np.cos(MOMENTA) - mu, 2 * delta * np.sin(MOMENTA)
    energies = np.hypot(band, pairing)
    found = solve(mq.model("kitaev", mu=mu, delta=delta))
    assert found.energy == pytest.approx(np.mean(band - energies) / 2, abs=1e-7)
    hopping = [np.mean(np.cos(r * MOMENTA) * (1 - band / energies)) / 2 for r in range(1, 6)]
    assert mq.correlation_function(found.state, "Cd", "C", range(1, 6)) == pytest.approx(
        hopping, abs=1e-5
    )
    assert mq.expectation_value(found.state, "Cd0 C3 + h.c.") == pytest.approx(
        2 * hopping[2], abs=1e-5
    )
    assert mq.expectation_value(found.state, "C") == 0


def test_long_range_hopping_and_pairing_against_free_fermions():
    terms = {"Cd0 Cr + h.c.": "-0.5^r", "C0 Cr + h.c.": "0.4^r", "N": 2.5}
    hopping, pairing = (1 / (1 - a * np.exp(1j * MOMENTA)) - 1 for a in (0.5, 0.4))
    band = 2.5 - 2 * hopping.real
    exact = np.mean(band - np.hypot(band, 2 * pairing.imag)) / 2
    assert solve(mq.Hamiltonian(terms, sites="fermion")).energy == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize("alpha", [1.7, 3])
def test_a_classical_tail_counts_to_infinite_range(alpha):
    found = solve(mq.Hamiltonian({"Z0 Zr": f"-1/r^{alpha}", "Z": -0.1}))
    assert 0 < found.fit_error < 1e-5
    assert found.energy == pytest.approx(-zeta(alpha) - 0.1, abs=found.fit_error * zeta(alpha))


@pytest.mark.parametrize(("alpha", "field"), [(1.6, 1), (2, 1.5), (2, 4)])
def test_correlations_that_fall_as_a_power_do_not_hide_a_gap(alpha, field):
    solve(mq.Hamiltonian({"Z0 Zr": f"-1/r^{alpha}", "X": -field}), chi_max=32)


def test_a_tail_that_cannot_be_fitted_is_not_converged_and_one_that_diverges_is_refused():
    found = mq.ground_state(mq.Hamiltonian({"Z0 Zr": "-1/r^1.1", "Z": -0.1}))
    assert (found.converged, found.fit_error > 1e-5) == (False, True)
    assert "fitted" in found.reason
    with pytest.raises(mq.InputError, match="no faster than 1/r"):
        mq.ground_state(mq.Hamiltonian({"Z0 Zr": "1/r"}))


@pytest.mark.parametrize(("rb", "period"), [(1.4, 2), (2.4, 3), (3.4, 4)])
def test_rydberg_crystals(rb, period):
    found = solve(mq.model("rydberg", rb=rb, delta=3.5), svd_min=1e-4)
    assert found.state.period() == period


def test_potts_is_dual_to_itself():
    ordered, disordered = (solve(mq.model("potts", h=h)) for h in (0.5, 2))
    assert 2 * ordered.energy == pytest.approx(disordered.energy, abs=1e-7)
    shift = mq.Symmetry(["X"], sites="clock-3")
    assert [mq.phase(found.state, shift) for found in (ordered, disordered)] == ["SB", "trivial"]


def test_the_z3xz3_cluster_state_has_a_cube_root_for_its_invariant():
    state = solve(mq.model("z3xz3-cluster", lam=0.1), svd_min=1e-4).state
    value = mq.spt_invariant(state, mq.Symmetry(["X I", "I X"], sites=state.sites))
    assert (value**3, abs(value.imag)) == pytest.approx((1, np.sqrt(0.75)))


@pytest.mark.parametrize(
    ("name", "parameters", "energy"),
    [
        ("j1-j2", {"j2": 0.5}, -3 / 8),
        ("annni", {"kappa": 0.4, "h": 1 / 1.6 - 0.4}, -1 / 1.6),
        ("obrien-fendley", {"g": 0.5}, -1),
        ("xxz", {"delta": -2}, -0.5),
    ],
)
def test_exactly_known_points(name, parameters, energy):
    assert mq.ground_state(mq.model(name, **parameters)).energy == pytest.approx(energy, abs=1e-7)


@pytest.mark.parametrize(
    "chain", [c for c in many_body.CHAINS if c()[4]], ids=lambda chain: chain.__name__
)
def test_each_sector_of_an_open_chain_against_exact_diagonalisation(chain):
    terms, options, length, matrix, charges = chain()
    values = {name: operator.diagonal().real.round(6) for name, operator in charges.items()}
    for totals in list(
        product(*(np.unique(v)[[2, len(np.unique(v)) // 2]] for v in values.values()))
    ):
        inside = np.all(
            [v == total for v, total in zip(values.values(), totals, strict=True)], axis=0
        )
        sector = {name: total / length for name, total in zip(values, totals, strict=True)}
        if inside.sum() > 3:
            levels = np.linalg.eigvalsh(matrix.toarray()[np.ix_(inside, inside)])
            found = solve(
                mq.Hamiltonian(terms, **options), length, svd_min=1e-7, excitations=1, **sector
            )
            assert found.energy * length == pytest.approx(levels[0], abs=1e-9)
            assert found.gap == pytest.approx(levels[1] - levels[0], abs=1e-8)


def test_a_band_insulator_at_a_filling_that_is_not_the_lowest():
    terms = {"Cd0 C1 + h.c.": [-1, -1, -0.3], "N": 5}
    cells = np.zeros((2000, 3, 3), complex)
    cells[:, 0, 1], cells[:, 1, 2], cells[:, 0, 2] = -1, -1, -0.3 * np.exp(1j * MOMENTA[::10])
    found = solve(mq.Hamiltonian(terms, sites="fermion"), filling="1/3")
    assert found.energy == pytest.approx(
        (np.linalg.eigvalsh(cells, "U")[:, 0].mean() + 5) / 3, abs=1e-7
    )


def test_a_gapless_sector_is_close_but_not_converged():
    found = mq.ground_state(mq.model("xxz", delta=0), magnetisation=0.25, chi_max=32)
    assert not found.converged
    assert found.energy == pytest.approx(-np.sqrt(0.5) / np.pi, abs=1e-4)
    assert np.mean([mq.expectation_value(found.state, "Sz", k) for k in range(8)]) == pytest.approx(
        0.25
    )


def test_a_chain_that_separates_is_not_converged():
    found = mq.ground_state(mq.Hamiltonian({"ZZ": -1}), magnetisation=0)
    assert (found.converged, mq.phase(found.state)) == (False, "unresolved")


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("kitaev", {"filling": 0.5}, r"'C0 C1 \+ h.c.' does not conserve N"),
        ("kitaev", {"magnetisation": 0}, "fermion sites lack"),
        ("xxz", {"magnetisation": 0.7}, "no unit cell"),
        ("xxz", {"magnetisation": 0.33}, 'such as "1/3"'),
        ("xxz", {"magnetisation": 0, "length": 7}, "no state of 7"),
    ],
)
def test_sectors_that_do_not_exist_are_refused(name, options, cause):
    with pytest.raises(mq.InputError, match=cause):
        mq.ground_state(mq.model(name, **{"mu" if name == "kitaev" else "delta": 1}), **options)


def test_every_order_parameter_on_a_mixed_cell():
    sites = ["spin-1/2", "spin-1", "spin-1/2"]  # each spin 1 is tied to both of its neighbours
    found = solve(mq.Hamiltonian({"S0.S1": [1, 1, 0]}, sites=sites))
    state = found.state
    assert found.energy == pytest.approx(-2 / 3, abs=1e-9)
    assert [site.name for site in state.sites] == sites
    assert mq.expectation_value(state, "S0.S1") == pytest.approx(-1)
    assert mq.correlation_function(state, "Sz", "Sz", [1, 2, 3]) == pytest.approx(
        [-1 / 3, 1 / 12, 0], abs=1e-7
    )
    assert mq.string_order(state, "Rz", "Rz", "Rz Rz") ** 2 == pytest.approx(1)
    assert [mq.spt_invariant(state, "z2xz2", bond) for bond in range(3)] == [1, -1, -1]
    assert mq.phase(state) == "trivial"
    swaps = mq.ti_order, mq.segment_inversion, mq.partial_reflection, mq.partial_time_reversal
    assert [abs(order(state, 12)) for order in swaps] == pytest.approx([1] * 4)
    assert mq.haegeman_order(state, 9) == pytest.approx(1)
    with pytest.raises(mq.InputError, match="puts X on a spin-1 site"):
        mq.expectation_value(state, "X", 1)
    with pytest.raises(mq.InputError, match="would exchange"):
        mq.segment_inversion(state, 6, start=1)


def test_in_a_kondo_chain_only_the_fermions_are_counted():
    sites = ["spinful-fermion", "spin-1/2"]
    found = solve(mq.Hamiltonian({"S0.S1": [8, 0], "N": 1}, sites=sites), filling=0.5)
    assert found.energy == pytest.approx((-8 * 3 / 4 + 1) / 2, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "parameters", "options", "energy", "within"),
    [
        ("hubbard", {"u": 4}, {"filling": 1}, -0.5737294, 1e-4),
        pytest.param("haldane-shastry", {}, {}, -(np.pi**2) / 24, 1e-5, marks=pytest.mark.slow),
    ],
    ids=["hubbard", "haldane-shastry"],
)
def test_gapless_chains_with_exact_energies(name, parameters, options, energy, within):
    found = mq.ground_state(mq.model(name, **parameters), **options)
    assert 0 < found.energy - energy < within
    assert not found.converged
