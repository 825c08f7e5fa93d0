import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import mpsqcnn as mq

# Neither set of counts reads the same backwards.
TWO, EIGHT = {"10": 7, "00": 2, "01": 1}, {"11010001": 3, "00000110": 2, "00000000": 1}


def readout(width):
    """Its scores are the frequencies of the bitstrings."""
    return mq.Circuit(width, [], range(width))


def counted(data, width, source=None):
    found = mq.classify(readout(width), data, source)
    counts = zip(found.labels, np.rint(found.scores * found.shots), strict=True)
    return {label: count for label, count in counts if count}


def written(counts, right_to_left):
    """The same shots, in each of the ways in which they are held and saved."""
    counts = {key[::-1] if right_to_left else key: count for key, count in counts.items()}
    keys = list(Counter(counts).elements())
    bits = np.array([[*map(int, key)] for key in keys])

    def lines(form, header=""):
        return header + "".join(form.format(k, n, int(k), int(k, 2)) for k, n in counts.items())

    objects = [
        counts,
        {hex(int(key, 2)): count for key, count in counts.items()},
        {int(key, 2): count for key, count in counts.items()},
        {int(key): float(count) for key, count in counts.items()},
        {f"{key[:1]} {key[1:]}": count for key, count in counts.items()},
        Counter(map(tuple, bits.tolist())),
        *(keys, np.array(keys), bits, bits.tolist(), bits.astype(bool), pd.DataFrame(bits)),
    ]
    texts = [
        json.dumps(counts),
        json.dumps({"shots": len(keys), "counts": counts}),
        json.dumps(bits.tolist()),
        str(counts),
        "\n".join(keys),
        "\n".join(f"{key[:1]} {key[1:]}" for key in keys),
        lines("{0},{1}\n"),
        lines("{0} {1}\n", "# run 7\n"),
        lines("{2},{1}\r\n", "\ufeffBitstring,Count\r\n"),
        lines('{1} ; "\'{0}";\n', "My run\n\ncounts;outcome;\n"),
        lines("0x{3:X}\t{1}\n"),
        lines("{1:.2E},{0}\n", "count,outcome\n(times),(bits)\n"),
        pd.Series(counts).to_csv(),
        pd.DataFrame(bits).to_csv(),
        pd.DataFrame({"outcome": keys}).to_csv(),
        "\n".join(" ".join(f"{bit:.18e}" for bit in row) for row in bits),
    ]
    return objects, texts, bits


@pytest.mark.parametrize("source", ["qiskit", "Cirq"])
@pytest.mark.parametrize("counts", [TWO, EIGHT])
def test_every_way_of_writing_gives_the_same_counts(counts, source, tmp_path):
    width, (objects, texts, bits) = len(next(iter(counts))), written(counts, source == "qiskit")
    for data in objects:
        assert counted(data, width, source) == counts, data
    for text in texts:
        (tmp_path / "data.txt").write_bytes(text.encode())
        assert counted(tmp_path / "data.txt", width, source) == counts, text
    np.save(tmp_path / "data.npy", bits)
    assert counted(str(tmp_path / "data.npy"), width, source) == counts


def test_columns_that_name_their_qubits_need_no_source():
    table = pd.DataFrame({"c_1": [0, 0, 1], "c_0": [1, 1, 1]})
    assert counted(table, 2) == counted(table, 2, "qiskit") == {"10": 2, "11": 1}


