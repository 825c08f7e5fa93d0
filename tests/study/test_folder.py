import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import mpsqcnn as mq
from mpsqcnn.boundaries.result import Located
from mpsqcnn.study.store import Store

RELEASED = Path(__file__).parents[1] / "formats"
ISING = {"terms": {"ZZ": "lam - 1", "X": "-lam"}, "parameters": {"lam": [0.1, 0.8]}, "networks": []}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("name", ["results.csv", "study.json", "phase-diagram.png"])
def test_a_users_file_in_the_way_stops_the_study_before_it_starts(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(mq.InputError, match=f"{name} .*mpsqcnn did not write it"):
        mq.sweep(ISING, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_users_files_beside_a_study_are_neither_read_nor_moved(tmp_path):
    own = {"transitions.csv": b"a,b\n1,2\n", "phase-diagram.pdf": b"%PDF mine"}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    mq.sweep(ISING, tmp_path, workers=1)
    mq.sweep(ISING | {"title": "another"}, tmp_path, workers=1)
    mq.plot(tmp_path)
    with pytest.raises(mq.InputError, match=r"transitions\.csv is in the way"):
        mq.sweep(ISING | {"refine": 0.2}, tmp_path)
    with pytest.raises(mq.InputError, match=r"phase-diagram\.pdf is in the way"):
        mq.plot(tmp_path, pdf=True)
    assert own.items() <= contents(tmp_path).items()


def test_a_changed_study_moves_the_earlier_results_aside(tmp_path, caplog):
    for _ in range(2):
        mq.sweep(ISING | {"refine": 0.2}, tmp_path, workers=1)
        mq.plot(tmp_path, pdf=True)
    assert not (tmp_path / "earlier").exists()
    first = contents(tmp_path)
    mq.sweep(ISING | {"parameters": {"lam": [0.1, 0.2]}}, tmp_path, workers=1)
    (aside,) = (tmp_path / "earlier").iterdir()
    assert contents(aside) == first
    assert str(aside) in caplog.text
    assert set(contents(tmp_path)) == {"study.json", "results.csv", "phase-diagram.png"}
    mq.plot(aside)


def test_a_released_folder_plots_and_opens_and_is_kept_when_it_is_run_again(tmp_path):
    folder = Path(shutil.copytree(RELEASED / "refined-study-1", tmp_path / "study"))
    before, table = contents(folder), pd.read_csv(folder / "results.csv")
    assert mq.plot(folder).get_suptitle() == "Ising"
    assert all(mq.load_state(path).chi > 1 for path in folder.glob("points/*"))
    study = {"terms": ISING["terms"], "parameters": ISING["parameters"], "refine": 0.2}
    study["networks"] = ["time-reversal-8-majority"]  # that release's default
    again = mq.sweep(study | {"measurements": {"order": "correlation_function(Z, Z)"}}, folder)
    assert again["error"].tolist() == [""] * 2
    table = table[~table["refined"]]
    for column in ("energy", "order", "p_SB"):
        assert again[column].to_numpy() == pytest.approx(table[column].to_numpy(), abs=1e-5)
    kept = {path.read_bytes() for path in folder.rglob("*.*")}
    assert set(before.values()) <= kept
    assert json.loads((folder / "study.json").read_text())["version"] == 4


def test_points_of_the_earlier_h1_are_not_taken_for_the_papers(tmp_path):
    folder = Path(shutil.copytree(RELEASED / "study-1", tmp_path / "study"))
    table = mq.phase_diagram("h1", 2, folder, workers=1)
    assert table["phase"].tolist() == ["SPT", "trivial"]
    (earlier,) = folder.glob("earlier/*/results.csv")
    assert pd.read_csv(earlier)["phase"].tolist() == ["SB", "trivial"]


def test_no_flipped_bit_in_a_points_directory_is_believed_or_fatal(tmp_path):
    source = next(RELEASED.glob("study-1/points/*"))
    store, data = Store(tmp_path), source.read_bytes()
    path = Path(shutil.copy(source, tmp_path / "points"))
    whole = store.read(source.stem, with_state=True)
    directory = data.index(b"PK\x01\x02")
    for byte in [*range(directory, directory + 60), *range(len(data) - 22, len(data))]:
        for bit in range(8):
            path.write_bytes(data[:byte] + bytes([data[byte] ^ 1 << bit]) + data[byte + 1 :])
            record = store.read(source.stem, with_state=True)
            assert record is None or record.solved == whole.solved


def test_a_released_search_opens():
    (path,) = RELEASED.glob("search-1/searches/*.npz")
    found = Located(**Store(path.parents[1], create=False).read_search(path.stem))
    assert (found.kind, found.position) == ("first-order", pytest.approx(0.4))
