"""Every public function on a small and a large input.

"first" is the small call in a new process, imports included, with Numba's disk cache filled.
"""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import mpsqcnn as mq
from measure import in_new_process, once, report, seconds

FILE = Path(tempfile.gettempdir()) / "mpsqcnn-timings.npz"


@cache
def tensors(chi, sites=2):
    return list(np.random.default_rng(5).normal(size=(sites, chi, 2, chi, 2)) @ [1, 1j])


@cache
def state(chi):
    """Symmetric under time reversal, so that no order parameter is trivially zero."""
    turn = np.kron([[0, 1], [-1, 0]], np.eye(chi // 2))
    decay = np.tile(np.exp(-np.arange(chi // 2) * 12 / chi), 2)
    return mq.InfiniteMPS(
        [(t + np.tensordot(turn, t[:, ::-1].conj(), 1) @ turn.T) * decay for t in tensors(chi)]
    )


def fresh(chi):
    return state(chi).with_accuracy(0)  # with nothing remembered from an earlier call


@cache
def finite(chi):
    return mq.FiniteMPS(
        [state(chi).tensors[0][:1], *state(chi).segment(98, 1), state(chi).tensors[1][:, :, :1]]
    )


@cache
def network(qubits):
    return mq.QCNN.pretrained(f"time-reversal-{qubits}")


def xyz(field):
    return mq.Hamiltonian({"XX": 1, "YY": 0.6, "ZZ": 0.3, "X": field})


# name: (function of the size, small, large)
CALLS = {
    "Hamiltonian, by range": (
        lambda n: mq.Hamiltonian({f"Z{'X' * k}Z": 1 for k in range(n - 1)}).mpo,
        3,
        24,
    ),
    "Symmetry, by order": (
        lambda n: mq.Symmetry([np.diag([1, np.exp(2j * np.pi / n)])]).gate_generators(),
        2,
        64,
    ),
    "ground_state, XYZ, by field": (lambda h: mq.ground_state(xyz(h)), 5, 1.2),
    "ground_state, by length": (lambda n: mq.ground_state(xyz(5), n), 20, 1000),
    "InfiniteMPS": (lambda n: mq.InfiniteMPS(tensors(n)), 8, 128),
    "FiniteMPS, 100 sites": (lambda n: mq.FiniteMPS(finite(n).tensors), 8, 128),
    "FiniteMPS.bulk": (lambda n: mq.FiniteMPS(finite(n).tensors).bulk(), 8, 128),
    "density_matrix(8)": (lambda n: state(n).density_matrix(8), 8, 128),
    "correlation_length": (lambda n: fresh(n).correlation_length(), 8, 128),
    "save_state, load_state": (
        lambda n: (mq.save_state(state(n), FILE), mq.load_state(FILE)),
        8,
        128,
    ),
    "to_tenpy, from_tenpy": (lambda n: mq.from_tenpy(mq.to_tenpy(state(n))), 8, 128),
    "to_quimb, from_quimb": (lambda n: mq.from_quimb(mq.to_quimb(finite(n))), 8, 128),
    "spt_invariant, spt_evidence": (lambda n: mq.spt_invariant(fresh(n)), 8, 128),
    "phase, z2xz2t": (lambda n: mq.phase(fresh(n), "z2xz2t"), 8, 128),
    "expectation_value": (lambda n: mq.expectation_value(state(n), "ZXZ"), 8, 128),
    "correlation_function, 100 distances": (
        lambda n: mq.correlation_function(state(n), "Z", "Z", range(1, 101)),
        8,
        128,
    ),
    "string_order, limit": (lambda n: mq.string_order(fresh(n), "ZY", "X", "YZ"), 8, 128),
    "ti_order(16)": (lambda n: mq.ti_order(state(n), 16), 8, 128),
    "ti_order(1024)": (lambda n: mq.ti_order(state(n), 1024), 8, 128),
    "segment_inversion(64)": (lambda n: mq.segment_inversion(state(n), 64), 8, 64),
    "haegeman_order(96)": (lambda n: mq.haegeman_order(state(n), 96), 8, 64),
    "partial_reflection(64)": (lambda n: mq.partial_reflection(state(n), 64), 8, 64),
    "partial_time_reversal(64)": (lambda n: mq.partial_time_reversal(state(n), 64), 8, 64),
    "noisy_states, by samples": (lambda n: mq.noisy_states("cluster", "z2xz2t", 2, n), 10, 10_000),
    "probabilities, 8 qubits": (lambda n: network(8).probabilities(state(n)), 8, 128),
    "probabilities, 16 qubits": (lambda n: network(16).probabilities(state(n)), 8, 64),
    "vote, 8 qubits": (lambda n: network(8).vote(state(n), 1000), 8, 128),
    "cluster_qcnn(4).expectation": (lambda n: mq.cluster_qcnn(4).expectation(state(n)), 8, 128),
    "QCNN.pretrained, grow, by qubits": (
        lambda n: mq.QCNN.pretrained(f"time-reversal-{n}").grow(),
        4,
        16,
    ),
    "leading_strings, by qubits": (lambda n: mq.leading_strings(network(n), "SPT"), 4, 8),
    "draw_circuit, by qubits": (lambda n: mq.draw_circuit(network(n)), 4, 16),
    "to_qasm, by qubits": (lambda n: mq.to_qasm(network(n)), 4, 16),
    "evaluate, 1,000 samples, by qubits": (lambda n: mq.evaluate(network(n), 2, 1000), 4, 16),
    "train, 100 steps, by qubits": (lambda n: mq.train(qubits=n, steps=100, restarts=1), 4, 16),
    "sweep, phase_diagram, by points": (lambda n: mq.phase_diagram("heisenberg-detour", n), 2, 20),
}


def first_call(name):
    function, small, _ = CALLS[name]
    return once(lambda: function(small))[0]


if __name__ == "__main__":
    rows = []
    for name, (function, small, large) in CALLS.items():
        function(small)  # imports and compiles
        warm = [seconds(lambda n=size, f=function: f(n), 0.3) for size in (small, large)]
        first = in_new_process(lambda n=name: __import__("bench_timings").first_call(n))[0]
        rows.append(
            {
                "function": name,
                "sizes": f"{small}, {large}",
                "first ms": 1e3 * first,
                "small ms": 1e3 * warm[0],
                "large ms": 1e3 * warm[1],
            }
        )
    FILE.unlink()
    report("timings", rows)
