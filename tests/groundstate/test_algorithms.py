import logging

import numpy as np
import pytest

import mpsqcnn as mq
from exact_levels import diagonalised
from free_fermions import FreeChain, random_basis
from mpsqcnn.groundstate.blocks.layout import Bond
from mpsqcnn.groundstate.blocks.tensor import Tensor
from mpsqcnn.operators.spins import spin_operators

CLUSTER = {"ZXZ": 1.0, "ZZ": -0.3, "X": -0.4}
HALDANE = -1.401484039


def random_tensor(rng, left, middle, right, dtype):
    entries = rng.normal(size=(left.dim, len(middle), right.dim, 2)) @ np.array([1, 1j])
    return Tensor.from_dense(entries if dtype is complex else entries.real, left, middle, right)


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("modulus", [0, 3])
def test_block_products_against_dense_ones(modulus, dtype):
    rng = np.random.default_rng(modulus)
    a, b, c = (Bond.of(dict(enumerate(rng.integers(1, 5, 3).tolist())), modulus) for _ in range(3))
    first, second = (
        random_tensor(rng, a, (0, 1), b, dtype),
        random_tensor(rng, b, (1, 0, -1), c, dtype),
    )
    other = random_tensor(rng, c, (0, 1), b, dtype)
    x, y, z = first.dense(), second.dense(), other.dense()
    assert (first @ second).dense() == pytest.approx(
        np.einsum("aib,bjc->ajic", x, y).reshape(a.dim, 6, -1)
    )
    assert first.gram(other).dense()[:, 0] == pytest.approx(np.einsum("aib,cib->ac", x, z.conj()))
    assert first.closed(other).dense()[:, 0] == pytest.approx(np.einsum("aib,cib->ac", x, z))
    assert first.project(first.matrix).dense()[:, 0] == pytest.approx(
        np.einsum("aib,aic->bc", x.conj(), x)
    )
    assert first.T.dense() == pytest.approx(x.T)


@pytest.mark.parametrize(
    "algorithm", ["dmrg", "VUMPS", "tenpy", mq.DMRG(16) & mq.VUMPS(), "vumps & dmrg"], ids=str
)
def test_every_algorithm_against_free_fermions(algorithm):
    found = mq.ground_state(mq.Hamiltonian(CLUSTER), algorithm=algorithm)
    assert found.converged, found.reason
    assert found.energy == pytest.approx(FreeChain(CLUSTER).energy, abs=1e-8)


@pytest.mark.parametrize("algorithm", [None, mq.TeNPyDMRG()], ids=str)
def test_charges_on_an_open_chain_against_exact_diagonalisation(algorithm):
    terms = {"XX": 1, "YY": 1, "ZZ": 0.6, "Z": 1.3}  # the field leaves the middle sector behind
    found = mq.ground_state(mq.Hamiltonian(terms), 11, svd_min=1e-7, algorithm=algorithm)
    assert 11 * found.energy == pytest.approx(diagonalised(terms, 11, 1)[0], abs=1e-9)


@pytest.mark.parametrize("mu", [0.3, 0.75, 1.2])
def test_the_sector_of_a_long_open_chain_against_free_fermions(mu):
    modes = -2 * np.cos(np.pi * np.arange(1, 41) / 41) - mu
    found = mq.ground_state(mq.Hamiltonian({"Cd0 C1 + h.c.": -1, "N": -mu}, sites="fermion"), 40)
    assert found.converged
    assert abs(40 * found.energy - modes[modes < 0].sum()) < min(1e-6, found.level_errors[0])


@pytest.mark.parametrize("seed", range(2))
def test_charges_and_real_arithmetic_are_found_in_any_basis(seed, caplog):
    basis, spin = random_basis(np.random.default_rng(seed), 3), spin_operators(3)
    operators = {
        name: basis @ spin[f"S{axis}"] @ basis.conj().T
        for name, axis in zip("ABC", "xyz", strict=True)
    }
    hamiltonian = mq.Hamiltonian({"A A": 1, "B B": 1, "C C": 1}, 1, operators=operators)
    with caplog.at_level(logging.INFO, "mpsqcnn.solver"):
        found = mq.ground_state(hamiltonian)
    assert "1 charges, real, cell 1" in caplog.text
    assert caplog.text.count("energy") >= found.sweeps
    assert (found.converged, found.energy) == (True, pytest.approx(HALDANE, abs=2e-8))


@pytest.mark.slow
def test_a_field_that_closes_the_gap_is_not_hidden_by_the_charge():
    terms = {"S0.S1": 1}
    below, above = (
        mq.ground_state(mq.Hamiltonian(terms | {"Sz": h}, 1), chi_max=64) for h in (0.38, 0.43)
    )
    assert (below.converged, below.energy) == (True, pytest.approx(HALDANE, abs=2e-8))
    assert not above.converged


def test_an_initial_state_keeps_its_branch_unless_another_is_lower():
    for sign, vector in (1, [1, 0]), (-1, [0, 1]):
        start = mq.InfiniteMPS([np.reshape(vector, (1, 2, 1))])
        free = mq.ground_state(mq.Hamiltonian({"ZZ": -1, "X": -0.5}), initial=start)
        assert sign * mq.expectation_value(free.state, "Z") > 0.9
        biased = mq.ground_state(mq.Hamiltonian({"ZZ": -1, "X": -0.5, "Z": 0.01}), initial=free)
        assert mq.expectation_value(biased.state, "Z") < -0.9


def test_a_converged_state_is_a_quick_start():
    for length in None, 30:
        cold = mq.ground_state(mq.model("haldane", d=0.1), length)
        warm = mq.ground_state(mq.model("haldane", d=0.1), length, initial=cold)
        assert warm.energy == pytest.approx(cold.energy, abs=1e-8)
        assert warm.sweeps < cold.sweeps


def test_a_study_does_not_depend_on_the_order_of_its_points():
    values = [0.0, 0.01, 0.02]
    tables = [
        mq.sweep(
            {"model": "haldane", "parameters": {"d": each}, "solver": {"svd_min": 1e-5}}, workers=1
        )
        for each in (values, values[1:2])
    ]
    for column, within in ("energy", 1e-8), ("entropy", 1e-5):
        assert tables[0][column][1] == pytest.approx(tables[1][column][0], abs=within)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"algorithm": "tebd"}, "unknown algorithm"),
        ({"algorithm": 3}, "must be a name"),
        ({"algorithm": "dmrg & vumps", "length": 10}, "only on an infinite chain"),
        ({"initial": mq.fixed_point("aklt")}, "sites do not match"),
        ({"initial": mq.fixed_point("cluster"), "length": 10}, "has 10 sites"),
        ({"initial": "up"}, "expected an InfiniteMPS"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(mq.InputError, match=cause):
        mq.ground_state(mq.Hamiltonian(CLUSTER), **options)
