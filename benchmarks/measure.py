"""What the benchmarks share."""

import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np

import mpsqcnn as mq

HERE = Path(__file__).parent
GAPPED = "SB", "trivial", "SPT"
sys.path.append(str(HERE.parent / "tests"))
fermions = import_module("free_fermions")  # the exact solutions that the tests use


def seconds(function, budget=1.0):
    """The median time of a call, after one that warms up, over about `budget` seconds."""
    first = once(function)[0]
    if first > 5 * budget:
        return first
    times = [once(function)[0]]
    while sum(times) < budget or len(times) < 3:
        times.append(once(function)[0])
    return float(np.median(times))


def once(function):
    """The time of one call, and its result."""
    started = time.perf_counter()
    result = function()
    return time.perf_counter() - started, result


def random_state(chi, cell=2, seed=0):
    rng = np.random.default_rng(seed)
    return mq.InfiniteMPS([rng.normal(size=(chi, 2, chi, 2)) @ [1, 1j] for _ in range(cell)])


def critical_state(chi):
    """A ground state near enough to a transition to fill the bond dimension `chi`."""
    hamiltonian = mq.model("cluster-ising", g_zxz=2.06, g_zz=0.1, g_x=1.84)
    state = mq.ground_state(hamiltonian, chi_max=chi, svd_min=1e-7).state
    assert state.chi == chi, f"the solver stopped at χ = {state.chi}"
    return mq.InfiniteMPS(state.tensors)


def energy_scale(terms):
    return np.sqrt(sum(np.mean(np.square(coefficients)) for coefficients in terms.values()))


def report(name, rows):
    """Print a table, and keep it in results/."""
    import pandas as pd  # here, so that a new process pays for it only if what it times does

    table = pd.DataFrame(rows)
    print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)
    (HERE / "results").mkdir(exist_ok=True)
    table.to_csv(HERE / "results" / f"{name}.csv", index=False, float_format="%.5g")
    return table


def in_new_process(function, *arguments):
    """The function's result, and the peak memory in GB of a fresh process that ran only it."""
    import loky

    def work():
        result = function(*arguments)
        peak = next(
            line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line
        )
        return result, int(peak.split()[1]) / 2**20

    with loky.ProcessPoolExecutor(1) as executor:
        return executor.submit(work).result()
