import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text

import mpsqcnn as mq
from brute_force import random_tensors

RELEASED = Path(__file__).parents[1] / "formats"


def test_states_come_back_whole(tmp_path):
    rng = np.random.default_rng(0)
    infinite = mq.InfiniteMPS(random_tensors(rng, [3, 4], 3), accuracy=1e-7)
    for state in (infinite, mq.fixed_point("ghz"), mq.FiniteMPS(random_tensors(rng, [1, 2, 3, 2]))):
        mq.save_state(state, tmp_path / "state.npz")
        loaded = mq.load_state(tmp_path / "state.npz")
        assert repr(loaded) == repr(state)
        assert loaded.density_matrix(3) == pytest.approx(state.density_matrix(3), abs=1e-14)
        assert getattr(loaded, "accuracy", None) == getattr(state, "accuracy", None)


def test_every_released_format_opens(tmp_path):
    assert mq.spt_invariant(mq.load_state(RELEASED / "state-1.npz")) == -1
    assert mq.string_order(
        mq.load_state(RELEASED / "spin-one-state-1.npz"), "Sz", "Rz", "Sz"
    ) == pytest.approx(-4 / 9)
    assert mq.expectation_value(mq.load_state(RELEASED / "finite-state-1.npz"), "X") > 0.9
    assert mq.load_circuit(RELEASED / "circuit-1.npz").expectation(
        mq.fixed_point("cluster-plus")
    ) == pytest.approx(1)
    network = mq.QCNN.load(RELEASED / "network-1.npz")
    assert network.labels[:2] == ("ordered", "dimers")
    assert mq.evaluate(network, 0, 12).accuracy == 1
    for path in (RELEASED / "study-1").glob("*.*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    assert mq.plot(tmp_path).get_suptitle() == "h1"
    assert {mq.phase(mq.load_state(p)) for p in RELEASED.glob("study-1/points/*")} == {
        "SB",
        "trivial",
    }


def test_foreign_files_are_refused_and_nothing_in_them_runs(tmp_path):
    path = tmp_path / "state.npz"

    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.savez(path, header=np.array(Trap(), dtype=object))
    with pytest.raises(mq.InputError, match="damaged or is no mpsqcnn state"):
        mq.load_state(path)
    assert not (tmp_path / "ran").exists()
    np.savez(path, header=json.dumps({"format": "mpsqcnn-state", "version": 99}))
    with pytest.raises(mq.InputError, match="needs a newer mpsqcnn"):
        mq.load_state(path)
    mq.QCNN.pretrained("time-reversal-4").save(path)
    with pytest.raises(mq.InputError, match="holds a network"):
        mq.load_state(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(mq.InputError, match="damaged"):
        mq.QCNN.load(path)


def test_the_formats_with_decoders_open():
    network = mq.QCNN.load(RELEASED / "network-2.npz")
    assert (network.spin, network.provenance.periods) == (1, (1,))
    assert network.predict(mq.fixed_point("aklt")) == "Haldane"
    circuit = mq.load_circuit(RELEASED / "circuit-2.npz")
    assert circuit.labels == ("even", "odd")
    assert circuit.probabilities(mq.fixed_point("ghz")) == pytest.approx([1, 0])


def test_the_formats_that_know_their_sites_open(tmp_path):
    state = mq.load_state(RELEASED / "state-2.npz")
    assert (state.sites[0].name, state.symmetries().dimension) == ("boson-2", 1)
    assert mq.to_tenpy(state).get_total_charge(only_physical_legs=True).tolist() == [4]
    folder = shutil.copytree(RELEASED / "study-2", tmp_path / "study")
    assert mq.plot(folder).get_suptitle() == "kitaev"
    assert {mq.load_state(p).sites[0].name for p in folder.glob("points/*")} == {"fermion"}


def test_a_study_with_named_phases_opens(tmp_path):
    figure = mq.plot(shutil.copytree(RELEASED / "study-3", tmp_path / "study"))
    words = " ".join(text.get_text() for text in figure.findobj(Text))
    assert "ferromagnet along y" in words
    assert "(0, 1, 0)" in words
