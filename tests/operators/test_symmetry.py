import numpy as np
import pytest

import mpsqcnn as mq
from brute_force import PAIRS, gate, random_unitary
from free_fermions import dense
from mpsqcnn.operators.symmetry import as_symmetry


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("time-reversal", ["IZ", "XZ", "YZ", "ZI", "ZX", "ZY"]),
        ("z2xz2t", ["YZ", "ZY"]),
        ("z2xz2", ["IX", "XI", "XX"]),
    ],
)
def test_the_solved_generators_are_the_known_ones(name, known):
    for bond in (0, 1):
        expected = np.eye(15)[[PAIRS.index(pair) for pair in known]]
        assert as_symmetry(name).gate_generators(bond) == pytest.approx(expected)


@pytest.mark.parametrize("anti", [False, True])
def test_gates_of_a_rotated_group_commute_with_it(anti):
    rng = np.random.default_rng(0)
    turn = random_unitary(rng, 2)
    u = turn @ dense("X") @ (turn.T if anti else turn.conj().T)
    generators = mq.Symmetry(**{"antiunitary" if anti else "unitary": [u]}).gate_generators()
    assert generators @ generators.T == pytest.approx(np.eye(6 if anti else 7))
    unitary, both = gate(rng.normal(size=len(generators)) @ generators), np.kron(u, u)
    assert both @ (unitary.conj() if anti else unitary) == pytest.approx(unitary @ both)


def test_groups_are_equal_whatever_their_generators():
    assert mq.Symmetry(antiunitary=["X", "I"]) == as_symmetry("z2xz2t")
    assert mq.Symmetry(["X"]) != as_symmetry("time-reversal")


def test_bad_groups_are_refused():
    with pytest.raises(mq.InputError, match="not a unitary matrix"):
        mq.Symmetry([np.diag([1, 2])])
    with pytest.raises(mq.InputError, match="finite subgroup"):
        mq.Symmetry([np.diag([1, np.exp(1j)])])
    with pytest.raises(mq.InputError, match="at least one generator"):
        mq.Symmetry()
