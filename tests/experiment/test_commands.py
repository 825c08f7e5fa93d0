import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from qiskit import qasm2
from qiskit.quantum_info import Statevector

import mpsqcnn as mq
import test_cli
from mpsqcnn.study.measured_line import values_in_names

run = test_cli.run  # the fixture


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A ferromagnet along y and a paramagnet, so that the network needs another basis."""
    folder = tmp_path_factory.mktemp("study")
    definition = {"terms": {"YY": -1, "X": "-h"}, "parameters": {"h": [0.1, 5]}}
    mq.sweep(definition, folder, workers=1)
    return folder


def test_an_exported_point_gives_the_studys_probabilities(run, study):
    table = mq.load_study(study).table
    (name,) = table.attrs["outline"]["bases"]
    network = mq.load_circuit(name)
    for row, words in enumerate([("--at", "H=1/10"), ("--row", 1)]):
        code, text, err = run("export", name, "--study", study, *words, "--fidelity", 0.9999)
        assert (code, "fidelity" in err, "applied as in the study" in err) == (0, True, True)
        program = qasm2.loads(text)
        readout = [program.find_bit(step.qubits[0]).index for step in program if step.clbits]
        final = Statevector(program.remove_final_measurements(inplace=False))
        expected = [table[f"p_{label}"][row] for label in network.labels]
        found = final.probabilities(readout[::-1]) @ network.decoder
        assert found == pytest.approx(expected, abs=0.01)  # √(1 − fidelity)
    for words, cause in [
        (["--study", study, "--at", "h=0.2"], "the nearest is row 0, at h=0.1"),
        (["--study", study], "either --at h=… or --row"),
        (["--at", "h=0.1"], "need a --study"),
    ]:
        code, _, err = run("export", name, *words)
        assert (code, cause in err) == (2, True)


def test_a_dataset_is_plain_arrays(run, study):
    stored = mq.load_study(study)
    assert run("dataset", study, "--out", "rho.npz", "--sites", 3)[0] == 0
    with np.load("rho.npz", allow_pickle=False) as arrays:
        assert json.loads(str(arrays["header"]))["version"] == 1
        assert arrays["labels"].tolist() == ["SB", "trivial"]
        assert arrays["parameters"].tolist() == [[0.1], [5]]
        assert arrays["density_matrices"][1] == pytest.approx(stored.state(1).density_matrix(3))
    arrays = mq.dataset(study, snapshots=400)
    for row, (bits, recipes) in enumerate(zip(arrays["bits"], arrays["recipes"], strict=True)):
        value, error = mq.Shadows(bits, recipes).string_order("Y", "I", "Y", 2)
        assert abs(value - mq.expectation_value(stored.state(row), "YY")) < 4 * error < 0.2
    assert (arrays["recipes"][0] != arrays["recipes"][1]).any()
    Path("mine.npz").write_text("mine")
    assert "in the way" in run("dataset", study, "--out", "mine.npz")[2]
    assert "more than 2 GB" in run("dataset", study, "--snapshots", 10**8)[2]


def test_files_along_a_parameter_give_a_table_and_a_picture(run):
    runs = {"0.9": {"10": 80, "00": 20}, "-0.5": {"01": 90, "11": 10}, "0.25": {"01": 9, "10": 8}}
    names = [f"=lam={value}.json" for value in runs]
    for name, counts in zip(names, runs.values(), strict=True):
        Path(name).write_text(json.dumps(counts))
    words = "classify", "time-reversal-4", "--source", "qiskit"
    assert run(*words, names[0])[1].startswith("trivial, with confidence 99.99% from 100 shots")
    assert run(*words, *names)[0] == 0
    table = pd.read_csv("classified.csv")
    assert table["lam"].tolist() == [-0.5, 0.25, 0.9]
    assert table["qcnn_phase"].tolist() == ["SPT", "unresolved", "trivial"]
    assert table["p_SPT"].tolist() == pytest.approx([0.9, 9 / 17, 0])
    assert table["shots_needed"].notna().tolist() == [False, True, False]
    assert table["file"][0] == "'=lam=-0.5.json"
    assert Path("classified.png").read_bytes().startswith(b"\x89PNG")
    Path("mine.csv").write_text("mine")
    assert "in the way" in run(*words, *names, "--out", "mine.csv")[2]
    assert "2 numbers for 3 files" in run(*words, *names, "--values", "1,2")[2]
    assert "give the source" in run(*words[:2], names[0])[2]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("run7/h2_lam_0.5.csv run7/h2_lam_-1e-2.json", ("lam", [0.5, -0.01])),
        ("g_zz=1/counts.txt g_zz=2.5/counts.txt", ("g_zz", [1, 2.5])),
        ("h0.5.npy h1.npy", ("h", [0.5, 1])),
        ("h1=0.5.npy h1=1.npy", ("h1", [0.5, 1])),
        ("-0.5.txt 0.5.txt", ("parameter", [-0.5, 0.5])),
        ("lam-0.1.csv lam-0.2.csv", "a dash or a minus sign"),
        ("lam=0,1.csv lam=0,25.csv", "no decimal point"),
        ("lam_0p1.csv lam_0p25.csv", "no decimal point"),
        ("a1_b1.csv a2_b2.csv", "differ in 2 numbers"),
        ("a1.csv b2.csv", "more than a number"),
    ],
)
def test_values_are_read_from_names_or_asked_for(names, expected):
    files = [*map(Path, names.split())]
    if isinstance(expected, str):
        with pytest.raises(mq.InputError, match=expected):
            values_in_names(files)
    else:
        assert values_in_names(files) == expected
