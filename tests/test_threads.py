import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import mpsqcnn as mq
from brute_force import random_tensors


@pytest.mark.slow
def test_threads_change_no_result_and_are_handed_back():
    rng = np.random.default_rng(0)
    state = mq.InfiniteMPS(random_tensors(rng, [24, 24]))
    parameters = rng.normal(size=(40, 15))
    batch = mq.noisy_states("cluster", "z2xz2t", mq.Noise(2, disordered=True), 1001)

    def results():
        network = mq.QCNN.from_parameters(parameters)
        return [
            *network.probabilities(state),
            *network.probabilities(state, memory=0.02),
            mq.segment_inversion(state, 16),
            *mq.string_order(batch, "ZY", "X", "YZ", 8),
        ]

    alone = results()
    with threadpool_limits(3):
        before = threadpool_info()
        assert results() == pytest.approx(alone, abs=1e-12)
        assert threadpool_info() == before
