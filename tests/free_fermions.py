"""Exact solutions of spin chains that are quadratic in Majorana fermions.

With a_j = (∏_{k<j} X_k) Z_j and b_j = (∏_{k<j} X_k) Y_j, the field X and every string P X…X Q
with P, Q in {Y, Z} is bilinear. Nothing here uses the package.
"""

from functools import reduce

import numpy as np

PAULI = {
    "I": np.eye(2),
    "X": np.array([[0, 1], [1, 0]]),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]),
}


def dense(string):
    return reduce(np.kron, [PAULI[letter] for letter in string]).astype(complex)


def majoranas(sites):
    return [dense("X" * j + end + "I" * (sites - j - 1)) for j in range(sites) for end in "ZY"]


def bilinear(string):
    """(first, second, sign) with string = sign · i γ_first γ_second."""
    gammas = majoranas(len(string))
    for first in (0, 1):
        for second in range(first + 1, len(gammas)):
            overlap = np.vdot(1j * gammas[first] @ gammas[second], dense(string)) / 2 ** len(string)
            if abs(overlap) > 0.5:
                return first, second, round(overlap.real)
    raise ValueError(f"{string} is not bilinear")


class FreeChain:
    """H = (i/4) Σ γ A γ, for terms as `Hamiltonian` takes them."""

    def __init__(self, terms, momenta=2**13):
        self.cell = int(np.lcm.reduce([np.size(value) for value in terms.values()]))
        self.size = size = 2 * self.cell
        self.momenta = 2 * np.pi * (np.arange(momenta) + 0.5) / momenta
        matrix = np.zeros((momenta, size, size), complex)
        for string, value in terms.items():
            first, second, sign = bilinear(string)
            for site, weight in enumerate(np.resize(value, self.cell)):
                cells, column = divmod(2 * site + second, size)
                hop = 2j * sign * weight * np.exp(1j * self.momenta * cells)
                matrix[:, 2 * site + first, column] += hop
                matrix[:, column, 2 * site + first] += hop.conj()
        self.levels, self.modes = np.linalg.eigh(matrix)
        self.energy = -abs(self.levels).sum(axis=1).mean() / (4 * self.cell)
        self.gap = abs(self.levels).min()
        self.has_pockets = bool(np.ptp((self.levels < 0).sum(axis=1)))

    def correlation_length(self):
        """Of one fermion, in sites: how fast the Fourier series of the filled modes falls off."""
        if self.has_pockets:
            return np.inf
        sizes = np.linalg.norm(np.fft.fft(self._signs(), axis=0), axis=(1, 2)) / len(self.momenta)
        envelope = np.maximum.accumulate(sizes[len(sizes) // 3 :: -1])[::-1]
        far = np.count_nonzero(envelope > 1e-11) - 1
        return (
            self.cell * (far - far // 2) / np.log(envelope[far // 2] / envelope[far])
            if far > 8
            else 0
        )

    def central_charge(self):
        """A quarter for each band that crosses zero, at a root of det A on the unit circle."""
        determinant = np.prod(self.levels / abs(self.levels).max(), axis=1)
        powers = np.arange(-4 * self.size, 4 * self.size + 1)
        series = np.exp(1j * np.outer(powers, self.momenta)) @ determinant
        series[abs(series) < 1e-13 * abs(series).max()] = 0
        return np.count_nonzero(abs(abs(np.roots(series)) - 1) < 1e-6) / 4

    def phases(self):
        """The label and degeneracy of a gapped chain, from the zero modes of a cut at bond 0.

        One means that ∏X is broken, and two that an edge is protected. Two that are split by
        very little may count as either.
        """
        sites = 2 * int(np.clip(10 * self.correlation_length(), 20, 500))
        levels = np.linalg.svd(self.covariance(sites), compute_uv=False)
        overlap = 10 * np.exp(-sites / max(self.correlation_length(), 1))  # of the two ends
        counts = (np.count_nonzero(levels < zero + overlap) // 2 for zero in (1e-7, 1e-2))
        return {("SB", 2) if n % 2 else ("SPT" if n else "trivial", 1) for n in counts}

    def _signs(self):
        return np.einsum("kan,kn,kbn->kab", self.modes, np.sign(self.levels), self.modes.conj())

    def covariance(self, sites):
        """⟨i γ_m γ_n⟩ on the first `sites` sites."""
        signs = self._signs()
        cell, within = np.divmod(np.arange(2 * sites), self.size)
        distances = np.arange(-cell[-1], cell[-1] + 1)
        blocks = np.tensordot(np.exp(-1j * np.outer(distances, self.momenta)), signs, 1)
        apart = cell[None] - cell[:, None] + cell[-1]
        return (1j * blocks[apart, within[:, None], within[None]]).real / len(self.momenta)

    def density_matrix(self, sites):
        """Of the state that is symmetric under ∏X: a cat, where that symmetry is broken."""
        gammas, covariance = majoranas(sites), self.covariance(sites)
        levels, modes = np.linalg.eigh(1j * covariance)
        rho = np.eye(2**sites, dtype=complex) / 2**sites
        for level, mode in zip(levels[sites:], modes.T[sites:], strict=True):
            first, second = (
                np.tensordot(np.sqrt(2) * p, gammas, 1) for p in (mode.imag, mode.real)
            )
            rho = rho @ (np.eye(2**sites) + level * 1j * first @ second)
        return rho


def symmetrised(rho):
    flip = dense("X" * int(np.log2(len(rho))))
    return (rho + flip @ rho @ flip) / 2


def cluster_ising_terms(g_zxz, g_zz, g_x):
    return {"ZXZ": g_zxz, "ZZ": -g_zz, "X": -g_x}


def cluster_ising_length(g_zxz, g_zz, g_x):
    roots = abs(np.roots([g_zxz, -g_zz, g_x]))
    distance = min(abs(np.log(roots[roots > 0])), default=np.inf)
    return 1 / distance if distance > 1e-7 else np.inf


def cluster_ising_phase(g_zxz, g_zz, g_x):
    if g_zz > g_x + g_zxz:
        return "SB"
    return "SPT" if g_zxz > g_x else "trivial"


def random_terms(rng):
    """A few bilinear terms of range up to 4, sometimes dimerised, at any overall scale."""
    strings = ["X"] + [p + "X" * n + q for n in range(3) for p in "YZ" for q in "YZ"]
    if rng.random() < 0.5:  # real chains, which are mostly gapped
        strings = [string for string in strings if string.count("Y") != 1]
    cell, scale = rng.choice([1, 1, 2]), 10 ** rng.uniform(-3, 3)
    chosen = rng.choice(strings, rng.integers(2, 6), replace=False)
    return {
        str(string): (scale * (rng.normal() + (cell > 1) * 0.4 * rng.normal(size=cell))).tolist()
        for string in chosen
    }


def random_chain(seed, spread, rotated):
    """Random terms, with their sizes spread over three decades or not, and an on-site basis."""
    rng = np.random.default_rng(seed)
    terms = random_terms(rng)
    if spread:
        terms = {s: (10 ** rng.uniform(-3, 0) * np.array(c)).tolist() for s, c in terms.items()}
    return terms, random_basis(rng) if rotated else np.eye(2)


def random_basis(rng, dim=2):
    return np.linalg.qr(rng.normal(size=(dim, dim, 2)) @ [1, 1j])[0]


def in_basis(terms, basis):
    """The arguments of a Hamiltonian in which each Pauli matrix P is basis·P·basis†."""
    names = {"I": "I", "X": "A", "Y": "B", "Z": "C"}
    return {
        "terms": {" ".join(map(names.get, string)): value for string, value in terms.items()},
        "operators": {names[p]: basis @ PAULI[p] @ basis.conj().T for p in "XYZ"},
    }


def unrotated(rho, basis):
    """A density matrix of such a Hamiltonian's state, back in the Pauli matrices' own basis."""
    turn = reduce(np.kron, [basis] * round(np.log(len(rho)) / np.log(len(basis))))
    return turn.conj().T @ rho @ turn
