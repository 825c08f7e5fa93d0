"""Chains of every kind of site as whole matrices, built from nothing but NumPy and SciPy."""

from functools import reduce
from math import prod

import numpy as np
from scipy import sparse


def spin(s):
    m = np.arange(s, -s - 1, -1)
    plus = np.diag(np.sqrt((s - m[1:]) * (s + m[1:] + 1)), 1)
    return {"x": (plus + plus.T) / 2, "y": (plus - plus.T) / 2j, "z": np.diag(m), "+": plus}


def on(matrix, site, dims):
    factors = [
        sparse.csr_array(matrix) if k == site else sparse.eye_array(d) for k, d in enumerate(dims)
    ]
    return reduce(sparse.kron, factors).tocsr()


def annihilator(mode, dims, modes):
    """On a chain of which the places in `modes` are fermion modes, by counting those before it."""
    matrix = sparse.lil_array((prod(dims),) * 2)
    for index, levels in enumerate(np.ndindex(*dims)):
        if levels[mode]:
            emptied = np.ravel_multi_index((*levels[:mode], 0, *levels[mode + 1 :]), dims)
            matrix[emptied, index] = (-1) ** sum(levels[k] for k in modes if k < mode)
    return matrix.tocsr()


def hc(matrix):
    return matrix + matrix.conj().T


def dot(spins, i, j):
    return sum(spins[i][axis] @ spins[j][axis] for axis in "xyz")


def spins_on(sizes):
    dims = [round(2 * s + 1) for s in sizes]
    return [{a: on(m, k, dims) for a, m in spin(s).items()} for k, s in enumerate(sizes)]


def bilinear_biquadratic(n=5):
    s = spins_on([1] * n)
    terms = {"S0.S1": 1, "(S0.S1)^2": -0.4, "Sx0 Sy0 + Sy0 Sx0": 0.3, "Sz0 Sz2^2": [0.2, -0.5]}
    matrix = sum(dot(s, k, k + 1) - 0.4 * dot(s, k, k + 1) @ dot(s, k, k + 1) for k in range(n - 1))
    matrix += sum(0.3 * hc(s[k]["x"] @ s[k]["y"]) for k in range(n))
    matrix += sum(
        [0.2, -0.5][k % 2] * s[k]["z"] @ s[k + 2]["z"] @ s[k + 2]["z"] for k in range(n - 2)
    )
    return terms, {"spin": 1}, n, matrix, {}


def complex_hopping(n=4):
    s = spins_on([1.5] * n)
    terms = {"S+0 S-1 + h.c.": 0.5 + 0.3j, "S+_i S-_{i+2}": 0.2j, "S-0 S+2": -0.2j, "Sz Sz": 0.7}
    matrix = sum(
        hc((0.5 + 0.3j) * s[k]["+"] @ s[k + 1]["+"].T) + 0.7 * s[k]["z"] @ s[k + 1]["z"]
        for k in range(n - 1)
    )
    matrix += sum(hc(0.2j * s[k]["+"] @ s[k + 2]["+"].T) for k in range(n - 2))
    return terms, {"sites": "spin-3/2"}, n, matrix, {"magnetisation": sum(x["z"] for x in s)}


def rydberg(n=9):
    s = spins_on([0.5] * n)
    number = [sparse.eye_array(2**n) / 2 - x["z"] for x in s]
    matrix = sum(s[k]["x"] - 2 * number[k] for k in range(n))
    matrix += sum(
        11 / (j - i) ** 6 * number[i] @ number[j] + np.cos(j - i) / (j - i) * dot(s, i, j)
        for j in range(n)
        for i in range(j)
    )
    return (
        {"X": 0.5, "N": -2, "N0 Nr": "11/r**6", "S0.Sr": lambda r: np.cos(r) / r},
        {},
        n,
        matrix,
        {},
    )


def kitaev(n=8):
    c = [annihilator(k, [2] * n, range(n)) for k in range(n)]
    terms = {
        "Cd0 C1 + h.c.": -1,
        "C3 C0 + h.c.": 0.4j,
        "Cd0 Cr + h.c.": "0.3 * i / r",
        "Cd0 N1 C2 + h.c.": 0.6,
        "N": 0.2,
    }
    matrix = sum(-hc(c[k].T @ c[k + 1]) for k in range(n - 1)) + sum(0.2 * x.T @ x for x in c)
    matrix += sum(hc(0.4j * c[k + 3] @ c[k]) for k in range(n - 3))
    matrix += sum(hc(0.3j / (j - i) * c[i].T @ c[j]) for j in range(n) for i in range(j))
    matrix += sum(0.6 * hc(c[k].T @ c[k + 1].T @ c[k + 1] @ c[k + 2]) for k in range(n - 2))
    return terms, {"sites": "fermion"}, n, matrix, {}


