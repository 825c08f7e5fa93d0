"""Clusters, processors and consoles unlike the one that the package was written on."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor

import pytest
from dask import config
from distributed import Client, LocalCluster

import mpsqcnn as mq
from mpsqcnn._support import release
from mpsqcnn._support.workers import Pool, worker_count

ISING = {"terms": {"ZZ": -1, "X": "-h"}, "parameters": {"h": [2, 3]}, "networks": []}


def python(*words, **environment):
    done = subprocess.run(
        [sys.executable, *words], env=os.environ | environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def cluster(workers):
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )


def test_a_dask_task_that_kills_its_worker_fails_alone_and_another_release_is_refused(tmp_path):
    def task(k):
        if k == 1:
            time.sleep(2)  # Dask does not replace a worker that dies while it is starting
            os._exit(1)
        return k * k

    with config.set({"distributed.scheduler.allowed-failures": 0}), cluster(1) as dask:
        with Pool(2, dask.scheduler_address) as pool:
            results = dict(pool.each(task, range(4)))
        assert isinstance(results.pop(1), BrokenExecutor)
        assert results == {0: 0, 2: 4, 3: 9}

        def upgrade():
            release.version.__version__ = "9.9"
            release.release.cache_clear()

        with Client(dask) as client:
            client.wait_for_workers(1)
            client.run(upgrade)
        with pytest.raises(mq.InputError, match=r"another release of mpsqcnn: 9\.9"):
            mq.sweep(ISING, tmp_path, scheduler=dask.scheduler_address)
    assert not list(tmp_path.glob("points/*"))


def test_a_scheduler_with_no_workers_says_so_and_one_that_closes_is_named(caplog):
    with cluster(0) as dask:
        closing = threading.Timer(4, dask.close)
        closing.start()
        with pytest.raises(mq.InputError, match="lost the Dask scheduler"):
            mq.sweep(ISING, scheduler=dask.scheduler_address)
        closing.join()
    assert "has no workers" in caplog.text


def test_slurms_grant_bounds_the_workers(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert (worker_count(None, 50), worker_count(3, 50)) == (1, 3)


def test_a_cached_kernel_serves_a_processor_with_other_lanes(tmp_path):
    code = """
import sys
from llvmlite import binding
features = binding.get_host_cpu_features()
features["avx512f"] = sys.argv[1] == "wide"
binding.get_host_cpu_features = lambda: features
import mpsqcnn as mq
print(mq.evaluate("time-reversal-4", 1, 600).accuracy)
"""
    shared = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    wide, narrow = (float(python("-c", code, kind, **shared)) for kind in ("wide", "narrow"))
    assert wide == pytest.approx(narrow, abs=0.005)
    assert wide > 0.85


def test_networks_run_where_numba_can_cache_nothing():
    code = """
from numba.core import caching
caching.CacheImpl._locator_classes = []
import mpsqcnn as mq
print(mq.QCNN.pretrained("time-reversal-4").predict(mq.fixed_point("cluster")))
"""
    assert python("-c", code).split() == [b"SPT"]


@pytest.mark.parametrize("command", ["train", "evaluate", "sweep", "phase-diagram"])
def test_help_in_a_windows_code_page(command):
    assert b"Usage" in python("-m", "mpsqcnn", command, "--help", PYTHONIOENCODING="cp1252")
