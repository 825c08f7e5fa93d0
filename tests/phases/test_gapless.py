import numpy as np
import pytest

import mpsqcnn as mq
import textbook
from free_fermions import FreeChain

QUICK = [
    ("ising", {"h": 1}, "Ising, c = 1/2", 0.5),
    ("kitaev", {"mu": 2}, "Ising, c = 1/2", 0.5),
    ("obrien-fendley", {"g": 0.428}, "tricritical Ising, c = 7/10", 0.7),
    ("potts", {"h": 1}, "three-state Potts, c = 4/5", 0.8),
    ("haldane", {"d": 0.96847}, "Luttinger liquid, c = 1", 1),
]


@pytest.mark.parametrize(("model", "parameters", "name", "charge"), QUICK, ids=str)
def test_central_charges_in_a_random_basis(model, parameters, name, charge):
    found = mq.identify(mq.ground_state(textbook.in_random_basis(model, parameters)))
    assert (found.label, found.name) == ("gapless", name)
    assert abs(found.central_charge - charge) < min(0.03, found.central_charge_error)
    assert f"up to ξ = {found.scaling_length:.0f} sites" in " ".join(str(found).split())


@pytest.mark.parametrize("delta", [-0.4, 0.6])
def test_the_luttinger_parameter_against_the_bethe_ansatz(delta):
    found = mq.identify(mq.ground_state(mq.model("xxz", delta=delta)))
    exact = np.pi / 2 / (np.pi - np.arccos(delta))
    assert found.luttinger_parameter == pytest.approx(exact, rel=0.02)


def test_the_floating_phase_is_incommensurate():
    found = mq.identify(mq.ground_state(mq.model("annni", kappa=0.8, h=0.45)))
    assert found.name == "incommensurate, c = 1"
    assert 0.4 * np.pi < found.wave_vector < 0.49 * np.pi


@pytest.mark.slow
def test_a_fermi_pocket_that_no_cell_holds():
    terms = {"ZZ": 1, "X": 0.3, "ZY": 1, "YZ": -1}
    found = mq.identify(mq.ground_state(mq.Hamiltonian(terms), chi_max=16))
    assert FreeChain(terms).central_charge() == 1
    assert found.name == "incommensurate, c = 1"
    assert abs(found.central_charge - 1) < found.central_charge_error


@pytest.mark.parametrize(("h", "name"), [(1.005, "trivial"), (0.998, "ferromagnet")])
def test_a_gap_at_hundreds_of_sites_is_still_found(h, name):
    assert mq.identify(mq.ground_state(mq.model("ising", h=h))).name == name


def test_a_quadratic_band_touching_has_no_central_charge():
    found = mq.identify(mq.ground_state(mq.Hamiltonian({"XX": -1, "YY": -1, "Z": -2})))
    assert (found.label, found.central_charge) == ("gapless", None)
