"""Order parameters against TeNPy's term expectation and a dense window."""

import os
import tempfile
from functools import partial, reduce

import numpy as np

import mpsqcnn as mq
from measure import critical_state, in_new_process, once, random_state, report, seconds


def dense_ti_order(state, length):
    """The window as one array; the projector costs only a partial sum, and the swap a transpose."""
    vector, size = (
        reduce(lambda a, b: np.tensordot(a, b, 1), state.window(length)),
        2 ** (length // 4),
    )
    blocks = vector.reshape(state.chi, size, size, size, size, -1)
    paired = np.einsum("astsvb->atvb", blocks[:, :, :, ::-1])
    return np.vdot(paired, paired.swapaxes(1, 2)).real


def first_call():
    state, string_order = random_state(4), mq.string_order
    return once(lambda: string_order(state, "ZY", "X", "YZ", 8))[0]


def timed(function, *arguments):
    function(mq.fixed_point("cluster"), *arguments[1:])
    return once(partial(function, *arguments))[0]


if __name__ == "__main__":
    rows = []
    for chi in (4, 16, 128):
        state = random_state(chi)
        psi = mq.to_tenpy(state)
        for length in (8, 64):
            term = [
                (f"Sigma{letter}", k) for k, letter in enumerate("zy" + "x" * (length - 4) + "yz")
            ]
            ours, peer = (
                partial(mq.string_order, state, "ZY", "X", "YZ", length),
                partial(psi.expectation_value_term, term),
            )
            assert abs(ours() - peer()) < 1e-12
            rows.append(
                (f"string order, χ = {chi}, {length} sites", seconds(ours), seconds(peer), None)
            )
    state = random_state(32)
    ours, peer = partial(mq.ti_order, state, 16), partial(dense_ti_order, state, 16)
    assert abs(ours() - peer()) < 1e-12
    rows.append(("ti_order, L = 16, χ = 32", seconds(ours), seconds(peer), None))
    for name, call in {
        "ti_order, L = 256, χ = 64, random state": (mq.ti_order, random_state(64), 256),
        "ti_order, L = 256, χ = 64, ground state with ξ = 16": (
            mq.ti_order,
            critical_state(64),
            256,
        ),
        "spt_invariant, χ = 256, random state": (mq.spt_invariant, random_state(256)),
    }.items():
        time, memory = in_new_process(timed, *call)
        rows.append((name, time, np.nan, memory))
    batch = mq.noisy_states("cluster", "z2xz2t", mq.Noise(2, disordered=True), 10_000)
    rows.append(
        (
            "string order, 10,000 noisy states",
            seconds(lambda: mq.string_order(batch, "ZY", "X", "YZ", 8)),
            np.nan,
            None,
        )
    )
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        for name in ("first call, compiling", "first call, from the disk cache"):
            rows.append((name, in_new_process(first_call)[0], np.nan, None))
    report(
        "order",
        [
            {"task": t, "ms": 1e3 * a, "peer ms": 1e3 * b, "speed-up": b / a, "GB": m}
            for t, a, b, m in rows
        ],
    )
