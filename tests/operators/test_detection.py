import numpy as np
import pytest

import mpsqcnn as mq
from brute_force import random_unitary
from many_body import on, spin

S, ONE = spin(0.5), spin(1)
X, Y, Z = (2 * S[axis] for axis in "xyz")
CLOCK, SHIFT = np.diag(np.exp(2j * np.pi * np.arange(3) / 3)), np.roll(np.eye(3), 1, axis=1)
BIQUADRATIC = [(1, [ONE[a] @ ONE[b]] * 2) for a in "xyz" for b in "xyz"]


def xyz(operators, *weights):
    return [(w, [operators[a]] * 2) for w, a in zip(weights, "xyz", strict=True)]


# Each is a list of (coefficient, matrices on adjacent sites), the order, and the dimension.
GROUPS = {
    "Ising": ([(-1, [Z, Z]), (0.7, [X])], 4, 0),
    "in two fields": ([(-1, [Z, Z]), (0.7, [X]), (1e-7, [Z])], 2, 0),
    "XYZ": (xyz(S, 1, 0.7, 0.3), 8, 0),
    "XXZ": (xyz(S, 1, 1, 0.3), 4, 1),
    "almost Heisenberg": (xyz(S, 1, 1, 1 + 1e-6), 4, 1),
    "Heisenberg": (xyz(S, 1, 1, 1), 2, 3),
    "cluster": ([(1, [Z, X, Z]), (0.3, [X])], 8, 0),
    "classical": ([(1, [Z, Z])], 4, 2),
    "decoupled": ([(1, [m, np.eye(2), m]) for m in (X, Y, Z)], 2, 6),
    "none": ([(1, [X, Y]), (0.3, [Z, Z]), (0.2, [Z]), (0.1, [X]), (0.4, [Y])], 1, 0),
    "XYZ + D": ([*xyz(ONE, 1, 0.7, 0.3), (0.4, [ONE["z"] @ ONE["z"]])], 8, 0),
    "SU(3)": ([*xyz(ONE, 1, 1, 1), *BIQUADRATIC], 2, 8),
    "staggered SU(3)": (BIQUADRATIC, 2, 8),
    "Potts": ([(1, [CLOCK, CLOCK.conj()]), (0.6, [SHIFT])], 12, 0),
    "classical Potts": ([(1, [CLOCK, CLOCK.conj()])], 12, 4),
}


def rotated(products, turns):
    """The Hamiltonian in another basis, which may differ between even and odd sites."""
    terms, operators = {}, {}
    for start in range(len(turns)):
        for coefficient, matrices in products:
            names = []
            for site, matrix in enumerate(matrices):
                u = turns[(start + site) % len(turns)]
                names.append(f"o{len(operators)}x{site}")
                operators[f"o{len(operators)}x"] = u @ matrix @ u.conj().T
            terms[" ".join(names) + " + h.c."] = coefficient * np.eye(len(turns))[start]
    return mq.Hamiltonian(terms, sites=f"qudit-{len(turns[0])}", operators=operators)


@pytest.mark.parametrize("period", [1, 2])
@pytest.mark.parametrize("name", GROUPS)
def test_the_group_is_the_same_in_any_basis_and_commutes_with_a_ring(name, period):
    products, order, dimension = GROUPS[name]
    rng, dim = np.random.default_rng(len(name) + period), len(products[0][1][0])
    turns = [random_unitary(rng, dim) for _ in range(period)]
    group = rotated(products, turns).symmetries()
    assert (group.order, group.dimension, group.complete) == (order, dimension, True)

    size = 6 if dim == 2 else 4
    dims = [dim] * size

    def string(matrices, start=0):
        placed = (on(m, (start + k) % size, dims) for k, m in enumerate(matrices))
        return np.linalg.multi_dot([np.eye(dim**size), *(each.toarray() for each in placed)])

    ring = sum(c * string(matrices, k) for c, matrices in products for k in range(size))
    turn = string([turns[k % period] for k in range(size)])
    ring = turn @ (ring + ring.conj().T) @ turn.conj().T
    for charge in group.charges:
        total = sum(string([charge[k % 2]], k) for k in range(size))
        assert abs(total @ ring - ring @ total).max() < 1e-8
    for element, shift, reflected in [*((e, 0, False) for e in group.elements), *group.spatial]:
        to = [(shift - k if reflected else shift + k) % size for k in range(size)]
        moved = np.moveaxis(ring.reshape(dims * 2), range(2 * size), [*to, *np.add(to, size)])
        moved, u = moved.reshape(ring.shape), string([element.at(k) for k in range(size)])
        assert (
            abs(u @ (moved.conj() if element.antiunitary else moved) @ u.conj().T - ring).max()
            < 1e-8
        )
    assert any(o.shift == 1 and not o.reflected for o in group.spatial)


@pytest.mark.parametrize(
    ("hamiltonian", "phrases"),
    [
        (lambda: mq.model("xxz", delta=0.5), ["U(1), conserving Σ Sz", "Z2, from X on every site"]),
        (lambda: mq.model("potts", h=0.5), ["S3, from X on every site; charge conjugation"]),
        (lambda: mq.model("hubbard", u=4, mu=2), ["SU(2) × SU(2)"]),
        (lambda: mq.model("kitaev", mu=0), ["continuous:   none", "fermion parity"]),
        (lambda: mq.model("haldane-shastry"), ["SU(2), conserving Σ Sx, Σ Sy, Σ Sz"]),
        (lambda: mq.model("h4", lam=0.3), ["by 2 sites", "about the bond between sites 0 and 1"]),
        (lambda: mq.Hamiltonian({"ZZ": 1, "X": 1, "Z": [1, -1]}), ["by 1 site, with X on every"]),
        (lambda: mq.Hamiltonian({"X": 0}), ["SU(2) × SU(2)"]),
        (
            lambda: mq.Hamiltonian({"Z Zhc + Z^2 Zhc^2 + Z^3 Zhc^3 + h.c.": 1}, sites="clock-7"),
            ["U(1)^12", "at least 1000 elements", "There may be more"],
        ),
    ],
)
def test_the_group_in_words(hamiltonian, phrases):
    words = str(hamiltonian().symmetries())
    assert [phrase for phrase in phrases if phrase not in words] == []


def test_a_state_remembers_its_hamiltonians_group_and_a_study_finds_the_common_one(tmp_path):
    for length in (None, 6):
        state = mq.ground_state(mq.model("ising", h=0.3), length).state
        mq.save_state(state, tmp_path / "state.npz")
        assert (
            state.symmetries().order
            == mq.load_state(tmp_path / "state.npz").symmetries().order
            == 4
        )
    assert mq.fixed_point("ghz").symmetries() is None
    terms = {"ZZ": 0.1, "X": "cos(t)", "Y": "sin(t)"}  # each point has a flip, but not the same one
    table = mq.sweep({"terms": terms, "parameters": {"t": [0, 0.5, 1]}, "networks": []}, workers=1)
    assert "discrete:     none" in table.attrs["symmetries"]
    assert "complex conjugation, then X on every site" in table.attrs["symmetries"]