def interacting_fermions(n=8):
    c = [annihilator(k, [2] * n, range(n)) for k in range(n)]
    less = [x.T @ x - sparse.eye_array(2**n) / 2 for x in c]
    matrix = sum(-hc(c[k].T @ c[k + 1]) + 2 * less[k] @ less[k + 1] for k in range(n - 1))
    matrix += sum(0.5 * hc(c[k].T @ c[k + 2]) for k in range(n - 2))
    terms = {"c†0 c1 + h.c.": -1, "(n0 - 1/2)(n1 - 1/2)": 2, "Cd I C + h.c.": 0.5}
    return terms, {"sites": "fermion"}, n, matrix, {"filling": sum(x.T @ x for x in c)}


def hubbard(n=4):
    c = [annihilator(k, [2] * 2 * n, range(2 * n)) for k in range(2 * n)]
    number = [x.T @ x for x in c]
    matrix = sum(-hc(c[k].T @ c[k + 2]) for k in range(2 * n - 2))
    matrix += sum(4 * number[k] @ number[k + 1] for k in range(0, 2 * n, 2))
    matrix += sum(
        0.3 * hc(c[k].T @ c[k + 1].T @ c[k + 3] @ c[k + 2]) for k in range(0, 2 * n - 2, 2)
    )
    terms = {"Cdu0 Cu1 + Cdd0 Cd1 + h.c.": -1, "NuNd": 4, "Cdu0 Cdd0 Cd1 Cu1 + h.c.": 0.3}
    charges = {"filling": sum(number), "magnetisation": (sum(number[::2]) - sum(number[1::2])) / 2}
    return terms, {"sites": "spinful-fermion"}, n, matrix, charges


def bosons(n=4):
    b = [on(np.diag(np.sqrt([1.0, 2, 3]), 1), k, [4] * n) for k in range(n)]
    matrix = sum(-hc(b[k].T @ b[k + 1]) for k in range(n - 1)) + sum(
        1.5 * x.T @ x.T @ x @ x for x in b
    )
    terms = {"Bd0 B1 + h.c.": -1, "N0 (N0 - 1)": 1.5}
    return terms, {"sites": "boson-3"}, n, matrix, {"filling": sum(x.T @ x for x in b)}


def chiral_clock(n=5):
    z = [on(np.diag(np.exp(2j * np.pi * np.arange(3) / 3)), k, [3] * n) for k in range(n)]
    x = [on(np.roll(np.eye(3), 1, axis=1), k, [3] * n) for k in range(n)]
    matrix = sum(hc(-np.exp(0.3j) * z[k] @ z[k + 1].conj()) for k in range(n - 1))
    matrix += sum(hc((0.1j - 0.8) * each) for each in x)
    return (
        {"Z0 Zhc1 + h.c.": -np.exp(0.3j), "X + h.c.": 0.1j - 0.8},
        {"sites": "clock-3"},
        n,
        matrix,
        {},
    )


def ferrimagnet(n=7):
    s = spins_on([0.5, 1] * 3 + [0.5])
    matrix = sum(dot(s, k, k + 1) for k in range(n - 1)) + sum(0.6 * x["z"] for x in s[::2])
    matrix += sum(0.4 / (j - i) ** 2 * s[i]["z"] @ s[j]["z"] for j in range(n) for i in range(j))
    terms = {"S0.S1": 1, "Z": 0.3, "Sz0 Szr": "0.4/r^2"}
    return (
        terms,
        {"sites": ["spin-1/2", "spin-1"]},
        n,
        matrix,
        {"magnetisation": sum(x["z"] for x in s)},
    )


def fermions_among_spins(n=7):
    dims = [2, 3] * 3 + [2]
    c = {k: annihilator(k, dims, range(0, n, 2)) for k in range(0, n, 2)}
    x, z = ({k: on(spin(1)[axis], k, dims) for k in range(1, n, 2)} for axis in "xz")
    matrix = sum(-hc(c[k - 1].T @ z[k] @ c[k + 1]) + 0.7 * x[k] for k in x)
    matrix += sum(hc(2 / (j - i) ** 2 * c[i].T @ c[j]) for j in c for i in c if i < j)
    terms = {"Cd0 Sz1 C2 + h.c.": -1, "Sx": 0.7, "Cd0 Cr + h.c.": "2/r**2"}
    return (
        terms,
        {"sites": ["fermion", "spin-1"]},
        n,
        matrix,
        {"filling": sum(a.T @ a for a in c.values())},
    )


def own_matrices(n=5):
    a, b = np.random.default_rng(0).normal(size=(2, 3, 3, 2)) @ [1, 1j]
    matrix = sum(hc(on(a, k, [3] * n) @ on(b.conj().T @ a, k + 1, [3] * n)) for k in range(n - 1))
    return (
        {"A0 b†1 A1 + h.c.": 1},
        {"sites": "qudit-3", "operators": {"A": a, "b": b}},
        n,
        matrix,
        {},
    )


CHAINS = [
    bilinear_biquadratic, complex_hopping, rydberg, kitaev, interacting_fermions, hubbard, bosons,
    chiral_clock, ferrimagnet, fermions_among_spins, own_matrices,
]  # fmt: skip
