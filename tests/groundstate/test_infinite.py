import numpy as np
import pytest

import mpsqcnn as mq
from exact_levels import solved_infinite_chain
from free_fermions import (
    FreeChain,
    cluster_ising_length,
    cluster_ising_phase,
    cluster_ising_terms,
    random_terms,
    symmetrised,
)
from mpsqcnn.simulation.light_cone import DeviceNoise, light_cone
from mpsqcnn.simulation.pull_back import dense_observables

CI = cluster_ising_terms
HEISENBERG = {"XX": 1, "YY": 1, "ZZ": 1}


def solve(terms, **options):
    found = mq.ground_state(mq.Hamiltonian(terms), **options)
    assert found.converged, found.reason
    return found


@pytest.mark.parametrize("seed", range(12))
def test_cluster_ising_against_free_fermions(seed):
    point = 4 * np.random.default_rng(seed).dirichlet([1, 1, 1])
    found, exact = mq.ground_state(mq.Hamiltonian(CI(*point))), FreeChain(CI(*point))
    length, label = cluster_ising_length(*point), mq.phase(found.state)
    assert label in {cluster_ising_phase(*point), "unresolved" if length > 20 else None}
    if length <= 10:
        rho, network = exact.density_matrix(8), mq.QCNN.pretrained("time-reversal-8")
        assert found.converged
        assert found.energy == pytest.approx(exact.energy, abs=1e-7)
        assert np.linalg.norm(symmetrised(found.state.density_matrix(8)) - rho) < 1e-4
        cone = light_cone(network.gates, network.readout, "ZZ", False, DeviceNoise())
        assert network.expectation(found.state) == pytest.approx(
            dense_observables(cone)[0] @ rho.ravel(), abs=1e-4
        )


