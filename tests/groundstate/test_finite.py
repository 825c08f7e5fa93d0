import numpy as np
import pytest

import mpsqcnn as mq
from exact_levels import diagonalised, fermionic, solved_chain


@pytest.mark.parametrize(
    ("terms", "length"),
    [
        ({"ZZ": -1, "X": -1}, 10),
        ({"ZXZ": 1, "X": 0.3, "I": 5}, 9),
        ({"ZIIZ": 1, "X": 0.7}, 10),
        ({"XX": [0.4, 0.6], "YY": [0.4, 0.6], "ZZ": [0.4, 0.6], "X": [0.9, -0.9]}, 10),
        ({"XY": 1, "YX": -1, "ZZ": 0.3, "ZIZ": [1, 0, -1]}, 8),
        ({"ZZ": -1}, 6),
        ({"ZZZ": 0.5, "Z": 0.09, "ZZ": -1.36}, 8),
        ({"XX": 1, "YY": 1, "ZZ": 1}, 3),
    ],
)
def test_levels_against_exact_diagonalisation(terms, length):
    found, levels = (
        mq.ground_state(mq.Hamiltonian(terms), length, excitations=3),
        diagonalised(terms, length, 4),
    )
    assert found.converged, found.reason
    assert found.energy * length == pytest.approx(levels[0], abs=1e-7)
    assert found.excitations == pytest.approx(levels[1:4] - levels[0], abs=1e-6)
    assert found.gap == found.excitations[0]


@pytest.mark.parametrize(
    ("kind", "seed"),
    [
        *(("nearly classical", seed) for seed in (3, 13, 36)),
        *(("classical", seed) for seed in (7, 9, 15, 24, 33)),
        *(("stabilisers", seed) for seed in (7, 29)),
        *(("disordered Ising", seed) for seed in (5002, 5037)),
        ("free fermions", 5006),
    ],
)
def test_levels_that_no_local_change_leads_to(kind, seed):
    terms, length, levels = solved_chain(kind, seed)
    found = mq.ground_state(mq.Hamiltonian(terms), length, excitations=len(levels) - 1)
    assert found.converged, found.reason
    assert found.energy * length == pytest.approx(levels[0], abs=1e-6)
    assert found.excitations == pytest.approx(levels[1:] - levels[0], abs=1e-6)


@pytest.mark.parametrize("length", [16, 20, 24])
def test_the_small_splitting_of_edge_modes(length):
    terms = {"ZZ": -1, "X": -0.6}
    found, levels = (
        mq.ground_state(mq.Hamiltonian(terms), length, excitations=1, svd_min=1e-4),
        fermionic(terms, length, 2),
    )
    assert found.gap == pytest.approx(levels[1] - levels[0], abs=1e-6)


@pytest.mark.parametrize(("field", "length"), [(1.5, 1000), (0.5, 200), (1.0, 40)])
def test_long_ising_chains_against_free_fermions(field, length):
    modes = np.linalg.svd(field * np.eye(length) + np.eye(length, k=1), compute_uv=False)
    found = mq.ground_state(mq.Hamiltonian({"ZZ": -1, "X": -field}), length)
    assert found.converged
    assert found.energy == pytest.approx(-modes.mean(), abs=1e-8)


@pytest.mark.parametrize(
    ("terms", "gaps"),
    [
        ({"X": 1}, [2, 2]),
        ({"ZZ": -1}, [0, 2]),
        ({p + p: [1, 0] for p in "XYZ"}, [4, 4]),
        ({"Z": [1, 2, 0.3]}, [0.6, 0.6]),
    ],
)
def test_the_gap_of_a_chain_of_independent_parts(terms, gaps):
    found = mq.ground_state(mq.Hamiltonian(terms), 40, excitations=2)
    assert found.converged
    assert found.excitations == pytest.approx(gaps, abs=1e-6)


def test_the_gap_of_a_long_chain():
    modes = np.linalg.svd(1.5 * np.eye(80) + np.eye(80, k=1), compute_uv=False)
    found = mq.ground_state(mq.Hamiltonian({"ZZ": -1, "X": -1.5}), 80, excitations=1)
    assert found.gap == pytest.approx(2 * modes[-1], abs=1e-5)


def test_the_ends_of_the_majumdar_ghosh_chain_choose_its_dimers():
    terms = {p + p: 1 for p in "XYZ"} | {f"{p}I{p}": 0.5 for p in "XYZ"}
    assert mq.ground_state(mq.Hamiltonian(terms), 100).energy == pytest.approx(-1.5, abs=1e-8)


@pytest.mark.slow
def test_the_detour_keeps_open_the_gap_that_the_direct_path_closes():
    gaps = {
        name: [
            mq.ground_state(mq.model(name, lam=0.5), n, excitations=1, svd_min=1e-4).gap
            for n in (16, 32)
        ]
        for name in ("heisenberg-detour", "alternating-heisenberg")
    }
    assert gaps["heisenberg-detour"][1] > 0.9 * gaps["heisenberg-detour"][0] > 0.4
    assert gaps["alternating-heisenberg"][1] < 0.6 * gaps["alternating-heisenberg"][0]