@pytest.mark.parametrize(
    ("data", "width", "cause"),
    [
        ({"101": 5}, 2, "'101' has 3 bits where 2 are needed"),
        ({"00": 5, "11": 2}, 8, "has 2 bits where 8"),
        ({"01": 5, "1": 2}, 2, "'1' has 1 bits where 2"),
        ({"0x1f": 5}, 2, "has 5 bits where 2"),
        (np.zeros((5, 3)), 2, "has 3 bits where 2"),
        ({"110": 5, "1": 2}, 8, "dropped their leading zeros"),
        ({1100000: 5, 1: 2}, 8, "dropped their leading zeros"),
        ({"01": 5, "02": 1}, 2, "symbol '2'"),
        ({"11010000": 5, "1101O000": 1}, 8, "symbol 'o'"),
        ({"1.10E+07": 5}, 8, "a spreadsheet rounded"),
        (np.array([[1, -1]]), 2, "0 for \\+1 and 1 for −1, but row 0 has -1"),
        ({"01": 0.25, "10": 0.75}, 2, "not probabilities"),
        ({"01": -1}, 2, "no whole number of shots"),
        ({"01": 0}, 2, "add up to 0"),
        ({}, 2, "no shots"),
        (np.array([3, 0, 2, 1]), 2, "a count for each bitstring"),
        ([{"01": 1}, {"10": 1}], 2, "2 experiments"),
        ([[0, 1], [1]], 2, "differ in length"),
        (None, 2, "got a NoneType"),
        (b'{"01": 1, "01": 2}', 2, "data.csv: the key '01' comes twice"),
        (b'{"01": 1', 2, "not valid JSON"),
        (b"01,1.000\n10,2\n", 2, "count '1.000'"),
        (b"01,5\n10,1,250\n", 2, "line 2"),
        (b"outcome,count\n01,\n10,\n", 2, "names 2 columns, but the lines have 1"),
        (b"01\n#N/A\n10\n", 2, "symbol '#'"),
        (b"0,11010001\n1,110\n2,0\n", 8, "may number the lines"),
        (b"01,5\nTotal,5\n", 2, "symbol 't'"),
        (b",0\n0,1\n1,3\n2,0\n", 2, "may number the lines"),
        (b"0,1,0,0,1,1,0,0,1\n1,1,0,0,1,1,0,0,1\n", 8, "has 9 bits"),
        (b"01010101 10\n01010101 10\n", 8, "has 10 bits"),
        ("01\n".encode("utf-16"), 2, "not UTF-8"),
        (b"PK\x03\x04", 2, "workbook as CSV"),
        (b"", 2, "no shots"),
    ],
)
def test_what_cannot_be_read_is_named(data, width, cause, tmp_path):
    if isinstance(data, bytes):
        (tmp_path / "data.csv").write_bytes(data)
        data = tmp_path / "data.csv"
    with pytest.raises(mq.InputError, match=cause):
        counted(data, width, "cirq")


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "counts.npy", TWO)
    with pytest.raises(mq.InputError, match="no plain NumPy arrays"):
        counted(tmp_path / "counts.npy", 2, "cirq")


def test_the_order_is_never_guessed():
    for data in (TWO, np.zeros((3, 2), int), {"0x1": 4}):
        with pytest.raises(mq.InputError, match="give the source"):
            counted(data, 2)


def test_numbers_that_may_be_too_narrow_get_a_warning(caplog):
    assert counted({"0x3": 4}, 8, "qiskit") == {"11000000": 4}
    assert "only 2 of the network's 8 are ever set" in caplog.text


# With X on qubits 0, 1 and 3, it reads 1101 from its first bit to its last.
FLIPS = mq.Circuit(5, [([k], [[0, 1], [1, 0]]) for k in (4, 0, 2)], [4, 0, 1, 2])


def test_qiskits_own_results(tmp_path):
    from qiskit import qasm2
    from qiskit.primitives import StatevectorSampler
    from qiskit_aer import AerSimulator

    whole = mq.to_qasm(FLIPS)
    split = whole.replace("creg c[4];", "creg c[3];\ncreg d[1];")
    split = split.replace("-> c[3]", "-> d[0]")
    for program in map(qasm2.loads, (whole, split)):
        result = AerSimulator().run(program, shots=5, memory=True).result()
        sampled = StatevectorSampler().run([program], shots=5).result()
        (tmp_path / "result.json").write_text(json.dumps(result.to_dict(), default=str))
        typed = result, result.get_counts(), sampled, sampled[0], sampled[0].join_data()
        for data in (*typed, tmp_path / "result.json"):
            assert counted(data, 4) == {"1101": 5}
        bits = sampled[0].join_data()
        plain = result.get_memory(), result.data()["counts"], bits.get_int_counts(), bits.array
        for data in (*plain, bits.get_counts(), bits.to_bool_array()):
            assert counted(data, 4, "qiskit") == {"1101": 5}
    with pytest.raises(mq.InputError, match="come from qiskit, but the source is cirq"):
        counted(result, 4, "cirq")
    with pytest.raises(mq.InputError, match="has 4 bits where 8"):
        counted(tmp_path / "result.json", 8)


def test_pennylanes_own_results():
    import pennylane as qml

    for measurement in (qml.counts, qml.sample):

        @qml.set_shots(5)
        @qml.qnode(qml.device("default.qubit", wires=5))
        def run(measurement=measurement):
            for gate in FLIPS.gates:
                qml.QubitUnitary(gate.unitary, gate.qubits)
            return measurement(wires=FLIPS.readout)

        assert counted(run(), 4, "pennylane") == {"1101": 5}


@pytest.mark.slow
def test_a_result_as_ibms_runtime_saves_it(tmp_path):
    from qiskit import qasm2
    from qiskit.primitives import StatevectorSampler
    from qiskit_ibm_runtime import RuntimeEncoder

    result = StatevectorSampler().run([qasm2.loads(mq.to_qasm(FLIPS))], shots=5).result()
    (tmp_path / "job.json").write_text(json.dumps(result, cls=RuntimeEncoder))
    assert counted(tmp_path / "job.json", 4) == {"1101": 5}


