"""Whole commands: the default diagram with nothing cached, workers, long sweeps and the rest."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

import mpsqcnn as mq
from measure import report

LINE = """terms = {{ ZZ = "lam - 1", Y = "-lam" }}
parameters.lam = {{ start = 0.7, stop = 1, points = {} }}"""


def command(task, *words, **environment):
    """The wall time, and the largest memory of any one of its processes."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "mpsqcnn", *words],
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        time.sleep(min(0.2, 0.005 + (time.perf_counter() - started) / 50))
        try:
            peak = max(
                peak, *(p.memory_info().rss for p in [process, *process.children(recursive=True)])
            )
        except psutil.Error:
            continue
    assert process.returncode == 0, task
    return {"task": task, "s": time.perf_counter() - started, "GB": peak / 2**30}


def on_a_study(folder):
    """The commands that read a finished study, or a device's shots."""
    files = []
    for lam in (0.1, 0.3, 0.7, 0.9):
        shadows = mq.sample(mq.ground_state(mq.model("h2", lam=lam)).state, 50, 10_000)
        files.append(f"lam={lam}.npy")
        np.save(files[-1], [shadows.bits, shadows.recipes])
    Path("counts.json").write_text('{"00": 100, "01": 800, "10": 60, "11": 40}')
    network, source = "time-reversal-8", ("--source", "pennylane")
    lines = {
        "dataset": ("dataset", folder),
        "dataset, 100 snapshots": ("dataset", folder, "--snapshots", "100", "--out", "shadows.npz"),
        "phase-diagram h2, 20 points": ("phase-diagram", "h2", "--points", "20"),
        "export, with a point's preparation": ("export", network, "--study", "h2", "--row", "3"),
        "classify, counts": ("classify", network, "counts.json", *source),
        "classify, 4 files of 10,000 snapshots": ("classify", network, *files, *source),
        "evaluate, on those 20 points": (
            "evaluate",
            network,
            "--states",
            "h2",
            "--labels",
            "phase",
        ),
        "train, on those 20 points": ("train", "--states", "h2", "--labels", "phase"),
    }
    return [command(task, *words) for task, words in lines.items()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for points in (500, 2000):
            Path(f"line-{points}.toml").write_text(LINE.format(points))
        empty = {"NUMBA_CACHE_DIR": f"{folder}/numba", "MPLCONFIGDIR": f"{folder}/matplotlib"}
        report(
            "studies",
            [
                command("--help", "--help"),
                command("phase-diagram, nothing cached", "phase-diagram", "--out", "cold", **empty),
                command(
                    "phase-diagram, two workers",
                    "phase-diagram",
                    "--out",
                    "two",
                    "--workers",
                    "2",
                    **empty,
                ),
                command(
                    "phase-diagram, one worker",
                    "phase-diagram",
                    "--out",
                    "one",
                    "--workers",
                    "1",
                    **empty,
                ),
                command("phase-diagram, finished", "phase-diagram", "--out", "one", **empty),
                command("plot", "plot", "one", **empty),
                command("sweep, 500 points", "sweep", "line-500.toml", **empty),
                command("sweep, 2,000 points", "sweep", "line-2000.toml", **empty),
                command("sweep, 2,000 points, finished", "sweep", "line-2000.toml", **empty),
                command("train, 8 qubits, noise 2", "train", "--seed", "11"),
                command("evaluate time-reversal-8", "evaluate", "time-reversal-8"),
                command("export time-reversal-8", "export", "time-reversal-8"),
                *on_a_study("one"),
            ],
        )
