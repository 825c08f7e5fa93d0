"""QCNNs on an infinite state, against quimb's CircuitMPS on a padded finite chain."""

import warnings
from functools import partial

import numpy as np
import quimb.tensor as qtn
from matplotlib.figure import Figure

import mpsqcnn as mq
from measure import HERE, critical_state, in_new_process, once, random_state, report, seconds

ACCURACIES = (1e-7, 1e-3)  # asked of the peer; our contraction is exact in any case
PATIENCE = 20  # seconds: the peer's bond is doubled until it is accurate, or takes this long
ONE_WINDOW = {"average_offsets": False, "average_symmetry": False}


def grown(qubits, size=0.01):
    """The trained network of this size, or time-reversal-16 grown to it and perturbed."""
    network = mq.QCNN.pretrained(f"time-reversal-{min(qubits, 16)}")
    while network.qubits < qubits:
        network = network.grow()
    noise = np.random.default_rng(qubits).normal(size=network.parameters.shape)
    return mq.QCNN.from_parameters(network.parameters + size * (qubits > 16) * noise)


def generic(qubits):
    return mq.QCNN.from_parameters(
        np.random.default_rng(0).normal(size=(mq.Layout(qubits).rows, 15))
    )


def ours(circuit, state, options, repeat=True):
    """The first call, which also plans, a later one, and the output."""
    grown(4).probabilities(state, method="exact")  # imports and compiled kernels
    first, output = once(lambda: circuit.evaluate(state, **options))
    return first, seconds(lambda: circuit.evaluate(state, **options)) if repeat else np.nan, output


def peer(network, state, bond, accuracy):
    warnings.simplefilter("ignore")
    pad = 2 * int(-np.log(accuracy) * state.correlation_length() / 2 + 1)
    first, *inner, last = state.segment(network.qubits + 2 * pad)
    chain = mq.to_quimb(mq.FiniteMPS([first[:1], *inner, last[:, :, :1]]))

    def run(gates):
        circuit = qtn.CircuitMPS(
            psi0=chain.copy(), max_bond=bond, cutoff=min(1e-10, accuracy / 1e4)
        )
        for qubits, unitary in gates:
            circuit.apply_gate_raw(unitary.copy(), [qubit + pad for qubit in qubits])
        rho = circuit.psi.partial_trace_to_dense_canonical(
            [qubit + pad for qubit in network.readout]
        )
        return np.diagonal(rho).real

    first_time, found = once(lambda: run(network.gates))
    return seconds(lambda: run(network.gates)) if first_time < 5 else first_time, found


def against_the_peer():
    state = mq.ground_state(mq.model("cluster-ising", g_zxz=2.4, g_zz=0.7, g_x=0.9)).state
    rows = []
    for qubits in (8, 16, 32):
        network, bond = grown(qubits), 16
        (first, later, output), memory = in_new_process(ours, network, state, ONE_WINDOW)
        for accuracy in sorted(ACCURACIES, reverse=True):
            while True:
                (time, found), peer_memory = in_new_process(peer, network, state, bond, accuracy)
                error = abs(found - output.value).max()
                if error < accuracy or time > PATIENCE or bond == 1024:
                    break
                bond *= 2
            row = {"qubits": qubits, "χ": state.chi, "first s": first, "s": later, "GB": memory}
            row |= {"asked": accuracy, "peer bond": bond, "peer error": error, "peer s": time}
            rows.append(row | {"peer GB": peer_memory, "speed-up": time / later})
    return report("circuits-peer", rows)


def large():
    wide, narrow, rows = (
        critical_state(32),
        mq.ground_state(mq.model("h2", lam=0.25), svd_min=1e-3).state,
        [],
    )
    for name, circuit, state, options in [
        ("generic", generic(16), wide, {}),
        ("generic", generic(32), wide, {}),
        ("grown and perturbed", grown(64), narrow, {"tolerance": 0.01}),
        ("grown and perturbed", grown(128), narrow, {"tolerance": 0.01}),
        ("grown, loosely", grown(32), wide, {"tolerance": 0.1}),
        ("grown, loosely", grown(64), wide, {"tolerance": 0.1}),
        ("generic", generic(64), narrow, {}),
        ("generic", generic(64), wide, {}),
        ("cluster", mq.cluster_qcnn(6), wide, {"quantity": "expectation"}),
    ]:
        row = {"network": name, "qubits": circuit.qubits, "χ": state.chi}
        try:
            (first, _, output), memory = in_new_process(ours, circuit, state, options, False)
            rows.append(
                row
                | {
                    "s": first,
                    "GB": memory,
                    "method": output.method,
                    "bond": output.bond,
                    "error": output.error,
                }
            )
        except mq.InputError as refusal:
            rows.append(row | {"method": str(refusal)})
    return report("circuits-large", rows)


def decoded():
    """Eight measured bits against two, on the same gates."""
    decoder, rows = np.random.default_rng(0).dirichlet(np.ones(4), 256), []
    for qubits, chi in ((8, 16), (8, 128), (16, 32)):
        two, state, step = generic(qubits), random_state(chi), qubits // 8
        eight = mq.Circuit(qubits, two.gates, range(step - 1, qubits, step), decoder=decoder)
        calls = {
            "two bits s": two.probabilities,
            "decoded s": eight.probabilities,
            "256 bitstrings s": eight.bitstring_probabilities,
        }
        times = {name: seconds(partial(call, state, **ONE_WINDOW)) for name, call in calls.items()}
        rows.append({"qubits": qubits, "χ": chi, **times})
    return report("circuits-decoded", rows)


if __name__ == "__main__":
    decoded()
    table, beyond = against_the_peer(), large().query("network != 'generic'")
    with mq.figure_style():
        figure = Figure((7.4, 3.2))
        for axes, unit, label in zip(
            figure.subplots(1, 2), ("s", "GB"), ("seconds", "peak memory, GB"), strict=True
        ):
            axes.plot(table["qubits"], table[unit], label="mpsqcnn, exact")
            for asked, rows in table.groupby("asked"):
                axes.plot(
                    rows["qubits"], rows[f"peer {unit}"], label=f"CircuitMPS, towards {asked:g}"
                )
            for name, rows in beyond.groupby("network"):
                axes.plot(rows["qubits"], rows[unit], label=f"mpsqcnn, {name}, first call")
            axes.set(
                xscale="log",
                yscale="log" if unit == "s" else "linear",
                xlabel="qubits",
                ylabel=label,
            )
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    mq.save_picture(figure, HERE / "results" / "circuits")
