"""Train `time-reversal-sharp` on ground states of random Hamiltonians, labelled by the invariant.

    python benchmarks/train_sharp.py FOLDER

The Hamiltonians are random sums of all time-reversal-even Pauli strings on up to three sites. No
built-in model is among them, and none takes part in choosing between the candidates.
"""

import sys
from dataclasses import replace
from itertools import product
from operator import itemgetter
from pathlib import Path

import numpy as np

import mpsqcnn as mq
from mpsqcnn.training.classes import orbit

STRINGS = [
    "".join(letters)
    for sites in (1, 2, 3)
    for letters in product("IXYZ", repeat=sites)
    if letters.count("Z") % 2 == 0 and "I" not in (letters[0], letters[-1])
]
LABELS = ("SB", "trivial", "SPT")
SOLVER = {"cell": 2, "svd_min": 3e-4, "chi_max": 16, "max_correlation_length": 15, "max_sweeps": 20}
DEEP_IN_A_PHASE = SOLVER | {"svd_min": 3e-3, "chi_max": 8, "max_sweeps": 6}
PARENTS, PATHS, HELD_OUT = 30, 330, 80


def random_terms(rng):
    """Two strong terms and four weak ones, a third of the time dimerised."""
    sizes = rng.normal(size=6) * [1, 0.6, 0.15, 0.15, 0.15, 0.15]
    alternation = rng.uniform(-1, 1) * (rng.random() < 1 / 3) * np.array([1, -1])
    terms = np.zeros((len(STRINGS), 2))
    terms[rng.choice(len(STRINGS), 6, replace=False)] = np.outer(sizes, 1 + alternation)
    return terms / np.linalg.norm(terms)


def solved(terms, options=SOLVER):
    """Too small a χ can break the symmetry falsely, so SB counts only where the run converged."""
    found = mq.ground_state(mq.Hamiltonian(dict(zip(STRINGS, terms, strict=True))), **options)
    label = mq.phase(
        mq.InfiniteMPS(found.state.tensors, found.state.accuracy)
    )  # on-site order only
    return found.state, label if found.converged or (label != "SB" and options is SOLVER) else None


def random_parents(rng):
    parents = {label: [] for label in LABELS}
    while min(map(len, parents.values())) < PARENTS:
        terms = random_terms(rng)
        parents.get(solved(terms, DEEP_IN_A_PHASE)[1], []).append(terms)
    return parents


def path_states(parents, rng):
    """Bisect a line between two phases, so that the points gather near a transition."""
    labels = rng.choice(LABELS, 2, replace=False)
    first, second = (parents[label][rng.integers(len(parents[label]))] for label in labels)
    low, high = 0.0, 1.0
    for _ in range(6):
        share = low + (high - low) * rng.uniform(0.3, 0.7)
        state, label = solved((1 - share) * first + share * second)
        if label in LABELS:
            yield state, label
        goes_up = label == labels[0] if label in LABELS else rng.random() < 0.5
        low, high = (share, high) if goes_up else (low, share)


def make_states(folder):
    rng = np.random.default_rng(0)
    for part, count in (("held-out", HELD_OUT), ("training", PATHS)):
        if not (folder / part).exists():
            parents = random_parents(rng)
            for path in range(count):
                for k, (state, label) in enumerate(path_states(parents, rng)):
                    mq.save_state(state, folder / f"{part}.part" / f"{label}-{path}-{k}.npz")
            (folder / f"{part}.part").rename(folder / part)


def small(states, label):
    """Cut to what training can carry, if that keeps the phase. A broken state becomes a cat."""
    chi = 4 if label == "SB" else 6
    for state in states:
        cut = mq.InfiniteMPS([tensor[:chi, :, :chi] for tensor in state.tensors], accuracy=1e-4)
        if mq.phase(cut) == label:
            yield orbit(cut, mq.Symmetry(antiunitary="X")) if label == "SB" else cut


def main(folder):
    make_states(folder)
    training, held_out = (
        {label: [*map(mq.load_state, sorted(folder.glob(f"{part}/{label}-*")))] for label in LABELS}
        for part in ("training", "held-out")
    )
    members = {label: list(small(training[label], label)) for label in LABELS}
    print("training states:", {label: len(states) for label, states in members.items()})

    def errors(network):
        shares = [
            np.mean([network.predict(s) != label for s in held_out[label]]) for label in LABELS
        ]
        print(
            f"{network.provenance.command}\n  held-out errors by class: {np.round(shares, 3)}",
            flush=True,
        )
        return np.mean(shares)

    def trained(start, qubits, strength, steps):
        network = mq.train(
            qubits=qubits,
            noise=1,
            strength=strength,
            fixed_points=members,
            start=start,
            steps=steps,
            restarts=1,
            workers=1,
        )
        return errors(network), network

    errors(mq.QCNN.pretrained("time-reversal-8"))
    candidates = [trained("time-reversal-8", 8, strength, 3000) for strength in (0.1, 0.25)]
    candidates.append(trained(min(candidates, key=itemgetter(0))[1], 16, 0.1, 1500))
    _, best = min(candidates, key=itemgetter(0))
    made = replace(
        best.provenance, command="python benchmarks/train_sharp.py FOLDER", fixed_points={}
    )
    mq.QCNN(best.layout, best.parameters, best.symmetry, best.labels, made).save(
        folder / "time-reversal-sharp.npz"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
