"""From a study to a noisy device and back, and phases from classical shadows.

python benchmarks/bench_devices.py [NETWORK …]
"""

import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import mpsqcnn as mq
from measure import HERE, fermions, in_new_process, report
from mpsqcnn._support.workers import Pool, worker_count
from mpsqcnn.study.export import point_preparation

NETWORKS = ["time-reversal-device", "time-reversal-shadows", "time-reversal-8-full"]
STORE = HERE.parent / "figures" / "states"
TWO_QUBIT_ERROR, READOUT_ERROR, SHOTS = 0.01, 0.02, 500
EXPORTS = {"defaults": (None, 0.0), "--depth 1 --cnot-error 0.01": (1, TWO_QUBIT_ERROR)}
MARGIN = 0.15  # from the transition of h2
SNAPSHOTS, QUBITS, REPEATS = 500, 50, 4


def solved(model):
    mq.sweep({"model": model, "networks": []}, STORE)
    return mq.load_study(STORE)


def in_aer(text, seed):
    from qiskit import qasm2
    from qiskit_aer import AerSimulator, noise

    errors, flip = noise.NoiseModel(basis_gates=["u3", "cx"]), READOUT_ERROR
    errors.add_all_qubit_quantum_error(noise.depolarizing_error(TWO_QUBIT_ERROR, 2), "cx")
    errors.add_all_qubit_readout_error([[1 - flip, flip], [flip, 1 - flip]])
    device = AerSimulator(method="statevector", noise_model=errors, max_parallel_threads=1)
    return device.run(qasm2.loads(text), shots=SHOTS, seed_simulator=seed).result()


def fidelity_in_qiskit(preparation, state):
    """Of the window that the exported text prepares. States of h2 have the networks' symmetry."""
    from qiskit import qasm2
    from qiskit.quantum_info import Statevector

    vector = Statevector(qasm2.loads(mq.to_qasm(preparation))).reverse_qargs().data
    window = vector.reshape(2**preparation.window.start, 2 ** len(preparation.window), -1)
    weights, basis = np.linalg.eigh(state.density_matrix(len(preparation.window)))
    root = basis * np.sqrt(weights.clip(0))
    return np.linalg.svdvals(root.conj().T @ np.hstack(window)).sum() ** 2


def end_to_end(name, row, depth, cnot_error):
    study, network = mq.load_study(STORE), mq.load_circuit(name)
    preparation = point_preparation(study, row, network, name, depth=depth)
    text = mq.to_qasm(network, preparation=preparation, cnot_error=cnot_error)
    found = mq.classify(network, in_aer(text, seed=1000 * row))
    checked = fidelity_in_qiskit(preparation, study.state(row))
    return found, text.count("\ncx "), preparation.fidelity, checked


def on_a_noisy_device(networks):
    lam = solved("h2").table["lam"].to_numpy()
    rows = np.flatnonzero(abs(lam - 0.5) >= MARGIN - 1e-9).tolist()
    true = np.where(lam[rows] < 0.5, "SPT", "trivial")
    with Pool(worker_count(None, len(rows))) as pool:
        for name, (words, options) in product(networks, EXPORTS.items()):
            runs = pool.ordered(end_to_end, [(name, row, *options) for row in rows])
            found, cnots, reported, checked = map(np.array, zip(*runs, strict=True))
            labels = np.array([each.label for each in found])
            yield {
                "network": name,
                "export": words,
                "points": len(rows),
                "right": sum(labels == true),
                "unresolved": sum(labels == "unresolved"),
                "wrong": sum((labels != true) & (labels != "unresolved")),
                "leader right": sum([each.leader for each in found] == true),
                "least confidence": min(each.confidence for each in found),
                "CNOTs": f"{cnots.min()} to {cnots.max()}",
                "least fidelity": reported.min(),
                "most that Qiskit's differs": abs(checked - reported).max(),
            }


def from_shadows(networks):
    study = solved("cluster-ising")
    points = study.table[["g_zxz", "g_zz", "g_x"]].to_numpy()
    states = [study.state(row) for row in range(len(points))]
    shadows = [
        [mq.sample(state, QUBITS, SNAPSHOTS, seed=REPEATS * row + k) for k in range(REPEATS)]
        for row, state in enumerate(states)
    ]
    short = np.array([fermions.cluster_ising_length(*point) < 4 for point in points])
    true = np.array([[fermions.cluster_ising_phase(*point)] for point in points])
    for name in networks:
        network = mq.load_circuit(name)
        exact = np.array([network.probabilities(state) for state in states])
        votes = np.array(network.labels)[exact.argmax(axis=1), None]
        found = [[mq.classify(network, each) for each in runs] for runs in shadows]
        labels, leaders, scores, errors, needed = (
            np.array([[getattr(each, part) for each in runs] for runs in found])
            for part in ("label", "leader", "scores", "errors", "shots_needed")
        )
        answered, used = labels != "unresolved", network.decoder.any(axis=0)
        misses = (scores - exact[:, None])[..., used] / errors[..., used]
        yield {
            "network": name,
            "points, ξ < 4": short.sum(),
            "leader right %": 100 * (leaders == true)[short].mean(),
            "right with 99% confidence %": 100 * (labels == true)[short].mean(),
            "answers, all points": answered.sum(),
            "match the exact vote %": 100 * (labels == votes)[answered].mean(),
            "rms miss / error": np.sqrt(np.mean(misses**2)),
            "median snapshots asked for": np.median(needed[~answered].astype(float)),
        }


def classified_twice(name, path):
    """The CPU seconds of each call. The first also builds the network's table."""
    network, classify, times = mq.load_circuit(name), mq.classify, []
    for _ in range(2):
        started = time.process_time()
        found = classify(network, path, source="pennylane")
        times.append(time.process_time() - started)
    return found.label, *times


def at_scale(networks):
    with TemporaryDirectory() as folder:
        for snapshots in (100_000, 1_000_000):
            shadows = mq.sample(mq.fixed_point("cluster"), 100, snapshots)
            np.save(path := Path(folder, "shadows.npy"), [shadows.bits, shadows.recipes])
            for name in networks:
                (label, first, again), peak = in_new_process(classified_twice, name, path)
                yield {
                    "network": name,
                    "snapshots of 100 qubits": snapshots,
                    "label": label,
                    "first call, s": first,
                    "again, s": again,
                    "peak GB": peak,
                }


if __name__ == "__main__":
    names = sys.argv[1:] or NETWORKS
    report("devices-aer", on_a_noisy_device(names))
    report("devices-shadows", from_shadows(names))
    report("devices-scale", at_scale(names))
