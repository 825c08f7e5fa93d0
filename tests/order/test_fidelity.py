import itertools
from functools import reduce

import numpy as np
import pytest

import mpsqcnn as mq

RNG = np.random.default_rng(1)


def tensors(bonds):
    return [RNG.normal(size=(a, 2, b, 2)) @ [1, 1j] for a, b in itertools.pairwise(bonds)]


def radius(kets, bras):
    steps = [
        sum(np.kron(a[:, s], b[:, s].conj()) for s in (0, 1))
        for a, b in zip(kets, bras, strict=True)
    ]
    return abs(np.linalg.eigvals(reduce(np.matmul, steps))).max()


def test_infinite_states_of_other_cells_and_bonds():
    first, second = tensors([7, 6, 7]), tensors([8, 5, 9, 8])
    a, b = first * 3, second * 2
    exact = (radius(a, b) / np.sqrt(radius(a, a) * radius(b, b))) ** (1 / 6)
    states = mq.InfiniteMPS(first), mq.InfiniteMPS(second)
    assert mq.fidelity(*states) == pytest.approx(exact, rel=1e-9)
    assert mq.fidelity(states[0].with_cell(24), states[1]) == pytest.approx(exact, rel=1e-9)
    assert mq.fidelity(states[0], states[0]) == pytest.approx(1)


def test_open_chains():
    chains = tensors([1, 2, 4, 3, 2, 1]), tensors([1, 2, 3, 3, 2, 1])
    a, b = (reduce(lambda x, y: np.tensordot(x, y, 1), chain).ravel() for chain in chains)
    exact = (abs(np.vdot(a, b)) / np.linalg.norm(a) / np.linalg.norm(b)) ** (1 / 5)
    assert mq.fidelity(*map(mq.FiniteMPS, chains)) == pytest.approx(exact)
    up, down, tilted = (
        mq.FiniteMPS([np.reshape(v, (1, 2, 1))] * 500) for v in ([1, 0], [0, 1], [1, 9])
    )
    assert (mq.fidelity(up, down), mq.fidelity(up, tilted)) == pytest.approx((0, 82**-0.5))


def test_states_of_different_chains_are_refused():
    cluster = mq.fixed_point("cluster")
    with pytest.raises(mq.InputError, match="do not match"):
        mq.fidelity(cluster, mq.fixed_point("aklt"))
    with pytest.raises(mq.InputError, match="two infinite states"):
        mq.fidelity(cluster, mq.FiniteMPS(tensors([1, 2, 2, 1])))
