import pickle

import numpy as np
import pytest

import mpsqcnn as mq
from free_fermions import (
    FreeChain,
    cluster_ising_length,
    cluster_ising_terms,
    in_basis,
    random_basis,
)

MOMENTA = np.linspace(-np.pi, np.pi, 7)


@pytest.mark.parametrize("h", [0.5, 0.9, 1.1, 2])
def test_the_dispersion_of_spin_flips_and_domain_walls_in_any_basis(h):
    basis = random_basis(np.random.default_rng(round(10 * h)))
    found = mq.ground_state(mq.Hamiltonian(**in_basis({"ZZ": -1, "X": -h}, basis)))
    exact = 2 * np.sqrt(1 + h**2 - 2 * h * np.cos(MOMENTA))
    assert mq.dispersion(found, MOMENTA) == pytest.approx(exact, abs=1e-5)
    assert found.gap == pytest.approx(exact.min() * (1 + (h < 1)), abs=1e-5)
    assert mq.dispersion(found, 0, domain_walls=False) > found.gap - 1e-5


def test_a_band_that_is_not_symmetric_in_momentum():
    found = mq.ground_state(
        mq.Hamiltonian({"Cd0 C1 + h.c.": np.exp(0.7j), "N": 3}, sites="fermion")
    )
    assert mq.dispersion(found, MOMENTA) == pytest.approx(3 + 2 * np.cos(MOMENTA + 0.7), abs=1e-8)
    assert found.gap == pytest.approx(1, abs=1e-5)


def test_a_gap_at_an_incommensurate_momentum():
    terms = cluster_ising_terms(0.8, 0.9, 2)
    assert mq.ground_state(mq.Hamiltonian(terms)).gap == pytest.approx(
        FreeChain(terms).gap, abs=1e-5
    )


@pytest.mark.parametrize(
    ("model", "gap", "within"),
    [
        (mq.model("haldane", d=0), 0.410479, 1e-4),
        (mq.model("ladder"), 0.5025, 1e-3),
        pytest.param(mq.model("xxz", delta=2), 0.3898023, 1e-5, marks=pytest.mark.slow),
        (mq.model("kitaev", mu=1), 1, 1e-5),  # one fermion, though its spins have two walls
    ],
    ids=["haldane", "ladder", "xxz", "kitaev"],
)
def test_known_gaps(model, gap, within):
    assert pickle.loads(pickle.dumps(mq.ground_state(model))).gap == pytest.approx(gap, abs=within)


@pytest.mark.parametrize(
    ("model", "exact"),
    [
        (mq.model("ising", h=0.9), 4.746),
        (mq.model("ising", h=1.1), 10.49),
        (mq.model("haldane", d=0), 6.03),
        (mq.model("xxz", delta=1.5), 21.07),
        (
            mq.model("cluster-ising", g_zxz=2.1, g_zz=0.3, g_x=1.6),
            cluster_ising_length(2.1, 0.3, 1.6),
        ),
    ],
    ids=range(5),
)
def test_the_correlation_length_is_that_of_the_chain(model, exact):
    found = mq.ground_state(model)
    assert abs(found.correlation_length - exact) < min(0.05 * exact, found.correlation_length_error)
    assert found.state.correlation_length() < 0.95 * exact


def test_exact_tensors_are_not_extrapolated():
    found = mq.ground_state(mq.model("bilinear-biquadratic", beta=1 / 3))
    assert found.correlation_length == pytest.approx(1 / np.log(3), abs=1e-4)
    assert found.correlation_length_error == 0


def test_what_has_no_dispersion_is_refused():
    hamiltonian = mq.model("ising", h=2)
    with pytest.raises(mq.InputError, match="needs an infinite chain"):
        mq.dispersion(mq.ground_state(hamiltonian, 8), [0])
    with pytest.raises(mq.InputError, match="the result of ground_state"):
        mq.dispersion(hamiltonian, [0])
    with pytest.raises(mq.InputError, match="momenta"):
        mq.dispersion(mq.ground_state(hamiltonian), [np.nan])
