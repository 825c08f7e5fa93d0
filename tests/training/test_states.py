"""Training on ground states: the user's own, a study's, and those of random Hamiltonians."""

from pathlib import Path

import numpy as np
import pytest

import mpsqcnn as mq
from brute_force import random_tensors
from mpsqcnn._support.workers import Pool
from mpsqcnn.operators.invariance import breaking_term
from mpsqcnn.operators.symmetry import as_symmetry
from mpsqcnn.training import ground_states
from mpsqcnn.training.random_hamiltonians import hamiltonian_of, random_couplings, random_supergroup

QUICK = {"qubits": 4, "steps": 200, "restarts": 1, "batch": 32, "workers": 1}


def product_state(angles):
    return mq.InfiniteMPS([np.array([np.cos(a), np.sin(a)])[None, :, None] for a in angles])


def pattern(bits, rng):
    return product_state(np.pi / 2 * np.array(list(bits), int) + 0.08 * rng.normal(size=len(bits)))


def test_eight_classes_of_any_period(tmp_path):
    names, rng = ["0", "1", "01", "001", "011", "0001", "0011", "0111"], np.random.default_rng(0)
    labels = names * 6
    mq.train(
        states=[pattern(name, rng) for name in labels],
        labels=labels,
        out=tmp_path / "net.npz",
        **QUICK | {"steps": 400},
    )
    network = mq.QCNN.load(tmp_path / "net.npz")
    assert (network.labels, network.symmetry) == (tuple(names), None)
    assert network.decoder.sum(axis=1) == pytest.approx(1)
    assert [network.predict(pattern(name, rng)) for name in names] == names
    assert network.predict(pattern("00001", rng)) == "unresolved"
    found = mq.evaluate(network, states=[pattern(name, rng) for name in names], labels=names)
    assert np.array_equal(found.confusion, np.eye(8))


def test_short_open_chains_and_a_large_bond():
    def solved(field):
        return mq.ground_state(mq.Hamiltonian({"ZZ": -1, "X": -field}), 8)

    wide = mq.InfiniteMPS(random_tensors(np.random.default_rng(0), [40]))
    states = [*map(solved, (0.2, 0.5, 2, 3)), wide, wide]
    labels = ["ordered", "ordered", "polarised", "polarised", "random", None]
    network = mq.train(states=states, labels=labels, **QUICK)
    assert [network.predict(solved(h).state) for h in (0.35, 2.5)] == ["ordered", "polarised"]
    assert network.predict(wide) == "random"


def test_a_study_teaches_every_branch_of_its_phases(tmp_path):
    terms = {"ZZ": -1, "X": "-h"}
    study = {"terms": terms, "parameters": {"h": [0.2, 0.4, 0.6, 1.6, 2.0, 3.0]}, "networks": []}
    ordered, *_, disordered = mq.sweep(study, tmp_path, workers=1)["phase_name"]
    network = mq.train(states=tmp_path, **QUICK)
    assert network.labels == (ordered, disordered)
    state = mq.ground_state(mq.Hamiltonian({"ZZ": -1, "X": -0.5})).state
    flipped = state.transformed(mq.Symmetry(["X"]).generators[0])
    assert network.predict(state) == network.predict(flipped) == ordered
    by_column = mq.train("time-reversal", states=tmp_path, labels="Phase", **QUICK)
    assert by_column.predict(flipped) == "SB"
    assert mq.evaluate(by_column, states=tmp_path, labels="phase", shots=500).accuracy == 1


def test_states_of_spin_one():
    large_d = mq.InfiniteMPS([np.eye(3)[1][None, :, None]])
    network = mq.train("z2xz2", states=[mq.fixed_point("aklt"), large_d], labels=[1, 0], **QUICK)
    assert (network.spin, network.predict(large_d)) == (1, "0")
    assert network.predict(mq.fixed_point("aklt")) == "1"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"labels": ["a"]}, "2 states, but 1 labels"),
        ({"labels": "ab"}, "must be a list"),
        ({"labels": ["a", "a"]}, "2 to 8 labels apart, but there are 1"),
        ({"labels": ["a", "unresolved"]}, "cannot be a label"),
        ({"labels": [None, None]}, "no state has a label"),
        ({"states": [mq.fixed_point("aklt"), mq.fixed_point("up")]}, "these have 2 and 3"),
        ({"states": [mq.FiniteMPS(mq.fixed_point("up").segment(3))] * 2}, "do not fit"),
        ({"states": [1, 2]}, "expected an InfiniteMPS"),
        ({"noise": 1}, "leave out noise"),
        ({"spin": 1}, "but spin is 1"),
        ({"ground_states": 10}, "cannot join"),
    ],
)
def test_bad_states_are_refused(options, cause):
    usual = {"states": [mq.fixed_point("up"), mq.fixed_point("plus")], "labels": ["a", "b"]}
    with pytest.raises(mq.InputError, match=cause):
        mq.train(**usual | options)


@pytest.mark.parametrize(
    "symmetry",
    [
        as_symmetry("time-reversal"),
        as_symmetry("z2xz2"),
        as_symmetry("z2xz2", 3),
        mq.Symmetry([np.array([[1, 1], [1, -1]]) / 2**0.5]),
    ],
    ids=repr,
)
def test_random_hamiltonians_have_the_symmetry(symmetry):
    rng = np.random.default_rng(0)
    groups = [random_supergroup(symmetry, rng) for _ in range(8)]
    assert len({len(group.elements) for group in groups}) > 1
    for group in groups:
        hamiltonian = hamiltonian_of(random_couplings(group, rng))
        assert hamiltonian.terms
        assert breaking_term(hamiltonian, group) is None
        assert breaking_term(hamiltonian, symmetry) is None


def test_released_ground_states_open():
    stored = ground_states._read(Path(__file__).parents[1] / "formats" / "ground-states-1.npz")
    assert [label for _, label in stored] == ["SPT", "SB"]
    assert [mq.phase(state, "time-reversal") for state, _ in stored] == ["SPT", "SB"]


def test_ground_states_of_ones_own_symmetry_are_solved_once(tmp_path, monkeypatch):
    flip, phases = mq.Symmetry(["X"]), {"ordered": "ghz", "disordered": "plus"}
    options = {"fixed_points": phases, "ground_states": 30, "out": tmp_path / "net.npz", **QUICK}
    network = mq.train(flip, noise=1, **options)
    assert (
        network.predict(mq.ground_state(mq.Hamiltonian({"ZZ": -1, "X": 2})).state) == "disordered"
    )
    monkeypatch.delattr(ground_states, "_solved")
    assert np.array_equal(mq.train(flip, noise=1, **options).parameters, network.parameters)
    with Pool(1) as pool:
        stored = ground_states.random_ground_states(
            flip, 30, 0, pool, tmp_path / "ground-states", print
        )
    for state, label in stored:  # the flip is broken just where some string of it has a mean
        image = state.transformed(flip.generators[0])
        assert (abs(state.density_matrix(4) - image.density_matrix(4)).max() > 1e-3) == (
            label == "SB"
        )
    assert {label for _, label in stored} == {"SB", "trivial"}
