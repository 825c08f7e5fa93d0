"""Random short-range Hamiltonians with a given symmetry.

One is held as real weights [start, a, b, …] of the strings of `hermitian_basis` that begin on an
even and on an odd site, so that a line between two of them is a plain sum.
"""

from functools import reduce

import numpy as np
from scipy.linalg import expm

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn._support.errors import InputError
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.spins import basis_weights, hermitian_basis, spin_operators
from mpsqcnn.operators.symmetry import Element, Symmetry

_WEAK_TERMS = 4
_WEAK = 0.04, 0.3  # the range of their size: never zero, so no solvable model is ever drawn
_ANISOTROPY = 0.04, 1.0  # of an exchange: from nearly Heisenberg to any XYZ
_ROUNDING = 1e-9


def random_couplings(symmetry: Symmetry, rng: np.random.Generator) -> Array:
    """One or two strong terms and a few weak ones, a third of the time dimerised."""
    strong = [1.0, rng.uniform(0, 1) * (rng.random() < 0.5)]
    weak = _log_uniform(_WEAK, rng) * rng.normal(size=_WEAK_TERMS) / 2
    alternation = np.sin(rng.uniform(-np.pi, np.pi)) * (rng.random() < 1 / 3)
    couplings = sum(size * _symmetric_term(symmetry, rng) for size in (*strong, *weak))
    couplings = np.einsum("s,s...->s...", [1 + alternation, 1 - alternation], couplings)
    return couplings / np.linalg.norm(couplings)


def hamiltonian_of(couplings: Array) -> Hamiltonian:
    dim = round(couplings.shape[-1] ** 0.5)
    names = ["", *(f"G{chr(ord('a') + k)}" for k in range(dim**2 - 1))]
    terms = {}
    for string in np.argwhere(abs(couplings).max(axis=0) > _ROUNDING):
        if text := " ".join(f"{names[a]}{site}" for site, a in enumerate(string) if a):
            terms[text] = couplings[:, *string].tolist()
    operators = dict(zip(names[1:], hermitian_basis(dim)[1:], strict=True))
    return Hamiltonian(terms, spin=(dim - 1) / 2, operators=operators)


def axial(symmetry: Symmetry) -> Symmetry:
    """The group whose terms conserve Sz too, or else this one, if it does not keep the z axis."""
    # On two spins 1, an eighth of a turn about z rules out all that any turn does.
    eighth = expm(0.25j * np.pi * spin_operators(symmetry.dim)["Sz"])
    unitary, antiunitary = (
        [g.matrices for g in symmetry.generators if g.antiunitary == kind] for kind in (False, True)
    )
    try:
        return Symmetry([*unitary, [eighth]], antiunitary, dim=symmetry.dim)
    except InputError:  # the two generate too large a group
        return symmetry


def random_turn(symmetry: Symmetry, rng: np.random.Generator) -> Element:
    """A rotation of all spins that permutes the axes, and maps the group onto itself."""
    spin = spin_operators(symmetry.dim)
    quarters = np.array([expm(0.5j * np.pi * spin[f"S{axis}"]) for axis in "xyz"])
    while True:
        unitary = reduce(np.matmul, quarters[rng.integers(3, size=rng.integers(4, 10))])
        turn, back = (Element([u] * symmetry.period) for u in (unitary, dagger(unitary)))
        images = (turn * generator * back for generator in symmetry.generators)
        if all(any(map(image.acts_like, symmetry.elements)) for image in images):
            return turn


def _symmetric_term(symmetry: Symmetry, rng: np.random.Generator) -> Array:
    """A random term of norm 1, averaged over the group. Many average to nothing."""
    while True:
        term = _term(symmetry.dim, rng)
        images = [
            reduce(
                lambda weights, site: np.tensordot(weights, element.rotation(site), (0, 1)),
                range(start, start + term.ndim),
                term,
            )
            for start in (0, 1)
            for element in symmetry.elements
        ]
        average = np.reshape(images, (2, -1, *term.shape)).mean(axis=1)
        average.reshape(2, -1)[:, 0] = 0  # the constant
        if (norm := np.linalg.norm(average)) > _ROUNDING:
            return average / norm


def _term(dim: int, rng: np.random.Generator) -> Array:
    """A product of spin components, alone or with its images under x → y → z, as in an exchange."""
    reach = 3 if dim == 2 else 2
    span = rng.integers(1, reach + 1)
    # Each site has a list of axes, whose components multiply. An exchange has like axes.
    factors = [rng.integers(3, size=1 + (dim > 2 and rng.random() < 0.3)) for _ in range(span)]
    if rng.random() < 0.6:
        factors[-1] = factors[0]
    if span == 3 and rng.random() < 0.2:
        factors[1] = factors[1][:0]
    factors += [factors[0][:0]] * (reach - span)
    sizes = np.eye(3)[0]
    if rng.random() < (0.3 if dim == 2 else 0.7):
        sizes = 1 + _log_uniform(_ANISOTROPY, rng) * rng.normal(size=3)
    strings = (
        reduce(np.multiply.outer, [_on_site(dim, (axes + turn) % 3) for axes in factors])
        for turn in range(3)
    )
    return rng.choice([-1, 1]) * np.tensordot(sizes, list(strings), 1)


def _log_uniform(ends: tuple[float, float], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(*np.log(ends))))


def _on_site(dim: int, axes: Array) -> Array:
    """The weights of the Hermitian part of a product of spin components."""
    components = [spin_operators(dim)[f"S{'xyz'[axis]}"] for axis in axes]
    weights = basis_weights(reduce(np.matmul, components, np.eye(dim, dtype=complex))).real
    weights[0] *= not components
    return weights
