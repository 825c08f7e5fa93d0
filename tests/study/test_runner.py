import os

import numpy as np
import pandas as pd
import pytest

import mpsqcnn as mq
from free_fermions import FreeChain, cluster_ising_length, cluster_ising_phase, cluster_ising_terms
from mpsqcnn._support.workers import Pool
from mpsqcnn.groundstate import solver

ISING = {"terms": {"ZZ": "lam - 1", "X": "-lam"}, "parameters": {"lam": [0.1, 0.3, 0.7, 0.9]}}


@pytest.fixture
def solved(monkeypatch):
    """The Hamiltonians that reach the solver."""
    calls, original = [], solver.ground_state

    def counting(hamiltonian, **options):
        calls.append(hamiltonian)
        return original(hamiltonian, **options)

    monkeypatch.setattr(solver, "ground_state", counting)
    return calls


def test_the_triangle_against_the_exact_phase_diagram(tmp_path):
    mq.phase_diagram(points=40, out=tmp_path, pdf=True)
    table = pd.read_csv(tmp_path / "results.csv")
    assert " ".join(table.columns[:11]) == (
        "g_zxz g_zz g_x energy converged phase qcnn_phase p_SB p_trivial p_SPT p_unsuccessful"
    )
    assert table.iloc[:, 7:11].sum(axis=1).to_numpy() == pytest.approx(1)
    for row in table.itertuples():
        point = row.g_zxz, row.g_zz, row.g_x
        length, label = cluster_ising_length(*point), cluster_ising_phase(*point)
        assert row.phase == (label if length < 20 else "gapless")
        if length == np.inf:
            charge = 0.5 if row.g_zz == 2 else 1
            is_multicritical = row.phase_name == "multicritical"
            assert is_multicritical == (point == (1, 2, 1))
            assert is_multicritical or row.central_charge == pytest.approx(charge, abs=0.03)
        if length < 4:
            assert row.qcnn_phase == label
            assert row.energy == pytest.approx(
                FreeChain(cluster_ising_terms(*point), 256).energy, abs=1e-7
            )
    assert (tmp_path / "phase-diagram.pdf").read_bytes().startswith(b"%PDF")
    picture = (tmp_path / "phase-diagram.png").read_bytes()
    (tmp_path / "phase-diagram.png").unlink()
    mq.plot(tmp_path)
    assert (tmp_path / "phase-diagram.png").read_bytes() == picture


def test_stored_states_are_reused_but_never_stale_or_damaged_ones(tmp_path, solved):
    first = mq.sweep(ISING, tmp_path, workers=1)
    assert first["phase"].tolist() == ["SB", "SB", "trivial", "trivial"]
    assert mq.sweep(ISING, tmp_path, workers=1).equals(first)
    more = {
        "measurements": {"order": "correlation_function(Z, Z)"},
        "networks": ["time-reversal-4", "cluster-1"],
    }
    extended = mq.sweep(ISING | more, tmp_path, workers=1)
    assert len(solved) == 4
    assert extended["order"][1] == pytest.approx((1 - (3 / 7) ** 2) ** 0.25, abs=1e-5)
    assert not np.allclose(extended["p_SB"], first["p_SB"])

    cut, flipped, *_ = sorted(tmp_path.glob("points/*.npz"))
    cut.write_bytes(cut.read_bytes()[:300])
    data = bytearray(flipped.read_bytes())
    data[data.index(b"state_0_tensor_0.npy") + 180] ^= 1
    flipped.write_bytes(data)
    assert mq.sweep(ISING, tmp_path, workers=1).equals(first)
    assert len(solved) == 6

    mq.sweep(ISING | {"solver": {"svd_min": 1e-4}}, tmp_path, workers=1)
    changed = mq.sweep(
        ISING | {"terms": {"ZZ": "2 * (lam - 1)", "X": "-2 * lam"}}, tmp_path, workers=1
    )
    assert len(solved) == 14
    assert changed["energy"].to_numpy() == pytest.approx(2 * first["energy"].to_numpy())


def test_shards_cover_the_study_and_a_last_run_gathers_them(tmp_path, solved):
    for shard in ("1/3", "2/3", "3/3"):
        mq.sweep(ISING, tmp_path, workers=1, shard=shard)
    assert not (tmp_path / "results.csv").exists()
    assert len(mq.sweep(ISING, tmp_path, workers=1)) == len(solved) == 4


def test_a_failing_point_is_recorded_and_the_others_go_on(tmp_path, monkeypatch):
    original = solver.ground_state

    def fragile(hamiltonian, **options):
        if hamiltonian.terms[1].coefficients[0] == -0.9:
            raise np.linalg.LinAlgError("no convergence")
        return original(hamiltonian, **options)

    monkeypatch.setattr(solver, "ground_state", fragile)
    table = mq.sweep(
        ISING | {"terms": {"ZZ": "0.1 / (lam - 0.3)", "X": "-lam"}}, tmp_path, workers=1
    )
    assert table["phase"].tolist() == ["SB", "unresolved", "trivial", "unresolved"]
    assert "division by zero" in table["error"][1]
    assert table["error"][3] == "LinAlgError: no convergence"


