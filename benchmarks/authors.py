"""The paper's own network and stored predictions, beside this package's.

python benchmarks/authors.py FOLDER

FOLDER holds the .npy files of Liu, Smith, Knap and Pollmann, doi:10.5281/zenodo.7341450.
"""

import argparse
from pathlib import Path

import numpy as np

import mpsqcnn as mq
from accuracy import on_ground_states, on_noise
from measure import GAPPED, report
from mpsqcnn._support.workers import Pool, worker_count

TRIANGLES = {"cluster-ising": "nonint", "cluster-ising-xx": "perturbed"}
LONGEST = 20  # ξ, beyond which a row depends on the χ that it was computed with


def outputs(network, hamiltonian):
    """The state's phase, its ξ, and the probabilities for each window start and broken branch.

    The authors average over neither.
    """
    state = mq.ground_state(hamiltonian).state
    images = state, state.transformed(network.symmetry.generators[0])
    plain = {"average_symmetry": False, "average_offsets": False}
    found = [[network.probabilities(s, start=k, **plain) for s in images] for k in (0, 1)]
    return mq.phase(state, "time-reversal"), state.correlation_length(), np.array(found)


def line(folder, network, name, pool):
    theirs = np.load(folder / f"pred_{name.upper()}.npy")
    tasks = [(network, mq.model(name, lam=lam)) for lam in np.linspace(0, 1, len(theirs))]
    phases, lengths, ours = map(np.array, zip(*pool.ordered(outputs, tasks), strict=True))
    # On h4, their window starts on a bond of weight 1 − λ, which is site 1 here.
    differences = abs(ours[:, int(name == "h4")] - theirs[:, None]).max(axis=2).min(axis=1)
    settled = np.isin(phases, GAPPED) & (lengths < LONGEST)
    symmetric, broken = settled & (phases != "SB"), settled & (phases == "SB")
    return {
        "line": name,
        "rows": len(theirs),
        "symmetric, ξ < 20": symmetric.sum(),
        "largest difference there": differences[symmetric].max(),
        "broken, nearer branch": differences[broken].max() if broken.any() else np.nan,
        "all rows": differences.max(),
    }


def triangle(folder, network, name, pool):
    theirs = np.load(folder / f"pred_IsingCluster_{TRIANGLES[name]}.npy")
    grid = np.round(6 * np.load(folder / f"coupling_IsingCluster_{TRIANGLES[name]}.npy")) / 6
    tasks = [(network, mq.model(name, g_x=x, g_zz=zz, g_zxz=4 - x - zz)) for x, zz in grid]
    phases, _, ours = map(np.array, zip(*pool.ordered(outputs, tasks), strict=True))
    same = ours.argmax(axis=3).reshape(len(ours), -1) == theirs[:, None]
    resolved = np.isin(phases, GAPPED)
    return {
        "triangle": name,
        "points": len(theirs),
        "same label, some branch": same.any(axis=1).sum(),
        "same label, every branch": same.all(axis=1).sum(),
        "resolved": resolved.sum(),
        "of those the same, some branch": same.any(axis=1)[resolved].sum(),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    parameters = mq.QCNN.load(folder / "params_TR_8q.npy").parameters
    theirs = mq.QCNN.from_parameters(parameters, symmetry="time-reversal")
    networks = {"the authors'": theirs}
    with Pool(worker_count(None, 325)) as pool:
        report("authors-lines", [line(folder, theirs, f"h{k}", pool) for k in (1, 2, 3, 4)])
        report("authors-triangles", [triangle(folder, theirs, name, pool) for name in TRIANGLES])
        noise = pool.ordered(on_noise, [(network, 2) for network in networks.values()])
    rows = on_ground_states(networks)
    for row, found in zip(rows, noise, strict=True):
        row |= {name: value for name, value in found.items() if name != "network"}
    report("authors-networks", rows)
