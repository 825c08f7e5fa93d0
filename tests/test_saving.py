import errno
import os

import numpy as np
import pytest
from matplotlib.figure import Figure

import mpsqcnn as mq


def picture(size, path):
    mq.save_picture(Figure((size, size)), path.with_suffix(""), pdf=True)


SAVERS = {
    "state.npz": lambda k, path: mq.save_state(mq.fixed_point(["ghz", "plus"][k]), path),
    "circuit.npz": lambda k, path: mq.cluster_qcnn(k).save(path),
    "network.npz": lambda k, path: mq.QCNN.from_parameters(np.full((6, 15), k)).save(path),
    "network.npy": lambda k, path: mq.QCNN.from_parameters(np.full((6, 15), k)).save(path),
    "picture.pdf": lambda k, path: picture(1 + k, path),
    "trained.npz": lambda k, path: mq.train(qubits=2, seed=k, steps=5, restarts=1, out=path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_an_earlier_result_moves_aside_only_if_it_differs(name, tmp_path, caplog):
    save, path = SAVERS[name], tmp_path / name
    save(0, path)
    first = path.read_bytes()
    save(0, path)
    assert not (tmp_path / "earlier").exists()
    save(1, path)
    (aside,) = tmp_path.glob(f"earlier/*/{name}")
    assert aside.read_bytes() == first != path.read_bytes()
    assert str(aside.parent) in caplog.text


@pytest.mark.parametrize("name", SAVERS)
def test_somebody_elses_file_is_left_alone(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(mq.InputError, match="mpsqcnn did not write it"):
        SAVERS[name](0, tmp_path / name)
    assert (tmp_path / name).read_text() == "mine"


def test_a_failed_write_names_its_file_and_keeps_the_old_one(tmp_path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "state.npz"
    mq.save_state(mq.fixed_point("ghz"), path)
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match=r"No space left.*state\.npz"):
        mq.save_state(mq.fixed_point("plus"), path)
    assert list(tmp_path.iterdir()) == [path]
    assert len(mq.load_state(path).branches) == 2


@pytest.mark.parametrize(
    "name",
    ["train", "evaluate", "sweep", "plot", "load_state", "load_circuit", "draw_circuit", "to_qasm",
     "leading_strings", "learning_curve", "Symmetry", "from_tenpy", "from_quimb", "ground_state"],
)  # fmt: skip
def test_none_is_refused_with_its_cause(name):
    with pytest.raises(mq.InputError):
        getattr(mq, name)(None)
