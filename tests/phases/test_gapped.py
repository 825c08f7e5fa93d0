import numpy as np
import pytest

import mpsqcnn as mq
import textbook
from free_fermions import FreeChain, in_basis, random_basis, random_chain


def identify(terms, **options):
    return mq.identify(mq.ground_state(mq.Hamiltonian(terms, **options)))


@pytest.mark.parametrize("case", textbook.GAPPED, ids=lambda case: f"{case[0]} {case[1]}")
def test_the_textbook_phases_in_the_given_basis_and_a_random_one(case):
    model, parameters, name, label, degeneracy = case
    given, turned = (
        mq.identify(mq.ground_state(hamiltonian, svd_min=3e-4))
        for hamiltonian in (mq.model(model, **parameters), textbook.in_random_basis(*case[:2]))
    )
    assert (given.name, given.label, given.degeneracy) == (name, label, degeneracy)
    assert (turned.label, turned.degeneracy) == (label, degeneracy)
    assert turned.name == name.split(" along")[0]
    assert turned.order_parameter == pytest.approx(given.order_parameter, abs=2e-3)


@pytest.mark.parametrize("seed", range(319, 328))
def test_random_free_fermions_have_the_phase_of_their_edge_modes(seed):
    terms, basis = random_chain(seed, spread=seed % 2, rotated=True)
    found = identify(**in_basis(terms, basis))
    assert (found.label, found.degeneracy) in FreeChain(terms).phases()


@pytest.mark.parametrize("scale", [1e-6, 1, 1e5])
def test_the_order_parameter_is_the_exact_magnetisation_at_any_scale(scale):
    found = identify({"YY": -scale, "X": -0.6 * scale})
    assert found.name == "ferromagnet along y"
    assert found.order_parameter == pytest.approx((1 - 0.6**2) ** 0.125, abs=1e-5)
    assert "2 ground states" in str(found)


def test_dimers_break_translation_on_either_branch():
    state = mq.ground_state(mq.model("j1-j2", j2=0.5)).state
    found = mq.identify(state)
    assert (found.wave_vector, "translation by 1 site" in found.broken) == (np.pi, True)
    assert [mq.phase(branch, "z2xz2t") for branch in (state, state.translated(1))] == ["SB"] * 2


@pytest.mark.parametrize("bonds", [["XX", "YY"], ["XX", "YY", "ZZ"]])
def test_an_alternating_chain_is_topological_on_one_side(bonds):
    labels = [identify(dict.fromkeys(bonds, pair)).label for pair in ([1, 0.3], [0.3, 1])]
    assert labels == ["trivial", "SPT"]


def test_the_two_z3xz3_phases_differ():
    terms = {"Z X Zhc + h.c.": [-1, 0], "Zhc X Z + h.c.": [0, -1], "X + h.c.": -0.1}
    built_in = mq.identify(mq.ground_state(mq.model("z3xz3-cluster", lam=0.1)))
    assert {identify(terms, sites="clock-3").name, built_in.name} == {
        "SPT, class 1 of Z3",
        "SPT, class 2 of Z3",
    }


def test_spin_two_is_trivial():
    powers = {"S0.S1": 1, "(S0.S1)^2": 2 / 9, "(S0.S1)^3": 1 / 63}  # its AKLT chain
    assert identify(powers, spin=2).name == "trivial"


def test_a_phase_can_be_both_ordered_and_topological():
    found = identify({"ZXXZ": 1, "X": 0.2})
    assert (found.label, found.degeneracy, found.name.endswith("+ SPT")) == ("SB", 2, True)


def test_the_shortest_order_parameter_has_its_value_in_the_state():
    state = mq.ground_state(mq.model("j1-j2", j2=0.5)).state
    found = mq.identify(state)
    matrices = found.order_matrices
    values = [np.vdot(state.density_matrix(2, k), matrices[k]) for k in range(state.cell)]
    assert np.mean(values).real == pytest.approx(found.order_parameter)


def test_coexisting_states_are_counted_together():
    found = mq.identify(mq.ground_state(mq.model("obrien-fendley", g=0.5)))
    assert (found.name, found.degeneracy) == ("coexisting ferromagnet and trivial", 3)


def test_a_free_spin_in_each_cell_is_no_ferromagnet():
    assert identify({"S0.S1": -1}).degeneracy == np.inf
    assert identify({"ZIZ": [0, -1]}).label == "unresolved"


def test_a_chi_that_is_too_small_still_gives_the_phase():
    found = mq.ground_state(mq.model("haldane", d=0), chi_max=12)
    assert (found.converged, mq.identify(found).name) == (False, "Haldane")


def test_an_open_chain_is_judged_by_its_bulk():
    assert mq.identify(mq.ground_state(mq.model("ising", h=2), 60)).name == "trivial"


def test_a_stored_state_is_named_like_a_fresh_one(tmp_path):
    mq.save_state(mq.ground_state(mq.model("annni", kappa=0.8, h=0.1)).state, tmp_path / "s.npz")
    assert mq.identify(mq.load_state(tmp_path / "s.npz")).name == "antiphase"


def test_bare_tensors_have_no_hamiltonian_to_be_named_by():
    with pytest.raises(mq.InputError, match="from ground_state"):
        mq.identify(mq.fixed_point("aklt"))


@pytest.mark.parametrize(
    ("terms", "name", "degeneracy"),
    [
        ({"ZZZ": -1, "X": -0.3}, "4-fold ferromagnet", 4),
        ({"ZZZZ": -1, "X": -0.3}, "8-fold ferromagnet", 8),
        ({"ZIIZ": -1, "X": -0.3}, "8-fold ferromagnet", 8),
        ({"ZXZ": -1, "XX": -1.6}, "ferromagnet", 2),
        ({"YXY": -2, "ZXXY": 0.2}, "SPT", 1),
    ],
)
def test_symmetries_that_repeat_every_three_or_four_sites(terms, name, degeneracy):
    found = identify(**in_basis(terms, random_basis(np.random.default_rng(4))))
    assert (found.name, found.degeneracy) == (name, degeneracy)


def test_a_cut_through_a_multiplet_breaks_no_translation():
    state = mq.ground_state(mq.Hamiltonian({"ZXXZ": -1, "X": -0.4})).state
    found = mq.identify(state)
    assert found.degeneracy == 2
    assert not any("translation" in words for words in found.broken)
