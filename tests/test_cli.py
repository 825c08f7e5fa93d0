import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest

from mpsqcnn import cli
from mpsqcnn.operators.models import MODELS

COMMAND = [sys.executable, "-m", "mpsqcnn"]
STUDY = """terms = { ZZ = "lam - 1", Y = "-lam" }
networks = []
parameters.lam = { start = 0.55, stop = 1, points = 70 }"""


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["mpsqcnn", *words])
        handler = signal.getsignal(signal.SIGTERM)
        with pytest.raises(SystemExit) as ended:
            cli.main()
        signal.signal(signal.SIGTERM, handler)
        return ended.value.code, *capsys.readouterr()

    return run


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def stored(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("points/*.npz")}


def test_help_imports_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert "phase-diagram" in done.stdout
    assert not re.search(r"\| +(numpy|scipy|numba|pandas)$", done.stderr, re.MULTILINE)


def test_help_lists_every_model(run):
    text = "".join(run("phase-diagram", "--help")[1].split())
    assert all(name in text for name in MODELS)


def test_a_line_plot_with_another_network_and_a_measurement(run):
    words = ["phase-diagram", "H2", "--points=4", "--network=time-reversal-4", "--workers=1"]
    code, out, _ = run(*words, "--measure", "ti_order(8)")
    assert (code, out.splitlines()[0]) == (0, "4 points: 2 SPT, 2 trivial")
    assert pd.read_csv("h2/results.csv")["ti_order(8)"][0] == pytest.approx(-1 / 8)
    assert run("plot", "h2", "--pdf")[0] == 0
    assert Path("h2/phase-diagram.pdf").exists()


def test_train_then_evaluate(run):
    words = [
        "train",
        "--symmetry",
        "z2xz2t",
        "--qubits",
        "4",
        "--noise",
        "1",
        "--steps",
        "300",
        "--restarts",
        "1",
    ]
    assert [run(*words)[0] for _ in range(2)] == [0, 0]
    assert {"z2xz2t-4.npz", "z2xz2t-4-2.npz", "z2xz2t-4-learning-curve.png"} <= {
        p.name for p in Path().iterdir()
    }
    out = run("evaluate", "z2xz2t-4.npz", "--samples", "600")[1]
    assert len(re.findall(r"accuracy [\d.]+% on 600 fresh samples \(95% interval", out)) == 3
    assert "shots" in out
    assert re.search(r"^SPT +\d+ +\d+ +\d+ +\d+$", out, re.MULTILINE)


@pytest.mark.parametrize(
    ("words", "study", "cause"),
    [
        ("phase-diagram h5", "", "unknown model 'h5'"),
        ("phase-diagram --points 0", "", "points must be"),
        ("phase-diagram h1 --out a.toml", "", "a.toml"),
        ("sweep missing.toml", "", "missing.toml: No such file"),
        ("sweep a.toml", "model = h1", "not valid TOML"),
        ("sweep a.toml", 'terms = {ZW = "x"}\nparameters = {x = [1]}', "unknown operator 'W'"),
        ("sweep a.toml", 'terms = {ZZ = "1j * x"}\nparameters = {x = [1]}', "use real numbers"),
        ("sweep a.toml", 'terms = {ZZ = "1e400 * x"}\nparameters = {x = [1]}', "not finite"),
        ("sweep a.toml --shard 4/3", 'model = "h1"', "a shard is written"),
        ("plot .", "", "study.json"),
        ("evaluate a.toml", "", "is no mpsqcnn network"),
        ("train --symmetry z3", "", "unknown symmetry 'z3'"),
        ("train --out a.toml/net.npz", "", "a.toml"),
    ],
)
def test_bad_input_gets_one_line(run, words, study, cause):
    Path("a.toml").write_text(study)
    code, out, err = run(*words.split())
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    "stop",
    [
        signal.SIGKILL,
        *(pytest.param(s, marks=pytest.mark.slow) for s in (signal.SIGINT, signal.SIGTERM)),
    ],
    ids=lambda s: s.name,
)
def test_an_interrupted_sweep_leaves_no_worker_and_resumes(run, tmp_path, stop):
    Path("a.toml").write_text(STUDY)
    with subprocess.Popen(
        [*COMMAND, "sweep", "a.toml", "--workers", "2"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        wait_for(lambda: len(stored(tmp_path / "a")) >= 5)
        process.send_signal(stop)
        errors = process.communicate(timeout=60)[1]  # returns once no worker holds the pipe
    assert process.returncode != 0
    assert b"Traceback" not in errors
    before = stored(tmp_path / "a")
    assert len(before) < 70
    assert run("sweep", "a.toml", "--workers", "1")[1].startswith("70 points: 70 trivial")
    assert before.items() <= stored(tmp_path / "a").items()


@pytest.mark.slow
def test_a_dask_cluster_finishes_although_a_worker_is_killed(tmp_path):
    (tmp_path / "a.toml").write_text(STUDY)
    dask, contact = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        contact,
    ]
    with ExitStack() as stack:

        def start(*words):
            process = stack.enter_context(subprocess.Popen(words, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start(*dask, "scheduler", "--port", "0", *local)
        wait_for(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        workers = [
            start(*dask, "worker", "--nthreads", "1", "--no-nanny", *local) for _ in range(2)
        ]
        sweep = start(
            *COMMAND, "sweep", "a.toml", "--scheduler", json.loads(contact.read_text())["address"]
        )
        wait_for(lambda: len(stored(tmp_path / "a")) >= 20)
        assert sweep.poll() is None
        workers[0].kill()
        assert sweep.wait(180) == 0
    assert pd.read_csv(tmp_path / "a" / "results.csv")["phase"].tolist() == ["trivial"] * 70


@pytest.mark.slow
def test_the_slurm_example_with_a_stand_in_for_sbatch(tmp_path):
    (tmp_path / "my study.toml").write_text(STUDY.replace("70", "3"))
    sbatch = tmp_path / "sbatch"
    sbatch.write_text("""#!/usr/bin/env bash
tasks=1
while [[ $1 == --* ]]; do [[ $1 == --array=* ]] && tasks=${1##*-}; shift; done
job=$(cat "$1"); shift; export SLURM_CPUS_PER_TASK=1
for k in $(seq "$tasks"); do SLURM_ARRAY_TASK_ID=$k bash -c "$job" job "$@" >&2; done
echo 1
""")
    sbatch.chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    script = Path(__file__).parents[1] / "dmrg" / "slurm.sh"
    subprocess.run(
        ["bash", script, "my study.toml", "out", "2"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        check=True,
    )
    assert len(pd.read_csv(tmp_path / "out" / "results.csv")) == 3


def test_an_export_keeps_the_earlier_one_and_says_where(run):
    assert run("export", "time-reversal-4", "--out", "net.qasm")[0] == 0
    first = Path("net.qasm").read_text()
    code, _, err = run("export", "z2xz2t-4", "--out", "net.qasm")
    (aside,) = Path().glob("earlier/*/net.qasm")
    assert (code, aside.read_text()) == (0, first)
    assert err == f"mpsqcnn: moved the earlier net.qasm to {aside.parent}\n"