@pytest.mark.parametrize(
    ("terms", "entropy"),
    [
        ({"ZYZ": 1.8, "ZZ": -0.8, "Y": -1.4}, 0.742),
        ({"XZX": 1.8, "XX": -0.8, "Z": -1.4}, 0.742),
        ({"YXY": 1}, 0.693),
        (CI(0, 1, 0.6), 0.006),
        ({"ZYZ": 0.6, "Y": -0.4}, 0.714),
    ],
)
def test_states_are_neither_doubled_nor_cats(terms, entropy):
    assert solve(terms).state.entropy() == pytest.approx(entropy, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_the_neel_phase_is_one_branch_from_any_start(seed):
    state = mq.ground_state(mq.model("h4", lam=0.4), seed=seed).state
    assert state.correlation_length() == pytest.approx(2.5, abs=0.1)


@pytest.mark.parametrize(
    ("terms", "energy", "period"),
    [
        ({"YXY": 1}, -1, 1),
        ({"ZZ": -1, "X": -0.5, "Z": 0.03}, -1.092507, 1),
        ({"ZIZ": 3, "X": -1}, -3.083929, 4),
        ({"XX": 0.25, "YY": 0.25, "ZZ": -1.7 / 4}, -0.425, 1),
        (CI(0, 1, 3), -3.083929, 1),
        ({"ZZZ": -1, "Z": 0.3}, -1.1, 3),
        ({"ZZIZ": -1, "Z": 0.35}, -1.05, 7),
        ({"ZZ": 0.2, "ZIIZ": 1, "ZIZ": -0.1}, -1.3, 2),
        ({"ZZ": -0.2, "ZIIZ": 1}, -1 - 0.2 / 3, 6),
        (HEISENBERG | {"XIX": 0.5, "YIY": 0.5, "ZIZ": 0.5}, -1.5, 2),
        ({"ZZ": -1, "I": 1e6}, 1e6 - 1, 1),
    ],
)
def test_energies_and_unit_cells(terms, energy, period):
    found = solve(terms)
    assert found.energy == pytest.approx(energy, abs=1e-6)
    assert found.state.period() == period


@pytest.mark.parametrize(
    ("kind", "seed"),
    [("classical", 13), ("classical", 29), *(("stabilisers", seed) for seed in (9, 54, 57, 77))],
)
def test_commuting_terms_with_a_rugged_landscape(kind, seed):
    terms, energy = solved_infinite_chain(kind, seed)
    found = mq.ground_state(mq.Hamiltonian(terms))
    assert found.converged, found.reason
    assert found.energy == pytest.approx(energy, abs=1e-8)


def test_fluctuations_choose_between_classically_degenerate_cells():
    terms = {"ZIIZ": 2.25, "ZIZZ": -1.51, "X": 0.82}
    assert solve(terms).energy < solve(terms, cell=2).energy - 1e-4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("bias", [1e-5, -1e-5])
def test_a_weak_bias_picks_the_branch(bias, seed):
    ordered = solve({"ZZ": -1, "X": -0.5, "Z": bias}, seed=seed).state
    assert mq.expectation_value(ordered, "Z") * np.sign(bias) < -0.9
    terms = {p + p: [1 + bias, 1 - bias] for p in "XYZ"} | {f"{p}I{p}": 0.5 for p in "XYZ"}
    assert solve(terms, seed=seed).energy == pytest.approx(-1.5 * (1 + abs(bias)), abs=1e-8)


@pytest.mark.parametrize(
    ("lam", "energy"), [(0.2, -2.45416033799), (0.3, -2.24672274623), (0.5, -2.12304736697)]
)
def test_h4(lam, energy):
    assert mq.ground_state(mq.model("h4", lam=lam)).energy == pytest.approx(energy, abs=1e-7)


def test_the_neel_chain_against_the_bethe_ansatz():
    eta, n = np.arccosh(2.5), np.arange(1, 60)
    energy = 2.5 - np.sinh(eta) * (2 + 8 * np.sum(1 / (np.exp(2 * n * eta) + 1)))
    found = solve(HEISENBERG | {"ZZ": 2.5})
    assert found.energy == pytest.approx(energy, abs=1e-7)
    assert abs(mq.expectation_value(found.state, "Z")) == pytest.approx(
        np.prod(np.tanh(n * eta) ** 2), abs=1e-4
    )


@pytest.mark.parametrize(
    "terms", [CI(0.4, 1.98, 1.62), {"ZYZ": 0.55, "Y": -0.45}, CI(4 / 3, 0, 8 / 3)]
)
def test_no_false_order_lingers(terms):
    exact = FreeChain({term.replace("Y", "X"): value for term, value in terms.items()})
    turn = np.diag([1, 1j]) if "Y" in terms else np.eye(2)
    state = mq.InfiniteMPS([turn.conj() @ tensor for tensor in solve(terms).state.tensors])
    assert abs(state.density_matrix(4) - exact.density_matrix(4)).max() < 4e-5


@pytest.mark.parametrize("scale", [1e-120, 1e-6, 1e9])
def test_the_overall_scale_does_not_matter(scale):
    assert solve({"ZZ": -scale, "X": -3 * scale}).energy / scale == pytest.approx(
        -3.08392885, abs=1e-7
    )


def test_chi_is_raised_when_it_is_reached_and_a_cap_means_unconverged():
    hamiltonian = mq.model("unknown-phase", lam=0.3)
    capped = mq.ground_state(hamiltonian, chi_max=8)
    assert not capped.converged
    assert "chi_max" in capped.reason
    found = mq.ground_state(hamiltonian)
    assert found.converged
    assert found.state.chi > 32
    assert found.energy == pytest.approx(FreeChain({"ZXZ": 0.7, "YXY": 0.3}).energy, abs=1e-7)


@pytest.mark.parametrize("terms", [CI(0, 2, 2), CI(1.5, 1, 1.5), CI(1, 2, 1), {"X": 0}])
def test_critical_points_get_no_gapped_label(terms):
    found = mq.ground_state(mq.Hamiltonian(terms))
    assert mq.phase(found.state) == ("gapless" if any(terms.values()) else "unresolved")
    assert np.isnan(mq.spt_invariant(found.state))


@pytest.mark.parametrize(
    "terms", [{"X": 1, "ZY": 0.505, "YZ": -0.505}, {"ZZ": 1, "X": 0.2, "ZY": 0.51, "YZ": -0.51}]
)
def test_an_exact_eigenstate_above_a_narrow_fermi_pocket_is_not_believed(terms):
    assert FreeChain(terms).has_pockets
    assert not mq.ground_state(mq.Hamiltonian(terms), chi_max=32).converged


def test_the_gap_estimate():
    assert solve(CI(1, 1, 2)).gap == pytest.approx(FreeChain(CI(1, 1, 2)).gap, rel=0.02)


@pytest.mark.parametrize("seed", range(1000, 1024))
def test_no_random_free_fermion_chain_is_both_wrong_and_converged(seed):
    terms = random_terms(np.random.default_rng(seed))
    exact, found = FreeChain(terms), mq.ground_state(mq.Hamiltonian(terms), chi_max=48)
    error = (found.energy - exact.energy) / np.sqrt(
        sum(np.mean(np.square(c)) for c in terms.values())
    )
    assert error > -1e-7
    if found.converged:
        assert error < 1e-7
        assert (
            abs(symmetrised(found.state.density_matrix(4)) - exact.density_matrix(4)).max() < 1e-4
        )


def test_the_haldane_chain():
    found = mq.ground_state(mq.model("haldane", d=0), svd_min=3e-4)
    assert found.converged
    assert found.energy == pytest.approx(-1.401484039, abs=1e-5)
    assert mq.phase(found.state, "z2xz2") == "SPT"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"chi_max": 10**6}, "chi_max must be a whole number from 1 to 1024"),
        ({"cell": 3}, "multiple of the Hamiltonian's"),
        ({"length": 10**6}, "from 3 to 1000"),
        ({"excitations": 1}, "give a length"),
    ],
)
def test_limits(options, cause):
    with pytest.raises(mq.InputError, match=cause):
        mq.ground_state(mq.model("h4", lam=0.1), **options)


@pytest.mark.parametrize("length", [None, 12])
@pytest.mark.parametrize("sweeps", [1, 2, 4])
def test_max_sweeps_is_never_exceeded(sweeps, length):
    found = mq.ground_state(mq.Hamiltonian({"ZXZ": 1, "X": 0.9}), length, max_sweeps=sweeps)
    assert found.sweeps == sweeps
    assert not found.converged


@pytest.mark.slow
def test_h3_closes_its_gap_between_two_trivial_phases():
    states = [mq.ground_state(mq.model("h3", lam=lam)).state for lam in (0.3, 0.5, 0.7)]
    assert [mq.phase(s, "time-reversal") for s in states] == ["trivial", "gapless", "trivial"]
    assert mq.phase(states[0]) == "SPT"  # under its whole group
    exact = FreeChain({"ZXZ": 0.7, "X": 0.3})  # the same chain, with its axes renamed
    assert mq.ground_state(mq.model("h3", lam=0.3)).energy == pytest.approx(exact.energy, abs=1e-7)
