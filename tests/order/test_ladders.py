import numpy as np
import pytest

import mpsqcnn as mq
from brute_force import random_complex, random_tensors
from mpsqcnn.order import ladders


def site_by_site(matrices, top, bottom):
    for ket, bra in zip(top, bottom, strict=True):
        matrices = np.einsum("nab,asc,bsd->ncd", matrices, ket, bra.conj())
    return matrices


def rows(rng, kind, sites):
    if kind == "uneven":
        tensors = random_tensors(rng, [1, 2, *[3] * (sites + 3), 2])
        return [mq.FiniteMPS(tensors).segment(sites)] * 2
    if kind == "cat":  # two directions last for ever, and the others swap places
        return [[np.array([[[0, 1], [0, 0]], [[0, 0], [1, 0]]])] * sites] * 2
    top, other = (mq.InfiniteMPS(random_tensors(rng, [3] * 3)).segment(sites) for _ in range(2))
    return top, other if kind == "decaying" else top


@pytest.mark.parametrize("kind", ["repeating", "decaying", "uneven", "cat"])
@pytest.mark.parametrize("sites", [64, 82, 301])
def test_the_shortcuts_equal_going_site_by_site(kind, sites):
    rng = np.random.default_rng(sites)
    top, bottom = rows(rng, kind, sites)
    chi = len(top[0])
    top = [random_complex(rng, chi)[:, None, None] * top[0], *top[1:-1], 2 * top[-1]]
    matrices = random_complex(rng, 5, chi, chi)
    expected = site_by_site(matrices, top, bottom)
    found = ladders.along_ladder(matrices, top, bottom, chi)
    assert abs(found - expected).max() < 1e-11 * abs(expected).max()


def test_orthogonal_rows_give_zero():
    up, down = np.eye(2).reshape(2, 1, 2, 1)
    assert not ladders.along_ladder(np.ones((1, 1, 1)), [up] * 99, [down] * 99, 1).any()


def test_the_work_stops_growing_with_the_length(monkeypatch):
    state, carry, steps = (
        mq.InfiniteMPS(random_tensors(np.random.default_rng(0), [12])),
        ladders.carry,
        [],
    )

    def counted(matrices, kets, *rest):
        steps[-1] += len(matrices) * kets.shape[1]
        return carry(matrices, kets, *rest)

    monkeypatch.setattr(ladders, "carry", counted)
    for length in (512, 4096):
        steps.append(0)
        mq.segment_inversion(state, length)
    assert 0 < steps[1] < 1.2 * steps[0]
