import numpy as np
import pytest
from scipy.stats import chisquare

import mpsqcnn as mq
from brute_force import apply, finite_vector, random_tensors, random_unitary, window_vector
from free_fermions import dense

NETWORK = mq.QCNN.pretrained("time-reversal-4")
TENSORS = random_tensors(np.random.default_rng(0), [2, 3])
STATE = mq.InfiniteMPS(TENSORS)


def born_rule(vector, letters):
    for site, letter in enumerate(letters):
        vector = apply(vector, np.linalg.eigh(dense(letter))[1][:, ::-1].conj().T, site)
    return (abs(vector) ** 2).sum(axis=(0, -1)).ravel()


@pytest.mark.parametrize("finite", [False, True])
def test_samples_follow_borns_rule(finite):
    tensors = random_tensors(np.random.default_rng(1), [1, 2, 3, 2]) if finite else TENSORS
    vector = finite_vector(tensors) if finite else window_vector(tensors, 4, 1)
    state = mq.FiniteMPS(tensors) if finite else STATE
    bits = mq.sample(state, 4, 20_000, "yxzy", start=None if finite else 1).bits
    counts = np.bincount(bits @ [8, 4, 2, 1], minlength=16)
    assert chisquare(counts, 20_000 * born_rule(vector, "YXZY")).pvalue > 1e-3


def test_a_cat_gives_whole_branches_and_spins_1_their_hidden_order():
    assert set(mq.sample(mq.fixed_point("ghz"), 30, 50, "Z").bits.sum(axis=1)) == {0, 30}
    for row in mq.sample(mq.fixed_point("aklt"), 20, 10, "Z").bits.astype(int):
        spins = 1 - row[::2] - row[1::2]
        assert (np.diff(spins[spins != 0]) != 0).all()


def test_scores_and_strings_are_those_of_pennylanes_shadows(tmp_path):
    import pennylane as qml

    vector = finite_vector(random_tensors(np.random.default_rng(2), [1, 2, 2, 2, 2])).ravel()

    @qml.set_shots(200)
    @qml.qnode(qml.device("default.qubit", wires=5, seed=0))
    def run():
        qml.StatePrep(vector, range(5))
        return qml.classical_shadow(range(5), seed=0)

    theirs = qml.ClassicalShadow(*(measured := run()))
    rng = np.random.default_rng(3)
    unitary, decoder = random_unitary(rng, 8), rng.dirichlet([1, 1, 1], 4)
    circuit = mq.Circuit(4, [((1, 2, 3), unitary)], [3, 1], decoder=decoder)
    rhos = [theirs.global_snapshots(range(k, k + 3)).mean(axis=0) for k in (1, 2)]
    outcomes = (unitary @ np.mean(rhos, axis=0) @ unitary.conj().T).diagonal().real
    expected = outcomes.reshape(2, 2, 2).sum(axis=1).T.ravel() @ decoder
    np.savez(tmp_path / "shadows.npz", bits=measured[0], recipes=measured[1])
    lines = (
        "".join("XYZ"[k] for k in recipe[::-1]) + "," + "".join(map(str, bits[::-1])).lstrip("0")
        for bits, recipe in zip(*measured, strict=True)
    )
    text = "\n".join(line + "0" * line.endswith(",") for line in lines)
    (tmp_path / "shadows.csv").write_text(f"bases,bits\n{text}")
    for data, source in [
        (theirs, None),
        (measured, "pennylane"),
        (tmp_path / "shadows.npz", None),
        (tmp_path / "shadows.csv", "qiskit"),
    ]:
        assert mq.classify(circuit, data, source).scores == pytest.approx(expected, abs=1e-5)
    found = mq.Shadows(*measured).string_order("Z", "X", "Y", 3, start=1, step=None)
    assert found.value == pytest.approx(theirs.expval(qml.Z(1) @ qml.X(2) @ qml.Y(3)))


@pytest.mark.parametrize("name", ["time-reversal-8", "period 2", "spin 1"])
def test_scores_tend_to_the_exact_probabilities(name):
    rng, state = np.random.default_rng(4), STATE
    gates = [(pair, random_unitary(rng, 4)) for pair in [(0, 1), (2, 3), (1, 2)]]
    if name == "spin 1":
        state = mq.InfiniteMPS(random_tensors(rng, [2], dim=3))
        circuit = mq.Circuit(4, gates, [1, 2], symmetry="time-reversal", spin=1)
    elif name == "period 2":
        circuit = mq.Circuit(4, gates, [1, 2], symmetry=mq.Symmetry(unitary=["XI"]))
    else:
        circuit = mq.load_circuit(name)
    found = mq.classify(circuit, mq.sample(state, 20, 20_000))
    assert (abs(found.scores - circuit.probabilities(state)) <= 4 * found.errors).all()
    assert found.errors.max() < 0.03