def test_cirqs_own_results(tmp_path):
    cirq = pytest.importorskip("cirq", reason="it is in the extra [toolkits]")
    from cirq.contrib.qasm_import import circuit_from_qasm

    imported = cirq.Simulator().run(circuit_from_qasm(mq.to_qasm(FLIPS)), repetitions=5)
    line = cirq.LineQubit.range(4)
    flips = [cirq.X(line[k]) for k in (0, 1, 3)]
    own = cirq.Simulator().run(cirq.Circuit(flips, cirq.measure(*line, key="m")), repetitions=5)
    for result in (imported, own):
        cirq.to_json(result, tmp_path / "result.json")
        assert counted(result, 4) == counted(tmp_path / "result.json", 4) == {"1101": 5}
    tuples = imported.multi_measurement_histogram(keys=[f"c_{k}" for k in range(4)])
    for data in (own.histogram(key="m"), own.measurements["m"], own.data, imported.data, tuples):
        assert counted(data, 4, "cirq") == {"1101": 5}


def test_brakets_own_results(tmp_path):
    pytest.importorskip("braket.devices", reason="it is in the extra [toolkits]")
    from braket.circuits import Circuit
    from braket.default_simulator import StateVectorSimulator
    from braket.devices import LocalSimulator

    program = Circuit().x(4).x(0).i(1).x(2).i(3).measure(FLIPS.readout)
    result = LocalSimulator().run(program, shots=5).result()
    saved = StateVectorSimulator().run(program.to_ir("OPENQASM"), shots=5)
    (tmp_path / "results.json").write_text(saved.json())
    assert counted(result, 4) == counted(tmp_path / "results.json", 4) == {"1101": 5}
    for data in (result.measurement_counts, result.measurements):
        assert counted(data, 4, "braket") == {"1101": 5}


def test_the_json_of_cirq_and_braket_without_them():
    record = {"packed_digits": "9200", "binary": True, "dtype": "int8", "shape": [3, 1, 3]}
    assert counted({"cirq_type": "ResultDict", "records": {"m": record}}, 3) == {"100": 3}
    task = {"measuredQubits": [0, 1], "taskMetadata": {"shots": 4}}
    assert counted(task | {"measurements": [["1", "0"]]}, 2) == {"10": 1}
    shares = {"measurementProbabilities": {"10": 0.75, "00": 0.25}}
    assert counted(task | shares, 2) == {"10": 3, "00": 1}


def test_a_decoder_gives_the_mean_weight_and_its_error():
    rng = np.random.default_rng(0)
    decoder = np.column_stack([rng.dirichlet([1, 1, 1], 8), np.zeros(8)])
    circuit = mq.Circuit(3, [], [0, 1, 2], decoder=decoder, labels=list("abcd"))
    bits = rng.random((5000, 3)) < 0.2
    weights, found = decoder[bits @ [4, 2, 1]], mq.classify(circuit, bits, "braket")
    assert found.scores == pytest.approx(weights.mean(axis=0))
    assert found.errors == pytest.approx(weights.std(axis=0) / np.sqrt(5000), rel=0.01)
    assert found.label == "abcd"[weights.mean(axis=0).argmax()]
    noise = {f"{k:03b}": count for k, count in enumerate(rng.multinomial(10**6, [1 / 8] * 8))}
    assert mq.classify(circuit, noise, "braket").label == "unresolved"


@pytest.mark.parametrize("shots", [3, 10, 100])
def test_the_confidence_is_calibrated(shots):
    """Over coins of every bias, summed exactly: the share of answers that are right."""
    biases = np.linspace(0, 1, 2001)[1::2]
    for ones in range(shots // 2 + 1, min(shots, shots // 2 + 15) + 1):
        likelihood = binom.pmf(ones, shots, biases)
        right = likelihood[biases > 0.5].sum() / likelihood.sum()
        found = mq.classify(readout(1), {"1": ones, "0": shots - ones}, "cirq")
        assert found.confidence == pytest.approx(right, abs=0.1 / shots**0.5)
        assert right > 0.99 or found.label == "unresolved"


def test_the_shots_that_are_asked_for_settle_it():
    counts, rng = {"00": 45, "01": 33, "10": 22}, np.random.default_rng(0)
    found = mq.classify(readout(2), counts, "cirq")
    assert (found.label, found.leader) == ("unresolved", "00")
    runs = rng.multinomial(found.shots_needed, found.scores[:3], 200)
    again = [mq.classify(readout(2), dict(zip(counts, run, strict=True)), "cirq") for run in runs]
    assert 0.85 < np.mean([each.label == "00" for each in again]) < 0.99
    assert mq.classify(readout(2), {"00": 50, "10": 50}, "cirq").shots_needed > 1000
