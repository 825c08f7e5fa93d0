import numpy as np
import pytest
from tenpy.algorithms import dmrg
from tenpy.algorithms.exact_diag import ExactDiag
from tenpy.models.clock import ClockChain
from tenpy.models.fermions_spinless import FermionChain
from tenpy.models.hubbard import BoseHubbardChain, FermiHubbardChain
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


@pytest.mark.parametrize(
    ("kind", "options", "sector"),
    [
        (SpinChain, {"hz": 1.5, "hx": 0.2, "conserve": None}, {}),
        (SpinChain, {"hz": 0.9, "conserve": "Sz"}, {}),
        (SpinChain, {"S": 1, "Jx": 0.4, "D": 3, "hz": 0.3, "conserve": "parity"}, {}),
        (TFIChain, {"g": 1.5}, {}),
        (ClockChain, {"q": 3, "g": 2.0}, {}),
        (BoseHubbardChain, {"n_max": 2, "U": 12, "filling": 1}, {}),
        (FermionChain, {"V": 8, "mu": 0.3}, {"filling": 0.5}),
        (FermiHubbardChain, {"U": 8}, {"filling": 1, "magnetisation": 0.5}),
    ],
)
@pytest.mark.parametrize("boundary", ["finite", "infinite"])
def test_a_state_goes_back_on_its_models_own_sites(kind, options, sector, boundary, tmp_path):
    length = 6 if boundary == "finite" else 2
    if boundary == "infinite" and options.get("conserve") == "Sz":
        options = options | {"hz": 3}
    model = kind({"L": length, "bc_MPS": boundary, **options})
    found = mq.ground_state(model, **sector)
    mq.save_state(found.state, tmp_path / "state.npz")
    psi = mq.to_tenpy(mq.load_state(tmp_path / "state.npz"))
    assert type(psi.sites[0]) is type(model.lat.site(0))
    assert psi.norm_test().max() < 1e-4
    energy = model.H_MPO.expectation_value(psi) / (length if boundary == "finite" else 1)
    assert energy == pytest.approx(found.energy, abs=1e-7)
    assert mq.from_tenpy(psi).density_matrix(2) == pytest.approx(
        found.state.density_matrix(2), abs=1e-5
    )


def test_the_sector_of_a_model_that_conserves_its_particles():
    model = BoseHubbardChain({"L": 6, "n_max": 2, "U": 8, "filling": 1, "conserve": "N"})
    assert 6 * mq.ground_state(model).energy == pytest.approx(-2.37816, abs=1e-5)
    with pytest.raises(mq.InputError, match="say which sector you want, as in filling=1"):
        mq.ground_state(FermiHubbardChain({"L": 4, "U": 8}))


def test_grouped_sites_are_taken_apart_and_put_together_again():
    psi = mq.to_tenpy(mq.fixed_point("aklt").with_cell(2))
    psi.group_sites(2)
    state = mq.from_tenpy(psi)
    assert (state.dim, mq.phase(state), mq.phase(state, "z2xz2")) == (3, "SPT", "SPT")
    assert mq.to_tenpy(state).expectation_value("Sz0 Sz1") == pytest.approx(-4 / 9)


def test_a_grouped_model():
    options = {"L": 6, "hz": 0.9, "Jz": 0.4, "conserve": "Sz"}
    model, plain = SpinChain(dict(options)), mq.ground_state(SpinChain(dict(options)))
    model.group_sites(2)
    found = mq.ground_state(model)
    assert found.energy == pytest.approx(plain.energy, abs=1e-9)
    assert model.H_MPO.expectation_value(mq.to_tenpy(found.state)) == pytest.approx(
        6 * plain.energy
    )


@pytest.mark.parametrize("sites", [[0], [2, 3]])
def test_an_mpo_with_factors_on_its_identity_channels(sites):
    model = TFIChain({"L": 8, "g": 0.7})
    plain = 8 * mq.ground_state(model).energy
    model.H_MPO = model.H_MPO.plus_identity(3, 2, sites)
    assert 2 * plain == pytest.approx(-16.6112, abs=1e-4)
    assert 8 * mq.ground_state(model).energy == pytest.approx(3 + 2 * plain, abs=1e-7)


@pytest.mark.parametrize("cell", [1, 2, 4])
def test_a_cat_stays_a_cat(cell):
    psi = mq.to_tenpy(mq.fixed_point("ghz").with_cell(cell))
    assert psi.expectation_value("Sigmaz") == pytest.approx(0)
    assert psi.entanglement_entropy() == pytest.approx(np.log(2))
    assert len(mq.from_tenpy(psi).branches) == 2


@pytest.mark.slow
def test_a_long_model_does_not_overflow_and_a_segment_is_named():
    model = SpinChain({"S": 1, "L": 700, "hz": 9})
    assert mq.ground_state(model).energy == pytest.approx(699 / 700 - 9, abs=1e-8)
    psi = mq.to_tenpy(mq.fixed_point("aklt").with_cell(2))
    with pytest.raises(mq.InputError, match="segment has open bonds"):
        mq.from_tenpy(psi.extract_segment(0, 3))


def test_a_study_of_tenpy_models(tmp_path):
    def model(g):
        return TFIChain({"g": g, "L": 2, "bc_MPS": "infinite"})

    study = {"model": model, "parameters": {"g": [0.3, 3]}, "symmetry": {"unitary": "Z"}}
    table = mq.sweep(
        study | {"measurements": {"z": "expectation_value(Sigmaz)"}}, tmp_path, workers=2
    )
    assert table["phase"].tolist() == ["SB", "trivial"]
    assert (table["energy"][1], table["z"][1] > 0.9) == (pytest.approx(-3.08392885, abs=1e-7), True)
    assert "Z2, from Z on every site" in table.attrs["symmetries"]
