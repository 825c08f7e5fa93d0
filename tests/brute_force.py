"""State vectors and dense operators: the slow, plain reference for the tensor networks."""

from functools import reduce

import numpy as np
from scipy.linalg import expm

from free_fermions import dense

PAIRS = [a + b for a in "IXYZ" for b in "IXYZ"][1:]


def random_complex(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def random_unitary(rng, size):
    return np.linalg.qr(random_complex(rng, size, size))[0]


def random_tensors(rng, bonds, dim=2):
    """A ring of tensors with these left bonds. A finite chain starts with a bond of 1."""
    return [random_complex(rng, a, dim, b) for a, b in zip(bonds, np.roll(bonds, -1), strict=True)]


def regauged(rng, tensors):
    gauges = [random_complex(rng, len(tensor), len(tensor)) for tensor in tensors]
    return [
        rng.uniform(0.1, 10) * np.einsum("ab,bsc,cd->asd", np.linalg.inv(g), tensor, following)
        for tensor, g, following in zip(tensors, gauges, gauges[1:] + gauges[:1], strict=True)
    ]


def window_vector(tensors, sites, start=0):
    """(left, site, …, site, right), purified by the dense transfer matrix's fixed points."""

    def cell(first):
        rolled = [tensors[(first + k) % len(tensors)] for k in range(len(tensors))]
        matrices = [
            np.einsum("asb,csd->acbd", t, t.conj()).reshape(len(t) ** 2, -1) for t in rolled
        ]
        return reduce(np.matmul, matrices)

    def root(matrix):
        values, vectors = np.linalg.eig(matrix)
        fixed = vectors[:, np.argmax(abs(values))].reshape(int(np.sqrt(len(matrix))), -1)
        weights, basis = np.linalg.eigh(fixed / np.trace(fixed))
        return basis * np.sqrt(abs(weights))

    vector = root(cell(start).T).T
    for site in range(start, start + sites):
        vector = np.tensordot(vector, tensors[site % len(tensors)], 1)
    vector = vector @ root(cell(start + sites))
    return vector / np.linalg.norm(vector)


def finite_vector(tensors):
    vector = reduce(lambda a, b: np.tensordot(a, b, 1), tensors)
    return vector / np.linalg.norm(vector)


def apply(vector, matrix, *sites):
    """Act on sites of a vector whose first and last axes are not sites."""
    axes = [site + 1 for site in sites]
    moved = np.moveaxis(vector, axes, range(len(axes)))
    acted = np.asarray(matrix) @ moved.reshape(len(matrix), -1)
    return np.moveaxis(acted.reshape(moved.shape), range(len(axes)), axes)


def permuted(vector, *swaps):
    for first, second in swaps:
        vector = vector.swapaxes(first + 1, second + 1)
    return vector


def reduced(vector, *sites):
    moved = np.moveaxis(vector, [site + 1 for site in sites], range(len(sites)))
    rows = moved.reshape(vector.shape[1] ** len(sites), -1)
    return rows @ rows.conj().T


def product_value(vector, matrices, start=0):
    acted = vector
    for site, matrix in enumerate(matrices, start):
        acted = apply(acted, matrix, site)
    return np.vdot(vector, acted)


def gate(weights, factor=0.5):
    return expm(-1j * factor * sum(w * dense(pair) for w, pair in zip(weights, PAIRS, strict=True)))


def paper_gates(qubits, parameters):
    """The paper's circuit, and its two read-out qubits."""
    live, pairs = list(range(qubits)), []
    while len(live) > 2:
        for first in (0, 1, 0):
            pairs += zip(live[first::2], live[first + 1 :: 2], strict=False)
        live = live[1::2]
    pairs.append(tuple(live))
    return list(zip(pairs, map(gate, parameters), strict=True)), live


def circuit_probabilities(vector, gates, readout, shift=0):
    for qubits, unitary in gates:
        vector = apply(vector, unitary, *(qubit + shift for qubit in qubits))
    return reduced(vector, *(qubit + shift for qubit in readout)).diagonal().real


def padded_fixed_point(label, sites):
    """GHZ, |+…+⟩ or the cluster state with ZXZ = −1, made by its circuit on an open chain."""
    vector = np.full((1, *[2] * sites, 1), 2 ** (-sites / 2), complex)
    if label == 0:
        vector[:] = 0
        vector.flat[[0, -1]] = 2**-0.5
    if label == 2:
        for site in range(sites):
            vector = apply(vector, dense("Z"), site)
        for site in range(sites - 1):
            vector = apply(vector, np.diag([1, 1, 1, -1]), site, site + 1)
    return vector
