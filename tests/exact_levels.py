"""The exact lowest levels of chains, and random chains that have them.

Nothing here uses the package.
"""

from functools import partial, reduce
from itertools import product

import numpy as np

from free_fermions import bilinear, dense, random_terms

KINDS = (
    "any Paulis",
    "nearly classical",
    "classical",
    "stabilisers",
    "disordered Ising",
    "free fermions",
)


def placed(terms, length):
    """(first site, string, coefficient) for every term that fits."""
    return [
        (site, string, np.ravel(value)[site % np.size(value)])
        for string, value in terms.items()
        for site in range(length + 1 - len(string))
    ]


def diagonalised(terms, length, count):
    matrix = sum(
        weight * dense(("I" * site + string).ljust(length, "I"))
        for site, string, weight in placed(terms, length)
    )
    return np.linalg.eigvalsh(matrix)[:count]


def fermionic(terms, length, count):
    """For terms that are bilinear in fermions: each mode is filled or not."""
    matrix = np.zeros((2 * length, 2 * length), complex)
    for site, string, weight in placed(terms, length):
        first, second, sign = bilinear(string)
        matrix[2 * site + first, 2 * site + second] += 2j * sign * weight
    modes = np.linalg.eigvalsh(matrix + matrix.conj().T)[length:]
    fillings = np.array(list(product((0, 1), repeat=count)))
    return np.sort(fillings @ modes[:count])[:count] - modes.sum() / 2


def classical(terms, length, count):
    """For terms of Z alone: the lowest energies are carried for each setting of the last spins."""
    reach, lowest, every = max(map(len, terms)), {(): [0.0]}, placed(terms, length)
    for last in range(length):
        ending = [(s, w) for site, s, w in every if site + len(s) == last + 1]
        earlier, lowest = lowest, {}
        for (before, energies), spin in product(earlier.items(), (1, -1)):
            spins = (*before, spin)[-reach:]
            gain = sum(
                weight * np.prod(spins[-len(string) :], where=[p == "Z" for p in string])
                for string, weight in ending
            )
            lowest[spins] = sorted([*lowest.get(spins, []), *(e + gain for e in energies)])[:count]
    return np.sort(np.concatenate(list(lowest.values())))[:count]


def classical_energy(terms):
    """Per site of the infinite chain: a high power of the (min, +) transfer matrix."""
    reach = max(2, *map(len, terms))
    cell = np.lcm.reduce([np.size(value) for value in terms.values()])
    spins, size = np.array(list(product((1, -1), repeat=reach))), 2 ** (reach - 1)

    def joined(first, second):
        return (first[:, :, None] + second).min(axis=1)

    steps, numbers = np.full((cell, size, size), np.inf), np.arange(2 * size)
    for site in range(cell):
        steps[site, numbers // 2, numbers % size] = sum(
            np.resize(value, cell)[site]
            * spins[:, [k for k, p in enumerate(string) if p == "Z"]].prod(axis=1)
            for string, value in terms.items()
        )
    matrix = reduce(joined, steps)
    for _ in range(50):
        matrix = joined(matrix, matrix) / 2
    return matrix.min() / cell


def _random_strings(rng, letters):
    cell, terms = rng.choice([1, 1, 2, 3]), {}
    for size in rng.integers(1, 5, rng.integers(2, 5)).tolist():
        string = [rng.choice(list(letters + "I" * (0 < k < size - 1))) for k in range(size)]
        terms["".join(string)] = (rng.normal() + 0.4 * rng.normal(size=cell)).tolist()
    return terms


def _entangled(terms):
    """Each Z becomes ZXZ, as under a CZ on every bond. The terms still commute."""
    found = {}
    for string, value in terms.items():
        padded = [0, 0, *(letter == "Z" for letter in string), 0, 0]
        trios = zip(padded, padded[1:], padded[2:], strict=False)
        letters = "".join("IXZY"[own + 2 * (left != right)] for left, own, right in trios)
        factors = [
            dense(("I" * k + "ZXZ").ljust(len(letters), "I")) for k in np.flatnonzero(padded[2:])
        ]
        sign = np.vdot(dense(letters), reduce(np.matmul, factors)).real / 2 ** len(letters)
        found[letters] = (sign * np.array(value)).tolist()
    return found


def _with_free_ends(classical_terms, _, length, count):
    return np.repeat(classical(classical_terms, length - 2, count), 4)[:count]


def _random_chain(kind, rng):
    """Terms, a length, and the function that gives their levels."""
    if kind == "free fermions":
        return random_terms(rng), int(rng.integers(12, 31)), fermionic
    if kind == "disordered Ising":
        bonds, fields = rng.uniform(0.3, 1, (2, 12)) * rng.permutation([[1], [rng.random() / 2]])
        return {"ZZ": bonds.tolist(), "X": fields.tolist()}, int(rng.integers(12, 41)), fermionic
    if kind == "stabilisers":
        terms, length = _random_strings(rng, "Z"), int(rng.integers(8, 41))
        return _entangled(terms), length + 2, partial(_with_free_ends, terms)
    if kind == "classical":
        return _random_strings(rng, "Z"), int(rng.integers(8, 61)), classical
    if kind == "nearly classical":
        field = {"X": 10 ** rng.uniform(-3, -0.5)}
        return _random_strings(rng, "Z") | field, int(rng.integers(8, 11)), diagonalised
    return _random_strings(rng, "XYZ"), int(rng.integers(6, 11)), diagonalised


def solved_chain(kind, seed):
    """Terms, a length, and the two to four lowest energies."""
    rng = np.random.default_rng(seed)
    terms, length, levels = _random_chain(kind, rng)
    return terms, length, levels(terms, length, int(rng.integers(2, 5)))


def solved_infinite_chain(kind, seed):
    """Commuting terms, "classical" or "stabilisers", and the lowest energy per site."""
    terms = _random_strings(np.random.default_rng(seed), "Z")
    return _entangled(terms) if kind == "stabilisers" else terms, classical_energy(terms)
