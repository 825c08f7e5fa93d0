import tracemalloc

import numpy as np
import pytest
from scipy.special import zeta

import mpsqcnn as mq
from many_body import CHAINS


def whole_matrix(hamiltonian, length):
    tensors = hamiltonian.as_mpo(length).matrices()
    row = tensors[0][0]
    for site in range(1, length):
        row = np.einsum("aij,abkl->bikjl", row, tensors[site % len(tensors)], optimize=True)
        row = row.reshape(len(row), row.shape[1] * row.shape[2], -1)
    return row[-1]


@pytest.mark.parametrize("chain", CHAINS, ids=lambda chain: chain.__name__)
def test_every_kind_of_site_and_term_against_exact_diagonalisation(chain):
    terms, options, length, matrix, _ = chain()
    hamiltonian, levels = mq.Hamiltonian(terms, **options), np.linalg.eigvalsh(matrix.toarray())
    assert np.linalg.eigvalsh(whole_matrix(hamiltonian, length)) == pytest.approx(levels, abs=1e-10)
    found = mq.ground_state(hamiltonian, length, svd_min=1e-7)
    assert found.converged, found.reason
    assert found.energy * length == pytest.approx(levels[0], abs=1e-10)


@pytest.mark.parametrize(
    "text",
    [
        "S0.S1", "s0 . s1", "S_i · S_{i+1}", "S₀⋅S₁", "S.S",
        "S^x_i S^x_{i+1} + S_0^y S_1^{y} + S0^z S^z1", "SxSx + SySy + SzSz",
        "(S+0 S-1 + h.c.)/2 + Sz0 Sz1", "0.5 * S+0 S-1 + 1/2 Sm0 Sp1 + Sz1 Sz0",
        "(S0.S1 + S0.S1)^2 / 4 − (S0.S1)² + S0.S1", "(S+0 S+†1 + S+0† S+1) / 2 + SZ_0 SZ_1",
    ],
)  # fmt: skip
def test_spellings_of_one_term(text):
    usual = mq.Hamiltonian({"SxSx": 1, "SySy": 1, "SzSz": 1}, spin=1)
    typed = mq.Hamiltonian({text: 1}, sites=" Spin-1 ")
    assert whole_matrix(typed, 3) == pytest.approx(whole_matrix(usual, 3), abs=1e-12)


@pytest.mark.parametrize(
    ("terms", "options", "cause"),
    [
        ({"S+0 S-1": 1}, {}, r"not Hermitian.*write 'S\+0 S-1 \+ h.c.'"),
        ({"S+0 S-1": 1, "S-0 S+1": 1, "Sx0 Sy0": 1}, {}, "the term 'Sx0 Sy0' is not Hermitian"),
        ({"S+0 S-r": "1/r^3"}, {}, "not Hermitian"),
        ({"I": 1j}, {}, "not Hermitian"),
        ({"Cd0 + h.c.": 1}, {"sites": "fermion"}, "odd number of fermion operators"),
        (
            {"Cdag0 C1 + h.c.": 1},
            {"sites": "fermion"},
            "unknown operator 'Cdag'.*did you mean 'Cd'",
        ),
        ({"Sw0 Sz1": 1}, {}, "unknown operator 'Sw'"),
        ({"Z0 Z": 1}, {}, "some have none; write it like 'Sz0 Sz1'"),
        ({"N_i N_j": 1}, {}, "a site is a number from 0"),
        ({"S0 S1": 1}, {}, "needs a component, or a dot product"),
        ({"Z 0 Z 1": 1}, {}, "with no space"),
        ({"S0.S1^2": 1}, {"spin": 1}, r"needs brackets; write it like '\(S0.S1\)\^2'"),
        ({"(Z0 Z1": 1}, {}, "not closed"),
        ({"Z0 Z1 h.c.": 1}, {}, "follows a plus sign"),
        ({"Z0 Z30": 1}, {}, "more than 24 sites"),
        ({"Z0 Z999999999": 1}, {}, "more than 24 sites"),
        ({"Z0 X1 Zr": "1/r^2"}, {}, "the sites 0 and r"),
        ({"Z0 Z1": "1/r^2"}, {}, "goes with a term such as 'Z0 Zr'"),
        ({"Z0 Zr": "1/d^2"}, {}, "unknown parameter 'd'"),
        ({"Z0 Zr": "1/(r - 1)"}, {}, "fails at r = 1"),
        ({"NN": 1}, {"sites": "boson-2"}, r"'N0\^2' for one site, or 'N0 N1'"),
        ({"Sx": [1, 1]}, {"sites": ["fermion", "spin-1"]}, "puts Sx on a fermion site"),
        ({"N": 1}, {"sites": "fermoin"}, "did you mean 'fermion'"),
        ({"N": 1}, {"sites": "boson-1000000"}, "2 to 16 levels"),
        ({"N": 1}, {"sites": "fermion", "spin": 1}, "not both"),
        ({"P": 1}, {"operators": {"P": np.eye(3)}}, "fits no spin-1/2 site"),
        ({"Z1": 1}, {"operators": {"Z1": np.eye(2)}}, "reads as Z on a site"),
        ({"((S0.S1 + S1.S2)^16)^16": 1}, {}, "multiplies out to over"),
    ],
)
def test_a_mistyped_term_gets_one_line(terms, options, cause):
    with pytest.raises(mq.InputError, match=cause) as raised:
        mq.Hamiltonian(terms, **options)
    assert "\n" not in str(raised.value)


def test_the_bond_follows_the_rank_and_not_the_number_of_terms():
    expanded = {"".join("XZ"[k >> bit & 1] for bit in range(10)): 1 for k in range(1024)}
    assert len(mq.Hamiltonian(expanded).mpo[0]) == 2 + 9
    assert len(mq.Hamiltonian({"XX": 1, "XZ": 1, "ZX": 1, "ZZ": 1}).mpo[0]) == 3
    assert len(mq.Hamiltonian({"S0.Sr": "0.5^r", "Z0 Zr": "3 * 0.5^r"}).mpo[0]) == 5


def test_too_large_a_bond_is_refused_before_memory_is_taken():
    rng = np.random.default_rng(0)
    terms = {"".join(rng.choice(list("XYZ"), 24)): "x" for _ in range(1024)}
    tracemalloc.start()
    with pytest.raises(mq.InputError, match="the limit is 256"):
        mq.sweep({"terms": terms, "parameters": {"x": np.arange(1000)}, "symmetry": "none"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


@pytest.mark.parametrize(
    ("formula", "total"),
    [
        ("1/r^6", zeta(6)), ("1/r^3", zeta(3)), ("1/r^2", zeta(2)), ("r^-1.5", zeta(1.5)),
        ("(-1)^(r + 1)/r^2", zeta(2) / 2), ("exp(-r/3)", 1 / np.expm1(1 / 3)),
        ("0.9^r * cos(r)", (1 / (1 - 0.9 * np.exp(1j))).real - 1), ("max(0, 5 - r)", 10),
    ],
)  # fmt: skip
def test_a_fitted_tail_sums_to_what_it_should_within_its_reported_error(formula, total):
    hamiltonian = mq.Hamiltonian({"Z0 Zr": formula})
    on_up = hamiltonian.mpo[0][:, :, 0, 0]
    inner = np.eye(len(on_up) - 2) - on_up[1:-1, 1:-1]
    summed = on_up[0, 1:-1] @ np.linalg.solve(inner, on_up[1:-1, -1])
    assert abs(summed - total) <= 5 * abs(total) * hamiltonian.fit_error + 1e-10
    assert hamiltonian.fit_error < 1e-5
