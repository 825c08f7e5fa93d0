"""Our operator evolution against quimb's MPS, and our use of cotengra against its other searches.

Times are CPU seconds after a warm-up. cotengra's greedy searches use `cotengrust` if it is there.
"""

import time
import warnings
from importlib.util import find_spec
from itertools import pairwise
from math import inf
from unittest.mock import patch

import cotengra
import numpy as np
import quimb.tensor as qtn

import mpsqcnn as mq
from bench_circuits import generic, grown
from measure import random_state, report
from mpsqcnn.simulation import contraction, evolution
from mpsqcnn.simulation.light_cone import DeviceNoise, light_cone

MEMORY = 2 * 2**30
HOPELESS = 8  # an order with this many times our multiply-adds is not run


def cpu_seconds(function, *arguments):
    """The least time of up to five calls within half a second, and the result."""
    times = []
    while len(times) < 5 and sum(times) < 0.5:
        started = time.process_time()
        result = function(*arguments)
        times.append(time.process_time() - started)
    return min(times), result


def cone_of(circuit, every_parity):
    return light_cone(circuit.gates, circuit.readout, circuit.basis, every_parity, DeviceNoise())


def our_evolution(cone, cutoff, plain_bond):
    with patch.object(evolution, "PLAIN_BOND", plain_bond):
        return evolution.Evolution(cone, cutoff, 1).reach(0)


def quimb_evolution(cone, cutoff, method, levels):
    """By quimb's own gate methods. Like ours, each level holds only the qubits that it reaches."""
    held = dict(zip(levels[0].qubits, levels[0].observables[0], strict=True))
    options = {"cutoff": cutoff**2, "cutoff_mode": "sum2"}
    for upper, lower in pairwise(levels):
        tensors, bond = [], 1
        for qubit in lower.qubits:
            tensors.append(held.get(qubit, np.eye(bond)[:, None] * np.eye(4)[0][:, None]))
            bond = tensors[-1].shape[2]
        mps = qtn.MatrixProductState(
            [tensors[0][0], *tensors[1:-1], tensors[-1][..., 0]], shape="lpr"
        )
        site, info = {qubit: k for k, qubit in enumerate(lower.qubits)}, {"cur_orthog": None}
        for qubits, matrix in cone.channels[lower.remaining : upper.remaining][::-1]:
            where, gate = [site[q] for q in qubits], matrix.reshape(4 ** len(qubits), -1).T
            if len(where) == 2:
                mps.gate_with_auto_swap_(gate, where, info=info, method=method, **options)
            else:
                mpo = qtn.MatrixProductOperator.from_dense(gate, 4, where, mps.L, cutoff=1e-26)
                mps.gate_with_submpo_(mpo, info=info, **options)
        mps.permute_arrays("lpr")
        first, *inner, last = (mps[k].data for k in range(mps.L))
        held = dict(zip(lower.qubits, [first[None], *inner, last[..., None]], strict=True))
    return levels[-1]._replace(observables=[list(held.values())])


def evolutions():
    state, rows = random_state(2, cell=1), []
    for name, circuit, cutoff in [
        ("cluster", mq.cluster_qcnn(3), 1e-10),
        ("trained", grown(8), 1e-10),
        ("trained", grown(16), 3e-3),
        ("grown and perturbed", grown(64), 1e-2),
    ]:
        cone = cone_of(circuit, False)
        window = state.window(cone.width)
        exact = circuit.expectation(state, average_symmetry=False)
        shipped = evolution.Evolution(cone, cutoff, 1)
        shipped.reach(0)
        peers = {"merge and split": (our_evolution, cone, cutoff, 0)}
        for method in ("svd", "svd:eig")[: 1 + (cutoff > 1e-6)]:  # the second halves the digits
            peers[f"gates, {method}"] = quimb_evolution, cone, cutoff, method, shipped.checkpoints
        for function, *arguments in peers.values():
            function(*arguments)  # quimb compiles its kernels
        timed = {how: cpu_seconds(*call) for how, call in peers.items()}
        best = min(timed, key=lambda how: timed[how][0])
        found = {
            "arrays": cpu_seconds(our_evolution, cone, cutoff, inf),
            "quimb": timed[best],
            "shipped": cpu_seconds(our_evolution, cone, cutoff, evolution.PLAIN_BOND),
        }
        row = {"network": name, "qubits": circuit.qubits, "cutoff": cutoff, "bond": shipped.bond}
        for who, (taken, evolved) in found.items():
            error = abs(contraction.sandwich(evolved, window)[0] - exact)
            row |= {f"{who} s": taken, f"{who} error": error}
        rows.append(row | {"quimb by": best, "quimb / arrays": row["quimb s"] / row["arrays s"]})
    return report("libraries-evolution", rows)


def optimisers():
    """From the quickest to the most thorough. All but the first count memory traffic too."""

    def greedy(*network):
        return cotengra.RandomGreedyOptimizer(32, seed=0, parallel=False).search(*network)

    def reconfigured(*network):
        return greedy(*network).subtree_reconfigure(minimize="combo")

    def annealed(*network):
        return greedy(*network).simulated_anneal(tsteps=20, numiter=10, minimize="combo", seed=0)

    def hyper(*network):
        options = {"max_repeats": 16, "minimize": "combo", "parallel": False, "reconf_opts": {}}
        return cotengra.HyperOptimizer(**options).search(*network)

    return {
        "random greedy": greedy,
        "reconfigured": reconfigured,
        "annealed": annealed,
        "hyper": hyper,
    }


def planned(cone, window, search):
    """The network with its order found, by `search` or else by us, and that order's cost."""

    def order(legs, dims, *_, **__):
        output = [leg for leg in dims if sum(leg in names for names in legs) == 1]
        return list(search(legs, output, dims).get_ssa_path())

    network = contraction.Contraction(cone, evolution.Evolution(cone, 0, 1).checkpoints[0])
    finder = order if search else contraction.contraction_order
    with patch.object(contraction, "contraction_order", finder):
        return network, network.cost(window, MEMORY)


def paths():
    """Every order runs on the same executor, so only the search differs."""
    warm = cone_of(generic(4), True), random_state(8).window(4)
    for search in (None, *optimisers().values()):
        planned(*warm, search)[0].values(warm[1:], MEMORY)
    rows = []
    for qubits, chi in ((8, 64), (16, 8), (16, 32), (32, 8), (64, 2)):
        cone, window = cone_of(generic(qubits), True), random_state(chi).window(qubits)
        for name, search in {"shipped": None, **optimisers()}.items():
            searching, (network, cost) = cpu_seconds(planned, cone, window, search)
            if search is None:
                ours = len(rows)
            row = {"qubits": qubits, "χ": chi, "finder": name, "multiply-adds": cost.multiply_adds}
            rows.append(row | {"search s": searching, "contraction s": np.nan})
            if cost.bytes <= MEMORY and cost.multiply_adds < HOPELESS * rows[ours]["multiply-adds"]:
                rows[-1]["contraction s"] = cpu_seconds(network.values, [window], MEMORY)[0]
            rows[-1]["total s"] = searching + rows[-1]["contraction s"]
            rows[-1]["over shipped"] = rows[-1]["total s"] / rows[ours]["total s"]
            rows[-1]["cotengrust"] = find_spec("cotengrust") is not None
    return report("libraries-paths", rows)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="cotengra")  # of optional packages that it lacks
    evolutions()
    paths()
