import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import mpsqcnn as mq
from brute_force import random_tensors
from mpsqcnn._support import archive

QUICK = {"qubits": 4, "noise": 1, "steps": 400, "restarts": 2, "workers": 1}


def test_a_seed_reproduces_a_run_on_any_number_of_workers():
    first = mq.train("z2xz2t", seed=1, **QUICK)
    assert np.array_equal(
        first.parameters, mq.train("z2xz2t", seed=1, **QUICK | {"workers": 2}).parameters
    )
    assert not np.allclose(first.parameters, mq.train("z2xz2t", seed=2, **QUICK).parameters)
    assert mq.evaluate(first, 1, 3000).accuracy > 0.99
    assert first.provenance.command == (
        "mpsqcnn train --symmetry z2xz2t --qubits 4 --noise 1 --seed 1 --steps 400 --restarts 2"
    )


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_network(tmp_path):
    out, checkpoint = tmp_path / "net.npz", tmp_path / "net.checkpoint.npz"
    options = {"qubits": 4, "noise": 1, "steps": 4000, "restarts": 2, "workers": 1}
    words = [f"--{name}={value}" for name, value in options.items()]

    def steps_saved():
        if not checkpoint.exists():
            return 0
        with archive.reading(checkpoint, "checkpoint") as (header, _):
            return header["total_steps"]

    with subprocess.Popen(
        [sys.executable, "-m", "mpsqcnn", "train", *words, f"--out={out}"]
    ) as process:
        while not steps_saved() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    assert 0 < steps_saved() < 4000
    with pytest.raises(mq.InputError, match="other settings"):
        mq.train(seed=5, out=out, **options)
    mq.train(out=out, **options)
    assert not checkpoint.exists()
    assert np.array_equal(mq.QCNN.load(out).parameters, mq.train(**options).parameters)


def test_a_symmetry_of_ones_own(tmp_path):
    mq.save_state(mq.fixed_point("ghz"), tmp_path / "ghz.npz")
    (tmp_path / "flip.toml").write_text(
        'name = "flip"\nunitary = [[[0, 1], [1, 0]]]\n'
        '[fixed_points]\nordered = "ghz.npz"\ndisordered = "plus"'
    )
    mq.train(tmp_path / "flip.toml", out=tmp_path / "net.npz", **QUICK)
    network = mq.QCNN.load(tmp_path / "net.npz")
    assert network.labels == ("ordered", "disordered")
    assert mq.evaluate(network, 1, 1000).accuracy > 0.9
    assert network.predict(mq.ground_state(mq.Hamiltonian({"ZZ": -1, "X": 0.2})).state) == "ordered"


@pytest.mark.parametrize(
    "options",
    [
        {"symmetry": "z2xz2"},
        {"uniform": True},
        {"bits": 2},
        {"sharpness": 100},
        {"depth": 2},
        {"product": True},
        {"disordered": True, "strength": 0.1},
    ],
    ids=str,
)
def test_each_variant_learns(options):
    network = mq.train(**QUICK, **options)
    noise = mq.Noise(1, options.get("strength", 1), options.get("disordered", False))
    assert mq.evaluate(network, noise, 1200).accuracy > 0.7


def test_the_curriculum_stops_at_the_first_imperfect_depth():
    network = mq.train(
        "z2xz2t", **QUICK | {"noise": 4}, sharpness=100, curriculum=True, threshold=0.99
    )
    assert network.provenance.noise == 2
    assert set(network.provenance.curve[:, 2]) == {1, 2}


def test_the_papers_preset_descends_in_epochs():
    curve = mq.train(qubits=4, noise=2, steps=3000, preset="paper").provenance.curve
    assert curve[:, 1:3].tolist() == [[1000, 1], [2000, 1], [3000, 1]]
    assert curve[0, 3] > curve[1, 3] > curve[2, 3]


