import numpy as np
import pytest

import mpsqcnn as mq
from brute_force import random_tensors, random_unitary, regauged
from free_fermions import dense


@pytest.mark.parametrize(
    ("name", "symmetry", "bond", "value"),
    [
        ("plus", "time-reversal", 0, 1),
        ("cluster", "time-reversal", 0, -1),
        ("cluster", "conjugation", 0, 1),
        ("cluster", "z2xz2", 1, -1),
        ("cluster", "inversion", 0, 1),
        ("ghz", "time-reversal", 0, 0),
        ("ghz", "conjugation", 0, 1),
        ("up", "z2xz2", 0, 0),
        ("singlets", "time-reversal", 1, 1),
        ("singlets", "inversion", 0, 1),
        ("singlets", "inversion", 1, -1),
        ("singlets", mq.Symmetry(["X", "Z"]), 0, 1),
        ("singlets", mq.Symmetry(["X", "Z"]), 1, -1),
        ("aklt", "time-reversal", 0, -1),
        ("aklt", "z2xz2", 0, -1),
        ("aklt", "inversion", 0, -1),
    ],
)
def test_fixed_points_in_a_random_gauge(name, symmetry, bond, value):
    state = mq.InfiniteMPS(regauged(np.random.default_rng(0), mq.fixed_point(name).tensors))
    assert mq.spt_invariant(state, symmetry, bond) == value


@pytest.mark.parametrize(("sign", "chi"), [(1, 6), (-1, 6), (-1, 40)])
def test_a_state_built_with_a_known_representation_gives_it_back(sign, chi):
    rng = np.random.default_rng(chi)
    turn = random_unitary(rng, 3)
    u, bond = turn @ turn.T, np.kron([[0, 1], [sign, 0]], np.eye(chi // 2))
    (tensor,) = random_tensors(rng, [chi], dim=3)
    tensor = tensor + np.einsum("ab,st,btc,dc->asd", bond, u, tensor.conj(), bond, optimize=True)
    state = mq.InfiniteMPS(regauged(rng, [tensor]))
    evidence = mq.spt_evidence(state, mq.Symmetry(antiunitary=[u], dim=3))
    (matrix,), (eigenvalue,) = evidence.matrices, evidence.eigenvalues
    assert evidence.value == sign
    assert abs(eigenvalue) == pytest.approx(1, abs=1e-10)
    assert matrix @ matrix.conj() == pytest.approx(sign * np.eye(chi), abs=1e-8)
    assert mq.spt_invariant(state, "time-reversal") == 0


def test_a_z3_by_z3_state_gives_a_cube_root_of_unity():
    shift, clock = np.roll(np.eye(3), 1, 0), np.diag(np.exp(2j * np.pi * np.arange(3) / 3))
    power = np.linalg.matrix_power
    tensor = np.stack(
        [power(shift, a) @ power(clock, b) for a in range(3) for b in range(3)], axis=1
    )
    symmetry = mq.Symmetry([np.kron(clock, np.eye(3)), np.kron(np.eye(3), clock)], dim=9)
    value = mq.spt_invariant(mq.InfiniteMPS([tensor]), symmetry)
    assert value**3 == pytest.approx(1)
    assert value.real == pytest.approx(-0.5)


def test_broken_follows_from_the_accuracy_of_the_state():
    tilted = [np.array([[[1 + 1e-4], [1 - 1e-4]]])]
    assert mq.spt_invariant(mq.InfiniteMPS(tilted)) == 0
    assert mq.spt_invariant(mq.InfiniteMPS(tilted, accuracy=1e-7)) == 1
    vague = mq.InfiniteMPS([np.array([[[1.3], [0.7]]])], accuracy=0.1)
    assert np.isnan(mq.spt_invariant(vague))
    assert mq.phase(vague) == "unresolved"


@pytest.mark.parametrize(("lam", "label"), [(0.49, "SB"), (0.51, "trivial")])
def test_the_phase_is_right_close_to_a_transition_even_from_bare_tensors(lam, label):
    state = mq.ground_state(mq.Hamiltonian({"ZZ": lam - 1, "Y": -lam})).state
    assert mq.phase(state) == label
    assert mq.phase(mq.InfiniteMPS(regauged(np.random.default_rng(0), state.tensors))) == label


@pytest.mark.parametrize(
    ("terms", "symmetry", "label"),
    [
        ({"ZXZ": 0.8, "YXY": 0.1}, "z2xz2t", "SPT"),
        ({"ZXZ": 0.1, "YXY": 0.8}, "z2xz2t", "other"),
        ({"ZXZ": 0.1, "YXY": 0.8}, "time-reversal", "trivial"),
        ({"YY": -1, "X": 0.3}, "z2xz2t", "SB"),
        ({"ZXZ": -1, "X": -0.5, "XX": -0.2}, "z2xz2", "SPT"),
        ({"ZXZ": -1, "X": -2}, "z2xz2", "trivial"),
        ({"ZIZ": -1, "X": -0.5}, "z2xz2", "SB"),
    ],
)
def test_phases_of_ground_states(terms, symmetry, label):
    assert mq.phase(mq.ground_state(mq.Hamiltonian(terms)).state, symmetry) == label


@pytest.mark.parametrize(
    ("name", "lam", "label"), [("h2", 0.25, "SPT"), ("h2", 0.75, "trivial"), ("h4", 0.5, "SB")]
)
def test_the_bulk_of_a_finite_chain_has_the_phase_of_the_infinite_one(name, lam, label):
    finite = mq.ground_state(mq.model(name, lam=lam), length=60).state
    infinite = mq.ground_state(mq.model(name, lam=lam)).state
    assert mq.phase(finite) == label
    assert mq.ti_order(finite) == pytest.approx(mq.ti_order(infinite), abs=1e-4)


def test_a_finite_cat_state_is_broken():
    copy = mq.fixed_point("ghz").tensors[0]
    cat = mq.FiniteMPS([copy.sum(0, keepdims=True), *[copy] * 20, copy.sum(2, keepdims=True)])
    assert mq.expectation_value(cat, "X" * 22) == pytest.approx(1)
    assert mq.spt_invariant(cat) == 0


def test_what_has_no_invariant_is_refused():
    with pytest.raises(mq.InputError, match="no single invariant"):
        mq.spt_invariant(mq.fixed_point("plus"), "z2xz2t")
    with pytest.raises(mq.InputError, match="did you mean 'time-reversal'"):
        mq.spt_invariant(mq.fixed_point("plus"), "time reversal")
    with pytest.raises(mq.InputError, match="dimension 2, not 3"):
        mq.spt_invariant(mq.fixed_point("aklt"), mq.Symmetry(antiunitary=[dense("X")]))