def repeated(settings, shots, rng):
    """Several shots of |+…+⟩ in each setting, as in Elben's protocol, in no order."""
    recipes = np.repeat(rng.integers(3, size=(settings, 12)), shots, axis=0)
    bits = np.where(recipes == 0, 0, rng.integers(2, size=recipes.shape))
    order = rng.permutation(len(bits))
    return mq.Shadows(bits[order], recipes[order])


@pytest.mark.parametrize("name", ["ghz", "plus"])
def test_errors_are_the_scatter_between_experiments(name):
    """GHZ's windows are far from independent, and so are shots of |+…+⟩ in one setting."""
    state, rng, misses = mq.fixed_point(name), np.random.default_rng(5), []
    exact = [
        NETWORK.probabilities(state)[1],
        mq.string_order(state, "Z", "I", "Z", 2) if name == "ghz" else 1,
        mq.partial_reflection(state, 4),
        mq.partial_time_reversal(state, 4),
    ]
    for seed in range(50):
        shadows = mq.sample(state, 12, 800, seed=seed) if name == "ghz" else repeated(200, 10, rng)
        found, letter = mq.classify(NETWORK, shadows), "Z" if name == "ghz" else "X"
        values, errors = zip(
            (found.scores[1], found.errors[1]),
            shadows.string_order(letter, "I", letter, 2),
            shadows.partial_reflection(4),
            shadows.partial_time_reversal(4),
            strict=True,
        )
        misses.append(np.subtract(values, exact) / errors)
    assert np.sqrt(np.mean(np.square(misses), axis=0)) == pytest.approx([1] * 4, abs=0.3)


@pytest.mark.parametrize("start", [0, 1])
def test_order_parameters_tend_to_those_of_the_state(start):
    shadows = mq.sample(STATE, 20, 40_000)
    for name, arguments in [
        ("string_order", ("S+ S- + h.c.", "X", "Y", 4)),
        ("partial_reflection", (4,)),
        ("partial_time_reversal", (4,)),
    ]:
        value, error = getattr(shadows, name)(*arguments, start=start)
        assert abs(value - getattr(mq, name)(STATE, *arguments, start=start)) < 4 * error < 0.1


def test_too_few_snapshots_give_no_false_precision():
    shadows = mq.sample(mq.fixed_point("cluster"), 16, 20)
    assert shadows.string_order("ZY", "X", "YZ", 14).error > 100
    assert repr(shadows.partial_reflection(16)) == "unresolved"
    found = mq.classify(NETWORK, mq.Shadows(shadows.bits[:1], shadows.recipes[:1]))
    assert (found.label, found.shots_needed > 1) == ("unresolved", True)


def test_bad_shadows_are_named():
    good = mq.sample(STATE, 12, 300)
    bits, recipes = good.bits, good.recipes
    for arrays, cause in [
        ((1 - 2 * bits.astype(int), recipes), "0 for \\+1 and 1 for −1, but row"),
        ((bits, recipes + 1), "0, 1 and 2 for X, Y and Z"),
        ((recipes, bits), "the bits must be"),
        ((bits[1:], recipes), "differ in shape"),
        ((bits[:, :3], recipes[:, :3]), "at least 4 qubits, but the shadows have 3"),
        ((bits, 0 * recipes), "only 1 different settings"),
        ((bits, recipes % 2), "a qubit was measured in X"),
        ((bits, np.repeat(recipes[:, ::2], 2, axis=1)), "had the basis of the next"),
        ((bits, np.repeat(recipes[:, :1], 12, axis=1)), "only 3 different settings"),
        ((bits, np.where(np.arange(12) == 5, 2, recipes)), "qubit 5 was measured in X 0 times"),
    ]:
        with pytest.raises(mq.InputError, match=cause):
            mq.classify(NETWORK, mq.Shadows(*arrays))
    for call, cause in [
        (lambda: mq.classify("cluster-1", good), "up to 8 qubits"),
        (lambda: good.partial_time_reversal(10), "from 2 to 8"),
        (lambda: good.partial_reflection(5), "must be even"),
        (lambda: mq.sample(STATE, 10**5, 10**5), "from 1 to 10000"),
        (lambda: mq.sample(STATE, 4, 10, "XQ"), "bases must be"),
    ]:
        with pytest.raises(mq.InputError, match=cause):
            call()
