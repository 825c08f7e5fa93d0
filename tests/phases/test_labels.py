import numpy as np
import pytest

import mpsqcnn as mq


def test_a_symmetry_that_the_hamiltonian_lacks_is_refused():
    state = mq.ground_state(mq.Hamiltonian({"XX": -1, "Z": -5})).state
    assert mq.phase(state) == "trivial"
    assert mq.spt_invariant(state, "time-reversal") == 0
    with pytest.raises(mq.InputError, match="time-reversal"):
        mq.phase(state, "time-reversal")
    with pytest.raises(mq.InputError, match="time-reversal"):
        mq.QCNN.pretrained("time-reversal-8").predict(state)


@pytest.mark.parametrize("digits", [3, 4, 6])
def test_rounded_tensors_are_judged_by_their_digits(digits):
    gauge = np.random.default_rng(digits).normal(size=(2, 2, 2)) @ [1, 1j]
    tensor = np.einsum(
        "ab,bsc,cd->asd", gauge, mq.fixed_point("aklt").tensors[0], np.linalg.inv(gauge)
    )
    assert mq.phase(mq.InfiniteMPS([tensor.round(digits)]), "z2xz2") == "SPT"


@pytest.mark.parametrize(("delta", "label"), [(1, "unresolved"), (2, "SB")])
def test_truncation_alone_does_not_order_imported_tensors(delta, label):
    found = mq.ground_state(
        mq.model("xxz", delta=delta), chi_max=24, algorithm="tenpy", max_sweeps=60
    )
    imported = mq.InfiniteMPS(found.state.tensors)
    assert mq.phase(imported, mq.Symmetry(["X", "Z"])) == label


def test_a_study_with_no_symmetry_uses_all_and_turns_its_network(caplog):
    table = mq.sweep({"terms": {"XX": -1, "Z": "-h"}, "parameters": {"h": [0.4, 1, 3]}}, workers=1)
    assert table["phase"].tolist() == ["SB", "gapless", "trivial"]
    assert table["phase_name"].tolist() == ["ferromagnet along x", "Ising, c = 1/2", "trivial"]
    assert table["degeneracy"][[0, 2]].tolist() == [2, 1]
    assert table["central_charge"][1] == pytest.approx(0.5, abs=0.03)
    assert table["qcnn_phase"][[0, 2]].tolist() == ["SB", "trivial"]
    assert "z axis along" in caplog.text


def test_a_study_takes_no_network_where_none_fits():
    terms = {"ZZ": -1, "X": "-h", "Z": 0.2, "ZY": 0.1, "Y": 0.3}
    table = mq.sweep({"terms": terms, "parameters": {"h": [0.5, 2]}}, workers=1)
    assert (table["phase"].tolist(), "qcnn_phase" in table) == (["trivial"] * 2, False)


def test_a_named_symmetry_judges_the_label_and_not_the_name():
    study = {"terms": {"YY": -1, "X": "-h"}, "parameters": {"h": [0.5, 2]}}
    table = mq.sweep(study | {"symmetry": "time-reversal"}, workers=1)
    assert table["phase"].tolist() == ["trivial"] * 2
    assert table["phase_name"].tolist() == ["ferromagnet along y", "trivial"]


def test_a_stored_gapless_point_is_named_again_under_another_symmetry(tmp_path):
    study = {"model": "ising", "parameters": {"h": [1, 2]}}
    first = mq.sweep(study, tmp_path, workers=1)
    second = mq.sweep(study | {"symmetry": "z2xz2t", "networks": []}, tmp_path, workers=1)
    assert first["phase"].tolist() == second["phase"].tolist() == ["gapless", "trivial"]