def test_a_task_that_kills_its_worker_fails_alone():
    with Pool(2) as pool:
        results = dict(pool.each(lambda k: os._exit(1) if k == 2 else k * k, range(7)))
    assert isinstance(results.pop(2), Exception)
    assert results == {k: k * k for k in (0, 1, 3, 4, 5, 6)}


@pytest.mark.filterwarnings("error:constrained_layout")
def test_a_rectangle_marks_periods_that_the_network_never_saw(tmp_path):
    terms, parameters = {"ZZ": -1, "ZIZ": "kappa", "X": "-h"}, {"kappa": [0, 2], "h": [0.2, 6]}
    study = {"terms": terms, "parameters": parameters}
    table = mq.sweep(study | {"solver": {"chi_max": 24, "max_sweeps": 60}}, tmp_path, workers=1)
    assert table["phase"].tolist() == ["SB", "trivial", "SB", "trivial"]
    assert table["period_too_long"].tolist() == [False, False, True, False]


def test_a_finite_chain_with_its_gap():
    table = mq.sweep(ISING | {"solver": {"length": 24, "excitations": 1}}, workers=1)
    assert table["phase"].tolist() == ["SB", "SB", "trivial", "trivial"]
    assert table["gap"].to_numpy() == pytest.approx([0, 0, 0.8, 1.6], abs=0.02)


def test_every_measurement_reaches_the_table_and_the_picture(tmp_path):
    expected = {
        "spt_invariant": -1,
        "spt_invariant(conjugation)": 1,
        "expectation_value(ZXZ)": -1,
        "correlation_function(Z, Z, 3, connected=true)": 0,
        "string_order(ZY, X, YZ)": 1,
        "ti_order(16, gap=inf)": -1 / 8,
        "segment_inversion(8)": 1 / 2,
        "haegeman_order": -1 / 4,
        "partial_reflection(8)": 1,
        "partial_time_reversal(8)": -1,
        "entanglement_spectrum(1)": np.log(2),
    }
    study = {"terms": {"ZXZ": "g"}, "parameters": {"g": [1]}, "measurements": list(expected)}
    row = mq.sweep(study | {"evaluation": {"shots": 2000, "depolarising": 0.01}}, tmp_path).iloc[0]
    assert row[list(expected)].to_dict() == pytest.approx(expected, abs=1e-8)
    assert (row["qcnn_phase"], row["error"]) == ("SPT", "")
    assert row["qcnn_shot_confidence"] > 0.99
    assert len(mq.plot(tmp_path).axes) == len(expected) + 3


def test_users_text_stays_text(tmp_path):
    study = ISING | {"title": r"$\oops$", "measurements": {"=1+1": "entropy", r"_$\x$": "entropy"}}
    mq.sweep(study, tmp_path, workers=1)
    assert ",'=1+1," in (tmp_path / "results.csv").read_text()
    labels = [axes.get_ylabel() for axes in mq.plot(tmp_path).axes]
    assert "=1+1" in labels


def test_sites_matrices_tails_and_sectors_in_a_study_file(tmp_path, solved):
    (tmp_path / "a.toml").write_text("""
        sites = "Fermion"
        filling = "n / 12"
        measurements = { number = "expectation_value(P, 0)" }
        operators.P = [[0, 0], [0, 1]]
        parameters = { n = [3, 12], phi = 0.3 }
        solver.length = 12
        [terms]
        "Cd0 Cr + h.c." = "-exp(i * phi * r) / r^3"
        P = 0.5
    """)
    table = mq.sweep(tmp_path / "a.toml", tmp_path / "out", workers=1)
    distances = np.arange(12) - np.arange(12)[:, None]
    hopping = np.triu(-1 / np.maximum(distances, 1.0) ** 3, 1)
    levels = np.linalg.eigvalsh(hopping, "U") + 0.5
    assert 12 * table["energy"].to_numpy() == pytest.approx([levels[:3].sum(), 6], abs=1e-6)
    assert table["number"][1] == pytest.approx(1)
    assert "U(1), conserving Σ N" in table.attrs["symmetries"]
    assert mq.sweep(tmp_path / "a.toml", tmp_path / "out", workers=1).equals(table)
    assert len(solved) == 2


def test_each_coupling_and_kind_of_site_has_a_key_of_its_own(tmp_path):
    study = {"terms": {"Z0 Zr": "-1/r^alpha", "X": 0.1}, "parameters": {"alpha": [3, 4]}}
    table = mq.sweep(study, tmp_path, workers=2)
    assert table["energy"].to_numpy() == pytest.approx([-1.2021, -1.0823], abs=3e-3)
    assert (table["fit_error"] < 1e-5).all()
    study = {"terms": {"N": "x"}, "parameters": {"x": [-1]}, "symmetry": "none"}
    energies = [mq.sweep(study | {"sites": f"boson-{n}"}, tmp_path)["energy"][0] for n in (2, 3)]
    assert energies == pytest.approx([-2, -3])
