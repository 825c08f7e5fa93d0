import numpy as np
import pytest
from tenpy.algorithms import dmrg
from tenpy.algorithms.exact_diag import ExactDiag
from tenpy.models.spins import SpinChain
from tenpy.models.tf_ising import TFIChain
from tenpy.networks.mps import MPS

import mpsqcnn as mq
from brute_force import random_tensors


def plain_tenpy(model, pattern, **options):
    lattice = model.lat
    psi = MPS.from_lat_product_state(lattice, [[label] for label in pattern])
    dmrg.run(psi, model, {"mixer": True, **options})
    return psi


def test_the_haldane_chain_from_plain_tenpy():
    model = SpinChain({"S": 1, "L": 2, "bc_MPS": "infinite", "conserve": "Sz"})
    truncation = {"chi_max": 110, "svd_min": 1e-6}
    psi = plain_tenpy(
        model,
        ["up", "down"],
        trunc_params=truncation,
        max_E_err=1e-9,
        mixer_params={"disable_after": 10},
    )
    state = mq.from_tenpy(psi)
    assert mq.string_order(state, "Sz", "Rz", "Sz") == pytest.approx(-0.374325, abs=2e-6)
    assert [mq.spt_invariant(state, s) for s in ("time-reversal", "z2xz2", "inversion")] == [-1] * 3


@pytest.mark.parametrize("boundary", ["finite", "infinite"])
@pytest.mark.parametrize("conserve", ["parity", None])
def test_up_stays_up_whatever_is_conserved(conserve, boundary):
    length = 8 if boundary == "finite" else 2
    model = TFIChain({"g": 1.5, "L": length, "bc_MPS": boundary, "conserve": conserve})
    psi = plain_tenpy(model, ["up"], trunc_params={"chi_max": 16, "svd_min": 1e-6})
    state = mq.from_tenpy(psi)
    assert mq.expectation_value(state, "Z", 1) == pytest.approx(
        psi.expectation_value("Sigmaz")[1], abs=1e-8
    )
    assert mq.expectation_value(state, "Z", 1) > 0.8
    assert state.entropy(1) == pytest.approx(psi.entanglement_entropy(bonds=[1])[0], abs=1e-7)


@pytest.mark.parametrize(("bonds", "dim"), [([3, 4], 2), ([3, 3], 3), ([1, 2, 4, 2], 2)])
def test_tenpy_measures_on_an_exported_state_what_we_do(bonds, dim):
    tensors = random_tensors(np.random.default_rng(0), bonds, dim)
    state = (mq.FiniteMPS if bonds[0] == 1 else mq.InfiniteMPS)(tensors)
    psi = mq.to_tenpy(state)
    expected = psi.expectation_value_term([("Sz", 0), ("Sy", 1), ("Sx", 2)])
    assert mq.expectation_value(state, "Sz Sy Sx", 0) == pytest.approx(expected, abs=1e-12)
    assert mq.from_tenpy(psi).density_matrix(3) == pytest.approx(state.density_matrix(3), abs=1e-12)


@pytest.mark.parametrize(
    "options",
    [{"conserve": None}, {"conserve": "Sz"}, {"conserve": "Sz", "explicit_plus_hc": True}],
)
def test_a_finite_tenpy_model(options):
    parameters = {"S": 1, "L": 5, "bc_MPS": "finite", "Jz": 1.3, "D": 0.4, "muJ": 0.3, "hz": 0.2}
    exact = ExactDiag(SpinChain({**parameters, "conserve": None}))
    exact.build_full_H_from_mpo()
    exact.full_diagonalization()
    found = mq.ground_state(SpinChain(parameters | options))
    assert 5 * found.energy == pytest.approx(exact.E.min(), abs=1e-8)


def test_an_infinite_tenpy_model():
    found = mq.ground_state(TFIChain({"g": 3, "L": 2, "bc_MPS": "infinite"}))
    assert found.energy == pytest.approx(-3.08392885, abs=1e-7)
    assert mq.expectation_value(found.state, "Z") > 0.9
    with pytest.raises(mq.InputError, match="expected a Hamiltonian"):
        mq.ground_state({"ZZ": 1})