def test_polishing_a_grown_network_keeps_what_it_knew():
    network = mq.train("z2xz2t", 8, 1, start="z2xz2t-4", polish=True, steps=60, workers=1)
    assert network.qubits == 8
    assert mq.evaluate(network, 1, 1000).accuracy > 0.99


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fixed_points": {"SB": "up", "trivial": "plus"}}, "'SB' lacks the symmetry"),
        ({"symmetry": mq.Symmetry(["Z"])}, "'trivial' lacks the symmetry"),
        ({"qubits": 6}, "power of two"),
        ({"qubits": 64}, "from 2 to 32"),
        ({"qubits": 32, "noise": 6}, "more than 3 GB"),
        ({"depth": 50}, "up to 160 gates"),
        ({"qubits": 16, "depth": 50, "uniform": True}, "more than 3 GB"),
        ({"product": "no"}, "true or false"),
        ({"steps": 0}, "steps must be"),
        ({"bits": 6}, "power of two"),
        ({"qubits": 4, "bits": 8}, "of its 4 qubits"),
        ({"sharpness": 50, "shots": 10}, "neither shots nor more bits"),
        ({"symmetry": None}, "needs a symmetry"),
        ({"spin": 1}, "give ground_states"),
        ({"snapshots": 500, "shots": 100}, "never runs on the device"),
        ({"snapshots": 500, "qubits": 16}, "up to 8 qubits"),
        ({"snapshots": 500, "sharpness": 50}, "not with snapshots"),
        ({"spin": 2}, "0.5 or 1"),
        ({"labels": ["a"]}, "labels need states"),
        ({"strength": -1}, "strength"),
        ({"qubits": 4, "start": "time-reversal-8"}, "starting network"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(mq.InputError, match=cause):
        mq.train(**options)


@pytest.mark.parametrize(
    ("name", "layers", "least"),
    [
        ("time-reversal-4", 1, 0.872),
        ("time-reversal-8", 1, 1),
        ("time-reversal-8", 2, 0.987),
        ("time-reversal-8-uniform", 2, 0.968),
        ("time-reversal-8-product", 2, 0.964),
        ("z2xz2t-4", 1, 0.9995),
        ("z2xz2t-8", 3, 0.9995),
        ("z2xz2t-8-uniform", 3, 0.998),
        ("time-reversal-16", 2, 0.995),
        pytest.param("time-reversal-16", 3, 0.985, marks=pytest.mark.slow),
    ],
)
def test_the_shipped_networks(name, layers, least):
    found = mq.evaluate(name, layers, 20_000, seed=1)
    assert found.accuracy >= least
    assert found.shots < 1500
    assert found.confusion.sum() == 20_000
    assert found.interval == pytest.approx(
        binomtest(int(np.trace(found.confusion)), 20_000).proportion_ci()
    )


@pytest.mark.parametrize(
    ("name", "layers", "exactly", "with_100_shots"),
    [
        ("time-reversal-8", 2, 0.987, 0.9),
        ("time-reversal-8-full", 2, 0.9987, 0.975),
        ("time-reversal-sharp", 2, 0.995, 0.75),
        pytest.param("z2xz2t-8-full", 3, 0.999, 0.995, marks=pytest.mark.slow),
    ],
)
def test_the_shipped_networks_need_few_shots(name, layers, exactly, with_100_shots):
    found = mq.evaluate(name, layers, 20_000, seed=1, shots=100)
    assert found.exact_accuracy >= exactly
    assert with_100_shots <= found.accuracy < found.exact_accuracy


def test_the_median_number_of_shots_wins_most_votes():
    needed = int(mq.evaluate("time-reversal-8-full", 2, 600).shots)
    assert mq.evaluate("time-reversal-8-full", 2, 600, shots=1).accuracy < 0.6
    assert 0.85 < mq.evaluate("time-reversal-8-full", 2, 600, shots=needed).accuracy < 0.99


def test_training_for_a_device_helps_on_it():
    device = mq.DeviceNoise(0.1, 0.2)
    clean, prepared = (mq.train("z2xz2t", **QUICK, device=d) for d in (None, device))
    shots = [mq.evaluate(net, 1, 1200, device=device).shots for net in (clean, prepared)]
    assert mq.evaluate(clean, 1, 1200).shots < shots[1] < 0.9 * shots[0]
    assert "--depolarising 0.1 --readout 0.2" in prepared.provenance.command


def test_a_decoder_starts_from_the_two_bits_of_a_network():
    network = mq.train("z2xz2t", 4, 1, start="z2xz2t-4", bits=4, polish=True, steps=1)
    assert network.decoder.shape == (16, 4)
    assert mq.evaluate(network, 1, 1000).accuracy > 0.99


@pytest.mark.parametrize("steps", [1, 20, 30])
def test_every_step_of_a_short_run_counts(steps):
    start = mq.QCNN.from_parameters(
        np.random.default_rng(0).normal(size=(6, 15)), symmetry="z2xz2t"
    )
    trained = mq.train("z2xz2t", 4, 1, steps=steps, restarts=1, start=start)
    before, after = (mq.evaluate(network, 1, 2000).gaps.mean() for network in (start, trained))
    assert after > before + 1e-3 * steps


@pytest.mark.parametrize(("version", "restarts"), [(1, 2), (2, 1)])
def test_a_released_checkpoint_resumes(tmp_path, version, restarts):
    released = Path(__file__).parents[1] / "formats" / f"checkpoint-{version}.npz"
    shutil.copy(released, tmp_path / "n.checkpoint.npz")
    with archive.reading(tmp_path / "n.checkpoint.npz", "checkpoint") as (header, _):
        curve = header["curve"]
    network = mq.train(
        "z2xz2t", 4, 1, steps=800, restarts=restarts, workers=1, out=tmp_path / "n.npz"
    )
    assert network.provenance.curve[: len(curve)].tolist() == curve
    assert mq.evaluate(network, 1, 2000).accuracy > 0.99


def test_the_limit_on_a_fixed_points_bond_is_the_stated_one():
    state = mq.InfiniteMPS(random_tensors(np.random.default_rng(0), [12]))
    with pytest.raises(mq.InputError, match="χ = 12; the limit is 11"):
        mq.train(fixed_points={"a": state, "b": "plus"})
