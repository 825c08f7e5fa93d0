import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import mpsqcnn as mq
from mpsqcnn.study import points
from mpsqcnn.study.summary import summary

RELEASED = Path(__file__).parents[1] / "formats"


def ising(fields, **more):
    return {"terms": {"ZZ": -1, "X": "-h"}, "parameters": {"h": fields}, "networks": [], **more}


def magnetisation(state):
    return state.density_matrix(1).diagonal().real @ [1, -1]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ising")
    return folder, mq.sweep(ising([0.2, 0.4, 3]), folder, workers=1)


def test_a_loaded_study_has_the_table_and_the_states(finished):
    folder, table = finished
    study = mq.load_study(folder)
    pd.testing.assert_frame_equal(study.table, table, check_exact=True)
    assert study.table.attrs["symmetries"] == table.attrs["symmetries"]
    assert study.transitions.empty
    assert repr(study).splitlines()[:2] == ["3 points: 2 SB, 1 trivial", "     2 ferromagnet"]
    assert mq.draw_panel(Figure().subplots(), study.table, "entropy").lines
    reversed_rows = study.table.iloc[::-1].reset_index()
    for row in (1, -2, reversed_rows.iloc[1], [*table.itertuples()][1], table[1:2], {"h": 0.4}):
        assert magnetisation(study.state(row)) == pytest.approx(0.84 ** (1 / 8), abs=1e-6)
    assert mq.identify(study.state(2)).name == "trivial"


@pytest.mark.parametrize(
    ("row", "cause"), [(3, "row number"), (0.4, "whole number"), ({"h": 7}, "no point at h = 7")]
)
def test_a_row_that_is_not_there_is_refused(finished, row, cause):
    with pytest.raises(mq.InputError, match=cause):
        mq.load_study(finished[0]).state(row)


@pytest.mark.parametrize("name", ["study-1", "refined-study-1", "study-2", "study-4"])
def test_each_released_folder_gives_its_states(name):
    study = mq.load_study(RELEASED / name)
    for row in study.table.itertuples():
        assert study.state(row).entropy() == pytest.approx(row.entropy, abs=1e-12)
    assert ("SB to trivial at lam = 0.62 ± 0.18" in repr(study)) == name.startswith("refined")


def test_a_state_that_cannot_be_found_is_an_error(tmp_path):
    with pytest.raises(mq.InputError, match="no finished study"):
        mq.load_study(tmp_path)
    with pytest.raises(mq.InputError, match=r"h = 0\.2 is missing"):
        mq.load_study(RELEASED / "study-3").state(0)
    table = shutil.copytree(RELEASED / "study-1", tmp_path / "old") / "results.csv"
    table.write_text(table.read_text().replace("-1.0000000000000013", "-1.0"))
    with pytest.raises(mq.InputError, match="shares its energy"):
        mq.load_study(table.parent).state(0)


def test_a_function_is_measured_afresh_on_stored_states(finished, tmp_path, monkeypatch):
    folder = shutil.copytree(finished[0], tmp_path / "study")
    monkeypatch.setattr(points, "_solved", None)
    first = mq.sweep(ising([0.2, 0.4], measurements=[magnetisation]), folder, workers=1)
    assert first["magnetisation"].tolist() == pytest.approx([0.96 ** (1 / 8), 0.84 ** (1 / 8)])
    functions = {"magnetisation": lambda _: 1 + 2j, "bad": lambda _: 1 / 0, "text": str}
    row = mq.sweep(ising([0.2], measurements=functions), folder, workers=1).iloc[0]
    assert (row["magnetisation"], row["magnetisation:imag"], row["phase"]) == (1, 2, "SB")
    assert "bad: ZeroDivisionError" in row["error"]
    assert "text: it must return one number" in row["error"]
    aside = mq.load_study(sorted(folder.glob("earlier/*"))[0])
    assert magnetisation(aside.state(0)) > 0.99


@pytest.mark.slow
def test_a_lambda_reaches_the_workers():
    factor = 2
    study = ising([2, 3], measurements={"twice": lambda state: factor * state.entropy()})
    table = mq.sweep(study, workers=2)
    assert table["twice"].tolist() == pytest.approx(2 * table["entropy"])


@pytest.mark.parametrize(
    ("measurements", "cause"),
    [
        ([lambda _: 1, lambda _: 2], "two measurements"),
        ({"a": 3}, "text, or a function"),
        ({"energy": magnetisation}, "cannot be named"),
        ({"energy": "fidelity(h)"}, "cannot be named"),
        (["fidelity"], "needs a direction"),
        (["fidelity(k)"], "unknown swept parameter"),
    ],
)
def test_bad_measurements_are_refused(measurements, cause):
    plane = {"terms": {"ZZ": "j", "X": "h"}, "parameters": {"j": [1, 2], "h": [1, 2]}}
    with pytest.raises(mq.InputError, match=cause):
        mq.sweep({**plane, "networks": [], "measurements": measurements})


@pytest.mark.parametrize(("h", "exact"), [(0.5, 1 / 12), (2, 1 / 192)])
def test_the_ising_chains_fidelity_susceptibility(h, exact):
    study = ising([h - 0.01, h, h + 0.01], measurements=["fidelity", "fidelity_susceptibility"])
    table = mq.sweep(study, workers=1)
    assert table["fidelity_susceptibility"][1] == pytest.approx(exact, rel=1e-3)
    assert 1 - table["fidelity"][1] == pytest.approx(exact * 0.01**2 / 2, rel=0.02)
    assert np.isnan(table["fidelity"][2])


def test_fidelities_in_a_plane_are_those_of_single_spins(tmp_path):
    study = {
        "terms": {"Z": "a", "X": "b"}, "parameters": {"a": [1, 2], "b": [1, 3]}, "networks": [],
        "measurements": {"along_a": "fidelity(a)", "along_b": "fidelity(parameter=b)"},
    }  # fmt: skip
    for _ in ("solved", "stored"):
        row = mq.sweep(study, tmp_path, workers=1).iloc[0]
        assert row["along_a"] == pytest.approx(np.cos((np.arctan(1 / 2) - np.pi / 4) / 2))
        assert row["along_b"] == pytest.approx(np.cos((np.arctan(3) - np.pi / 4) / 2))


def test_the_summary_of_transitions():
    table = pd.DataFrame({"phase": ["SB", "trivial"]})
    found = {"h": 0.968472, "uncertainty": 0.00123, "before": "A", "after": "B"}
    continuous = found | {"kind": "continuous", "central_charge": 0.503}
    first_order = found | {"kind": "first-order", "central_charge": np.nan}
    table.attrs = {"outline": {"swept": ["h"]}, "transitions": [continuous, first_order]}
    assert summary(table).splitlines()[1:] == [
        "A to B at h = 0.9685 ± 0.0012, continuous, c = 0.50",
        "A to B at h = 0.9685 ± 0.0012, first-order",
    ]
    back = found | {"before": "B", "after": "A"}
    table.attrs = {"outline": {"swept": ["h", "j"]}, "transitions": [found, back]}
    assert summary(table).splitlines()[1:] == ["2 boundary points between A and B"]
