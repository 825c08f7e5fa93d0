"""Whole commands: the default diagram with nothing cached, workers, long sweeps and reruns."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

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
            ],
        )
