"""The shortest local operator that tells a broken state from its images."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.operators.sites import Site, along
from mpsqcnn.operators.spins import kron
from mpsqcnn.phases.breaking import Stabiliser

_MOST_ROWS = 256  # of the density matrices that are searched
_MOST_STRINGS = 1024  # of named operators, among which words for it are sought
_CLEAR = 1e-2  # an order this large is no error of a converged state, whatever its accuracy allows
_TERMS, _SMALL_TERM = 3, 0.3  # that are written out, down to this share of the largest
_DESCRIBED = 0.5  # of the operator's weight, which the named terms must hold
_NAMES = {"spin": ("Sx", "Sy", "Sz"), "clock": ("Z", "X")}
_PARTICLE_NAMES = "N", "Sx", "Sy", "Sz", "B"


class OrderParameter(NamedTuple):
    """`matrices` has the operator, of norm at most 1, for each start in the state's cell.

    `value` is the mean of their expectation values, and `wave_vector` their strongest modulation.
    `spectrum` has the weight of each multiple of 2π/cell.
    """

    value: float
    sites: int
    matrices: Array
    words: str
    wave_vector: float
    spectrum: Array


def shortest_order_parameter(stabiliser: Stabiliser) -> OrderParameter | None:
    """The difference of a density matrix from its mean over the group, on the fewest sites."""
    state, group, sites = stabiliser.state, stabiliser.group, 1
    while max(state.dim, 2) ** sites <= _MOST_ROWS:
        views = group.views(state, sites)
        if group.parity and stabiliser.is_majorana:
            views = (views + group.turned(views, sites, [group.parity])[0]) / 2
        excess = views - group.averaged(views, sites)
        sizes = np.linalg.norm(excess, 2, axis=(1, 2))
        if sizes.max() > min(stabiliser.view_error, _CLEAR):
            matrices, start = excess / sizes.max(), int(sizes.round(6).argmax())
            spectrum = np.linalg.norm(np.fft.fft(matrices, axis=0), axis=(1, 2)) ** 2
            step = int(spectrum.argmax())
            return OrderParameter(
                value=float(np.vdot(matrices, views).real) / group.cell,
                sites=sites,
                matrices=matrices,
                words=_words(matrices[start], along(state.sites, start, sites), state.dim),
                wave_vector=2 * np.pi * min(step, group.cell - step) / group.cell,
                spectrum=spectrum / spectrum.sum(),
            )
        sites += 1
    return None


def _words(matrix: Array, sites: tuple[Site, ...], dim: int) -> str:
    """Its largest terms among products of the sites' own operators, with the first as 1."""
    unnamed = f"an operator on {len(sites)} site{'s' * (len(sites) > 1)}"
    choices = [list(_named(site, dim)) for site in sites]
    if np.prod(list(map(len, choices))) > _MOST_STRINGS:
        return unnamed
    terms = []
    for factors in product(*choices):
        names, string = [name for name, _ in factors], kron([m for _, m in factors])
        weight, norm = np.vdot(string, matrix), np.linalg.norm(string)
        text = " ".join(f"{n}{k if len(sites) > 1 else ''}" for k, n in enumerate(names) if n)
        if np.allclose(string, dagger(string)):
            terms.append((abs(weight) / norm, weight.real / norm**2, text))
        else:
            terms.append((2**0.5 * abs(weight) / norm, abs(weight) / norm**2, f"({text} + h.c.)"))
    terms = sorted(terms, key=lambda term: -round(term[0], 4))[:_TERMS]
    terms = [term for term in terms if term[0] >= _SMALL_TERM * terms[0][0]]
    if sum(size**2 for size, _, _ in terms) < _DESCRIBED * np.linalg.norm(matrix) ** 2:
        return unnamed
    words = terms[0][2]
    for _, coefficient, text in terms[1:]:
        ratio = round(float(coefficient / terms[0][1]), 2)
        words += f" {'−' if ratio < 0 else '+'} {f'{abs(ratio):g} ' * (abs(ratio) != 1)}{text}"
    return words


def _named(site: Site, dim: int) -> Iterator[tuple[str, Array]]:
    """The identity and a few traceless operators, padded to `dim` levels."""
    names = tuple("XYZ") if site.name == "spin-1/2" else _NAMES.get(site.kind, _PARTICLE_NAMES)
    identity = np.eye(site.dim)
    yield "", np.pad(identity, (0, dim - site.dim))
    for name in names:
        if (matrix := site.operators.get(name)) is not None:
            yield name, np.pad(matrix - np.trace(matrix) / site.dim * identity, (0, dim - site.dim))
