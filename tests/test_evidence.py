from dataclasses import replace
from math import inf, nan

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.special import ellipe

import mpsqcnn as mq
from mpsqcnn._support.uncertainty import with_uncertainty


@pytest.fixture(scope="module")
def paramagnet():
    return mq.ground_state(mq.Hamiltonian({"ZZ": -1, "X": -3}))


def curves(figure):
    return {line.get_label(): line.get_xydata().T for line in figure.axes[0].lines}


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.968472, 0.00123, "0.9685 ± 0.0012"),
        (0.99999, 0.00996, "1.000 ± 0.010"),
        (-1e-7, 0.02, "0.000 ± 0.020"),
        (-1.27323951612, 2.9e-8, "-1.273239516 ± 2.9e-08"),
        (1.23456e-12, 2e-15, "1.2346e-12 ± 2.0e-15"),
        (0.123456789, 0, "0.123457"),
        (2, nan, "2"),
        (inf, 1, "inf"),
    ],
)
def test_a_value_is_rounded_to_its_uncertainty(value, error, text):
    assert with_uncertainty(value, error) == text


def test_a_ground_state_prints_an_error_bar_that_holds_the_exact_energy(paramagnet):
    _, _, energy, _, error, *_ = repr(paramagnet).split()
    assert abs(float(energy) + 8 / np.pi * ellipe(3 / 4)) < float(error) < 1e-8
    assert repr(paramagnet).endswith("cell 1, converged>")
    assert "not converged: why" in repr(replace(paramagnet, converged=False, reason="why"))


def test_other_results_print_in_a_line():
    cluster, network = mq.fixed_point("cluster"), mq.load_circuit("time-reversal-8")
    assert repr(mq.spt_evidence(cluster)).startswith("<Invariant: -1, measured -1,")
    assert repr(network.vote(cluster, 100)).startswith("<Vote: SPT, from 100 shots")
    output = mq.Output(np.array([0.123456, 0.876544]), 0.0012, "mpo", 8)
    assert repr(output) == "<Output: [0.1235 ± 0.0012, 0.8765 ± 0.0012], by mpo, bond 8>"


def test_a_local_value_at_a_wave_vector():
    spins = [np.eye(2)[k].reshape(1, 2, 1) for k in (0, 1, 0)]
    for state in (mq.InfiniteMPS(spins), mq.FiniteMPS(spins * 10)):
        for q in (0, 2 * np.pi / 3, -2 * np.pi / 3, np.pi, 1, 2 * np.pi):
            sites = np.arange(60_000)
            exact = np.mean(np.exp(-1j * q * sites) * np.array([1, -1, 1])[sites % 3])
            assert mq.expectation_value(state, "Z", wave_vector=q) == pytest.approx(exact, abs=1e-4)
    assert isinstance(mq.expectation_value(state, "ZZ", wave_vector="pi"), float)
    with pytest.raises(mq.InputError, match="leave out start"):
        mq.expectation_value(state, "Z", 1, wave_vector=0)


def test_the_spectrum_shows_its_degeneracies(tmp_path):
    cluster = {"terms": {"ZXZ": "1 - h", "X": "h"}, "parameters": {"h": [0, 1]}, "networks": []}
    table = mq.sweep(cluster, tmp_path, workers=1)
    drawn = curves(mq.plot_entanglement_spectrum(mq.load_study(tmp_path)))
    assert [*drawn["2"].ravel(), *drawn["1"].ravel()] == pytest.approx([0, np.log(2), 1, 0])
    with pytest.raises(mq.InputError, match="load_study"):
        mq.plot_entanglement_spectrum(table)


def test_the_aklt_chains_correlations_alternate_and_decay():
    axes = Figure().subplots()
    drawn = curves(mq.plot_correlations(mq.fixed_point("aklt"), "Sz", "Sz", 6, axes=axes))
    for sign, distances in (("negative", [1, 3, 5]), ("positive", [2, 4, 6])):
        assert drawn[sign] == pytest.approx(
            np.array([distances, 4 / 3 / 3.0 ** np.array(distances)])
        )
    assert (axes.get_xscale(), axes.get_yscale()) == ("linear", "log")
    assert any("= 0.91" in label for label in drawn)
    with pytest.raises(mq.InputError, match="zero at every distance"):
        mq.plot_correlations(mq.fixed_point("cluster"), "Z", "Z")


def test_the_scaling_line_has_the_slope_of_c():
    samples = tuple((chi, chi**2, 0.3 + np.log(chi**2) / 12) for chi in (4, 8, 16))
    phase = mq.Phase(
        "gapless", "Ising", central_charge=0.5, central_charge_error=0.02, scaling=samples
    )
    logs, entropies = curves(mq.plot_scaling(phase))["c = 0.500 ± 0.020"]
    assert entropies == pytest.approx(0.3 + logs / 12)
    with pytest.raises(mq.InputError, match="no central charge"):
        mq.plot_scaling(mq.Phase("trivial", "trivial"))


def test_the_ising_chains_dispersion(paramagnet):
    ((turns, energies),) = curves(mq.plot_dispersion(paramagnet, 5)).values()
    assert energies == pytest.approx(2 * np.sqrt(10 - 6 * np.cos(np.pi * turns)), abs=1e-3)
