"""Every public function on a small and a large input, or those whose rows contain a given word.

python benchmarks/bench_timings.py [WORD …]

"first" is the small call in a new process, imports included, with Numba's disk cache filled.
That takes seconds, so it is timed only for the rows in `FIRST`, or for those chosen by a word.
"large, once" is the first call on the large input, with any plans that later ones reuse.
"""

import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import mpsqcnn as mq
from measure import in_new_process, once, report, seconds

BUDGET = 0.05  # seconds of repeated calls, for each median
RNG = np.random.default_rng(9)  # for a new Hamiltonian each time, since symmetries are remembered
LONG = 0.3  # seconds: a call that takes longer is not repeated


class Row(NamedTuple):
    """`call(given(size))`, of which only `call` is timed."""

    given: Callable
    call: Callable
    small: float
    large: float


@cache
def scratch():
    return TemporaryDirectory()


def path(name):
    return Path(scratch().name, name)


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


@cache
def real_state(chi, dim=2):
    decay = np.exp(-np.arange(chi) * 6 / chi)
    return mq.InfiniteMPS([np.random.default_rng(6).normal(size=(chi, dim, chi)) * decay])


def fresh(state):
    return state.with_accuracy(0)  # with nothing remembered from an earlier call


def chain(chi):
    whole = state(chi)
    return [whole.tensors[0][:1], *whole.segment(98, 1), whole.tensors[1][:, :, :1]]


@cache
def finite(chi):
    return mq.FiniteMPS(chain(chi))


@cache
def network(qubits):
    return mq.QCNN.pretrained(f"time-reversal-{qubits}")


@cache
def decoded(symmetry="time-reversal", spin=0.5):
    """Of the kind that a study evaluates by default: all 8 qubits are measured."""
    rng = np.random.default_rng(7)
    angles, decoder = rng.normal(size=(17, 15)), rng.dirichlet(np.ones(4), 256)
    return mq.QCNN(mq.Layout(8), angles, symmetry, decoder=decoder, spin=spin)


def xyz(field):
    return mq.Hamiltonian({"XX": 1, "YY": 0.6, "ZZ": 0.3, "X": field})


@cache
def solved(name, parameter, value):
    return mq.ground_state(mq.model(name, **{parameter: value}))


def ising(field):
    return solved("ising", "h", field)


@cache
def study(points):
    """The folder of a finished one, which crosses a transition between two points."""
    mq.phase_diagram("h2", points, folder := path(f"h2-{points}"), networks=["time-reversal-8"])
    return folder


@cache
def shadows(snapshots):
    return mq.sample(state(8), 50, snapshots)


def unseen(given):
    return mq.Shadows(given.bits, given.recipes)


def labelled(chi):
    return {"states": [state(chi), real_state(chi)], "labels": ["a", "b"]}


def pooled(qubits):
    builder = mq.CircuitBuilder(qubits).layer("CZ").layer("CZ", 1)
    return builder.pool().measure()


def drawn(figure):
    """Matplotlib does most of its work only now."""
    with TemporaryDirectory() as folder:
        mq.save_picture(figure, Path(folder, "picture"))


def panel(table):
    from matplotlib.figure import Figure

    with mq.figure_style():
        drawn(mq.draw_panel(Figure().subplots(), table, "phase").figure)


def round_trip(save, load):
    with TemporaryDirectory() as folder:
        save(file := Path(folder, "saved.npz"))
        return load(file)


def by_size(call, small, large):
    return Row(lambda size: size, call, small, large)


def by_chi(call, large=128, given=state):
    return Row(given, call, 8, large)


