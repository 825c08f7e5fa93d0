import numpy as np
import pytest

import mpsqcnn as mq
from free_fermions import dense
from mpsqcnn.operators.invariance import breaking_term
from mpsqcnn.operators.models import MODELS
from mpsqcnn.operators.symmetry import as_symmetry


def from_mpo(hamiltonian, sites):
    row = hamiltonian.mpo[0][0]
    for site in range(1, sites):
        row = np.einsum("aij,abkl->bikjl", row, hamiltonian.mpo[site % hamiltonian.cell])
        row = row.reshape(len(row), row.shape[1] * row.shape[2], -1)
    return row[-1]


def test_the_mpo_is_the_sum_of_the_terms():
    terms = {"ZXZ": 1.0, "ZIIY": [0.5, -2, 3], "zz": [0.25, 0.75], " X ": -0.3, "I": 2}
    expected = sum(
        np.resize(value, 6)[start] * dense(("I" * start + string).ljust(6, "I"))
        for text, value in terms.items()
        for string in [text.strip().upper()]
        for start in range(7 - len(string))
    )
    hamiltonian = mq.Hamiltonian(terms)
    assert (hamiltonian.cell, hamiltonian.range) == (6, 4)
    assert from_mpo(hamiltonian, 6) == pytest.approx(expected)


def test_a_leading_identity_moves_the_starting_site():
    moved, plain = mq.Hamiltonian({"IZZ": [1, 2, 3]}), mq.Hamiltonian({"ZZ": [3, 1, 2]})
    assert from_mpo(moved, 5) == pytest.approx(from_mpo(plain, 5))


def test_two_spins_one_have_the_levels_of_total_spin():
    levels = np.linalg.eigvalsh(from_mpo(mq.model("haldane", d=0), 2))
    assert levels == pytest.approx([-2] + [-1] * 3 + [1] * 5)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"ZQ": 1}, "unknown operator 'Q' in 'ZQ'"),
        ({"ZZ": 1j}, "not Hermitian"),
        ({"ZZ": [1, np.nan]}, "not finite"),
        ({"ZZ": np.inf}, "not finite"),
        ({"ZZ": "1"}, "must be a number"),
        ({"ZZ": []}, "must be a number"),
        ({"": 1}, "must be a string of operators"),
        ({"Rx": 1}, "not Hermitian"),
        ({"Z" * 25: 1}, "more than 24 sites"),
        ({"Z": [1] * 5, "X": [1] * 7}, "not 35"),
        ({}, "a dict of 1 to"),
    ],
)
def test_bad_terms_are_refused(terms, cause):
    with pytest.raises(mq.InputError, match=cause):
        mq.Hamiltonian(terms)


def test_bad_models_are_refused():
    with pytest.raises(mq.InputError, match="did you mean 'cluster-ising'"):
        mq.model("cluster-isnig")
    with pytest.raises(mq.InputError, match="needs a value for lam"):
        mq.model("h1")
    with pytest.raises(mq.InputError, match="use Sx or Rx"):
        mq.Hamiltonian({"XX": 1}, spin=1)


@pytest.mark.parametrize("model", [m for m in MODELS.values() if m.symmetry], ids=lambda m: m.name)
def test_each_model_has_its_symmetry(model):
    hamiltonian = model(**dict.fromkeys(model.parameters, 0.3))
    assert breaking_term(hamiltonian, as_symmetry(model.symmetry, hamiltonian.sites)) is None


def test_the_term_that_breaks_a_symmetry_is_named():
    reversal, quarter_turn = as_symmetry("time-reversal"), mq.Symmetry([np.diag([1, 1j])])
    assert breaking_term(mq.Hamiltonian({"ZZ": 1, "XZ": 1e-6}), reversal) == "XZ"
    assert breaking_term(mq.Hamiltonian({"ZZ": 1, "Z": 0}), reversal) is None
    assert breaking_term(mq.Hamiltonian({"XX": 1, "YY": 1, "Z": 2}), quarter_turn) is None
    assert breaking_term(mq.Hamiltonian({"XX": 1, "YY": 0.5, "Z": 2}), quarter_turn) == "XX"
