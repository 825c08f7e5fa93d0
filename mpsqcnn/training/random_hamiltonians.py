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
_WEAK = 0.04, 0.3  # the range of their size: never zero, so that solvable models are rare
_ANISOTROPY = 0.04, 1.0  # of an exchange: from nearly Heisenberg to any XYZ
_ROUNDING = 1e-9
_TWO_LEGS = 0.25  # the chance that a term skips every other site, as on one leg of a ladder
# Real chains mostly have more symmetry than the one that protects a phase, and then their
# transitions are of other kinds. These are the odds of each addition, for qubits and for spin 1.
_ADDITIONS = {
    "nothing": (5, 2),
    "a flip": (3, 0),
    "every flip": (2, 0),
    "a flip of one sublattice": (3, 0),
    "every turn about an axis": (2, 0),
    "every turn about z": (0, 6),
    "the turns of a tetrahedron": (1, 2),  # which leave a pair of qubits only S·S
}


def random_couplings(symmetry: Symmetry, rng: np.random.Generator) -> Array:
    """One or two strong terms and a few weak ones. A third of the time, some are dimerised."""
    strong = [1.0, rng.uniform(0, 1) * (rng.random() < 0.5)]
    weak = _log_uniform(_WEAK, rng) * rng.normal(size=_WEAK_TERMS) / 2
    sizes = np.array([*strong, *weak])
    is_dimerised = (rng.random() < 1 / 3) * (rng.random(len(sizes)) < 2 / 3)
    alternation = np.sin(rng.uniform(-np.pi, np.pi)) * is_dimerised
    terms = [_symmetric_term(symmetry, rng) for _ in sizes]
    couplings = np.einsum("t,st,ts...->s...", sizes, [1 + alternation, 1 - alternation], terms)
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


def random_supergroup(symmetry: Symmetry, rng: np.random.Generator) -> Symmetry:
    """This group, or a larger one that some rotations generate with it."""
    dim = symmetry.dim
    odds = np.array(list(_ADDITIONS.values()))[:, min(dim - 2, 1)]
    addition = list(_ADDITIONS)[rng.choice(len(odds), p=odds / odds.sum())]
    axes, (first, second, _) = np.eye(3), rng.permutation(np.eye(3))
    flips = [[_turn(dim, axis, 1 / 2)] for axis in (first, second)]
    added = {
        "nothing": [],
        "a flip": flips[:1],
        "every flip": flips,
        "a flip of one sublattice": [[flips[0][0], np.eye(dim)]],
        # On three qubits or two spins 1, an eighth of a turn rules out all that any turn does.
        "every turn about an axis": [[_turn(dim, first, 1 / 8)]],
        "every turn about z": [[_turn(dim, axes[2], 1 / 8)]],
        "the turns of a tetrahedron": [*flips, [_turn(dim, axes.sum(axis=0) / 3**0.5, 1 / 3)]],
    }[addition]
    unitary, antiunitary = (
        [g.matrices for g in symmetry.generators if g.antiunitary == kind] for kind in (False, True)
    )
    try:
        return Symmetry([*unitary, *added], antiunitary, dim=dim)
    except InputError:  # they generate too large a group
        return symmetry


def random_turn(symmetry: Symmetry, rng: np.random.Generator) -> Element:
    """A rotation of all spins that permutes the axes, and maps the group onto itself."""
    quarters = np.array([_turn(symmetry.dim, axis, 1 / 4) for axis in np.eye(3)])
    while True:
        unitary = reduce(np.matmul, quarters[rng.integers(3, size=rng.integers(4, 10))])
        turn, back = (Element([u] * symmetry.period) for u in (unitary, dagger(unitary)))
        images = (turn * generator * back for generator in symmetry.generators)
        if all(any(map(image.acts_like, symmetry.elements)) for image in images):
            return turn


def _turn(dim: int, axis: Array, share: float) -> Array:
    """The rotation of one spin by this `share` of a full turn."""
    spin = np.tensordot(axis, [spin_operators(dim)[f"S{name}"] for name in "xyz"], 1)
    return np.asarray(expm(2j * np.pi * share * spin))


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
    most, reach = (3, 5) if dim == 2 else (2, 2)  # sites that a term acts on, and spans
    count = rng.integers(1, most + 1)
    # Each site has a list of axes, whose components multiply. An exchange has like axes.
    factors = [rng.integers(3, size=1 + (dim > 2 and rng.random() < 0.3)) for _ in range(count)]
    if rng.random() < 0.6:
        factors[-1] = factors[0]
    step = 1 + (2 * count - 1 <= reach and rng.random() < _TWO_LEGS)
    placed = dict(zip(range(0, reach, step), factors, strict=False))
    factors = [placed.get(site, factors[0][:0]) for site in range(reach)]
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