ROWS = {
    "Hamiltonian, by range": by_size(
        lambda n: mq.Hamiltonian({f"Z{'X' * k}Z": 1 for k in range(n - 1)}).mpo, 3, 24
    ),
    "Symmetry, by order": by_size(
        lambda n: mq.Symmetry([np.diag([1, np.exp(2j * np.pi / n)])]).gate_generators(), 2, 64
    ),
    "symmetries, by spin": by_size(
        lambda s: mq.Hamiltonian({"S0.S1": 1, "Sz^2": RNG.random()}, s).symmetries(), 1, 3
    ),
    "ground_state, XYZ, by field": by_size(lambda h: mq.ground_state(xyz(h)), 5, 1.2),
    "ground_state, by length": by_size(lambda n: mq.ground_state(xyz(5), n), 20, 1000),
    "ground_state, model haldane, by D": by_size(
        lambda d: mq.ground_state(mq.model("haldane", d=d)), 3, 0.6
    ),
    "dispersion, 3 momenta, Ising, by field": Row(
        ising, lambda found: mq.dispersion(found, [0, 1, 2]), 3, 1.1
    ),
    "ground_state, identify, Ising, by field": by_size(
        lambda h: mq.identify(mq.ground_state(mq.model("ising", h=h))), 3, 1
    ),
    "fixed_point, by name": by_size(lambda name: mq.fixed_point(name), "plus", "aklt"),
    "InfiniteMPS": by_chi(lambda given: mq.InfiniteMPS(given), given=tensors),
    "InfiniteMPS, real": by_chi(
        lambda given: mq.InfiniteMPS(given), given=lambda n: np.real(tensors(n))
    ),
    "FiniteMPS, 100 sites": by_chi(lambda given: mq.FiniteMPS(given), given=chain),
    "FiniteMPS.bulk": by_chi(lambda s: s.relabelled(s.sites, None).bulk(), given=finite),
    "FiniteMPS.transformed": by_chi(
        lambda s: s.transformed(network(8).symmetry.elements[1]), given=finite
    ),
    "density_matrix(8)": by_chi(lambda s: s.density_matrix(8)),
    "correlation_length": by_chi(lambda s: fresh(s).correlation_length()),
    "correlation_length, real": by_chi(lambda s: fresh(s).correlation_length(), given=real_state),
    "fidelity": by_chi(lambda s: mq.fidelity(s, s.cut(3 * s.chi // 4))),
    "save_state, load_state": by_chi(
        lambda s: round_trip(lambda file: mq.save_state(s, file), mq.load_state)
    ),
    "to_tenpy, from_tenpy": by_chi(lambda s: mq.from_tenpy(mq.to_tenpy(s))),
    "to_quimb, from_quimb": by_chi(lambda s: mq.from_quimb(mq.to_quimb(s)), given=finite),
    "spt_invariant, spt_evidence": by_chi(lambda s: mq.spt_invariant(fresh(s))),
    "phase, z2xz2t": by_chi(lambda s: mq.phase(fresh(s), "z2xz2t")),
    "expectation_value": by_chi(lambda s: mq.expectation_value(s, "ZXZ")),
    "correlation_function, 100 distances": by_chi(
        lambda s: mq.correlation_function(s, "Z", "Z", range(1, 101))
    ),
    "string_order, limit": by_chi(lambda s: mq.string_order(fresh(s), "ZY", "X", "YZ")),
    "ti_order(16)": by_chi(lambda s: mq.ti_order(s, 16)),
    "ti_order(1024)": by_chi(lambda s: mq.ti_order(s, 1024)),
    "segment_inversion(64)": by_chi(lambda s: mq.segment_inversion(s, 64), 64),
    "haegeman_order(96)": by_chi(lambda s: mq.haegeman_order(s, 96), 64),
    "partial_reflection(64)": by_chi(lambda s: mq.partial_reflection(s, 64), 64),
    "partial_time_reversal(64)": by_chi(lambda s: mq.partial_time_reversal(s, 64), 64),
    "noisy_states, by samples": by_size(
        lambda n: mq.noisy_states("cluster", "z2xz2t", 2, n), 10, 10_000
    ),
    "probabilities, 8 qubits": by_chi(lambda s: network(8).probabilities(s)),
    "probabilities, 8 bits decoded": by_chi(lambda s: decoded().probabilities(s)),
    "probabilities, 8 bits decoded, real": by_chi(
        lambda s: decoded().probabilities(s), given=real_state
    ),
    "probabilities, four spins 1, real": by_chi(
        lambda s: decoded("z2xz2", 1).probabilities(s), given=lambda n: real_state(n, 3)
    ),
    "probabilities, 16 qubits": by_chi(lambda s: network(16).probabilities(s), 64),
    "vote, 8 bits decoded": by_chi(lambda s: decoded().vote(s, 1000)),
    "Circuit.sample, 8 qubits, 1,000 shots": by_chi(lambda s: network(8).sample(s, 1000), 32),
    "cluster_qcnn(4).expectation": by_chi(lambda s: mq.cluster_qcnn(4).expectation(s)),
    "CircuitBuilder, save, load_circuit, by qubits": by_size(
        lambda n: round_trip(pooled(n).save, mq.load_circuit), 8, 2000
    ),
    "QCNN.pretrained, grow, by qubits": by_size(
        lambda n: mq.QCNN.pretrained(f"time-reversal-{n}").grow(), 4, 16
    ),
    "leading_strings, by qubits": Row(network, lambda n: mq.leading_strings(n, "SPT"), 4, 8),
    "to_qasm, by qubits": Row(network, lambda n: mq.to_qasm(n), 4, 16),
    "preparation_circuit, Ising, by sites": Row(
        lambda n: (ising(1.1).state, n), lambda given: mq.preparation_circuit(*given), 4, 16
    ),
    "sample, 50 sites, 1,000 shots": by_chi(lambda s: mq.sample(s, 50, 1000)),
    "classify, counts, by shots": Row(
        lambda n: np.random.default_rng(8).integers(2, size=(n, 8)),
        lambda bits: mq.classify(decoded(), bits, "cirq"),
        100,
        100_000,
    ),
    "classify, Shadows, by snapshots": Row(
        shadows, lambda given: mq.classify(decoded(), unseen(given)), 100, 20_000
    ),
    "Shadows.string_order(8), by snapshots": Row(
        shadows, lambda given: unseen(given).string_order("ZY", "X", "YZ", 8), 100, 20_000
    ),
    "Shadows.partial_reflection(8), by snapshots": Row(
        shadows, lambda given: unseen(given).partial_reflection(8), 1000, 20_000
    ),
    "Shadows.partial_time_reversal(4), by snapshots": Row(
        shadows, lambda given: unseen(given).partial_time_reversal(4), 100, 20_000
    ),
    "evaluate, 1,000 samples, by qubits": Row(network, lambda n: mq.evaluate(n, 2, 1000), 4, 16),
    "train, 30 steps, by qubits": by_size(lambda n: mq.train(qubits=n, steps=30, restarts=1), 4, 8),
    "train, 30 steps, on two states": by_chi(
        lambda given: mq.train(**given, steps=30, restarts=1), 64, labelled
    ),
    "sweep, phase_diagram, by points": by_size(
        lambda n: mq.phase_diagram("heisenberg-detour", n, networks=["time-reversal-8"]), 2, 20
    ),
    "load_study and its states, by points": Row(
        study,
        lambda folder: [*map((found := mq.load_study(folder)).state, found.table.index)],
        2,
        20,
    ),
    "dataset, by points": Row(study, lambda folder: mq.dataset(folder), 2, 20),
    "plot, by points": Row(study, lambda folder: mq.plot(folder), 2, 20),
    "draw_panel, by points": Row(lambda n: mq.load_study(study(n)).table, panel, 2, 20),
    "plot_entanglement_spectrum, by points": Row(
        study, lambda folder: drawn(mq.plot_entanglement_spectrum(mq.load_study(folder))), 2, 20
    ),
    "plot_correlations": by_chi(lambda s: drawn(mq.plot_correlations(fresh(s), "Z", "Z"))),
    "plot_dispersion, by momenta": Row(
        lambda n: (ising(3), n), lambda given: drawn(mq.plot_dispersion(*given)), 3, 21
    ),
    "plot_scaling, by model": Row(
        lambda name: mq.identify(ising(1) if name == "ising" else solved(name, "mu", 2)),
        lambda phase: drawn(mq.plot_scaling(phase)),
        "ising",
        "kitaev",
    ),
    "draw_circuit, by qubits": Row(network, lambda n: drawn(mq.draw_circuit(n).figure), 4, 16),
    "learning_curve, by qubits": Row(network, lambda n: drawn(mq.learning_curve(n)), 4, 16),
}

# One row for each set of libraries and kernels that a first call loads.
FIRST = {
    "Hamiltonian, by range",
    "ground_state, XYZ, by field",
    "InfiniteMPS",
    "to_tenpy, from_tenpy",
    "to_quimb, from_quimb",
    "expectation_value",
    "ti_order(16)",
    "probabilities, 8 bits decoded",
    "probabilities, 16 qubits",
    "to_qasm, by qubits",
    "classify, counts, by shots",
    "train, 30 steps, by qubits",
    "load_study and its states, by points",
    "draw_circuit, by qubits",
}


def first_call(name, pickled):
    """Unpickling imports what the input's own class needs, so it is timed too."""
    return once(lambda: ROWS[name].call(pickle.loads(pickled)))[0]


def timings(name, with_first):
    row = ROWS[name]
    small, large = row.given(row.small), row.given(row.large)
    pickled = pickle.dumps(small)
    row.call(small)  # imports and compiles
    first = np.nan
    if with_first:
        first = in_new_process(lambda: __import__("bench_timings").first_call(name, pickled))[0]
    cold = once(lambda: row.call(large))[0]
    return {
        "function": name,
        "sizes": f"{row.small}, {row.large}",
        "first ms": 1e3 * first,
        "small ms": 1e3 * seconds(lambda: row.call(small), BUDGET),
        "large, once ms": 1e3 * cold,
        "large ms": 1e3 * (cold if cold > LONG else seconds(lambda: row.call(large), BUDGET)),
    }


if __name__ == "__main__":
    words = sys.argv[1:]
    names = [name for name in ROWS if not words or any(word in name for word in words)]
    with scratch():
        rows = [timings(name, bool(words) or name in FIRST) for name in names]
    report("timings-some" if words else "timings", rows)
