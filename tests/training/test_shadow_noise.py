import numpy as np
import pytest
from scipy.linalg import expm

import mpsqcnn as mq
from mpsqcnn.circuits.layout import Layout
from mpsqcnn.operators.spins import PAULI_PAIRS
from mpsqcnn.operators.symmetry import as_symmetry
from mpsqcnn.training.sample_network import Ansatz
from mpsqcnn.training.shadow_noise import CHAIN_SITES, ShadowChain, ShadowNoise


def random_network(symmetry, bits=4):
    rng, layout = np.random.default_rng(3), Layout(4)
    decoder = rng.dirichlet(np.ones(3), 2**bits)
    parameters = 0.3 * rng.normal(size=(layout.rows, 15))
    readout = layout.last_live(bits)
    network = mq.QCNN(layout, parameters, symmetry, list("abc"), decoder=decoder, readout=readout)
    chain = ShadowChain(network.symmetry, 1)
    return network, ShadowNoise(Ansatz(layout, readout), chain, np.float64)


@pytest.mark.parametrize(("symmetry", "bits"), [(None, 4), ("time-reversal", 2), ("z2xz2", 4)])
def test_the_noise_is_that_of_shadows_of_the_maximally_mixed_state(symmetry, bits):
    network, noise = random_network(symmetry and as_symmetry(symmetry), bits)
    rng, sites, snapshots = np.random.default_rng(0), 8 * CHAIN_SITES, 4
    scores = []
    for _ in range(400):
        outcomes, bases = (rng.integers(n, size=(snapshots, sites)) for n in (2, 3))
        scores.append(mq.classify(network, mq.Shadows(outcomes, bases)).scores)
    leads = np.array(scores) - np.roll(scores, 1, axis=1)
    measured = np.sqrt(leads.var(axis=0).mean() * snapshots * sites / CHAIN_SITES)
    assert noise.at(network.unitaries, network.decoder)[0] == pytest.approx(measured, rel=0.08)


def test_the_slopes_of_the_noise_are_its_derivatives():
    network, noise = random_network(as_symmetry("z2xz2"))
    gates, scores, rng = network.unitaries, network.decoder, np.random.default_rng(1)
    _, by_gates, by_scores = noise.at(gates, scores)
    turn, shift = rng.normal(size=(len(gates), 15)), rng.normal(size=scores.shape)

    def moved(step):
        turned = expm(-0.5j * step * np.tensordot(turn, PAULI_PAIRS[-15:], 1)) @ gates
        return np.log(noise.at(turned, scores + step * shift)[0])

    expected = by_gates @ turn.ravel() + np.sum(by_scores * shift)
    assert (moved(1e-5) - moved(-1e-5)) / 2e-5 == pytest.approx(expected, rel=1e-5)


def test_a_network_that_is_trained_for_shadows_needs_fewer_of_them():
    options = {"qubits": 4, "noise": 1, "steps": 200, "restarts": 1, "workers": 1}
    shadows = mq.sample(mq.fixed_point("cluster"), CHAIN_SITES, 200)
    for_shots, for_shadows = (
        mq.classify(mq.train(**options, **aim), shadows) for aim in ({}, {"snapshots": 20})
    )
    assert for_shadows.label == "SPT"
    leads = [np.diff(np.sort(f.scores))[-1] / f.errors.max() for f in (for_shots, for_shadows)]
    assert leads[1] > 1.2 * leads[0]
