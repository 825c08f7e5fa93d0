"""Hamiltonians as sums of operator strings that repeat along the chain."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import lcm
from numbers import Number
from typing import NamedTuple

import numpy as np

from mpsqcnn._support.arrays import Array, dagger, frozen
from mpsqcnn._support.errors import InputError, real_number
from mpsqcnn._support.formulas import number
from mpsqcnn.operators.spins import site_operator, split_string

MAX_RANGE = 24
MAX_CELL = 24
MAX_SPIN = 4
MAX_TERMS = 1024

Coefficient = complex | Sequence[complex] | Array


class Term(NamedTuple):
    """A string with no identity at either end, and its coefficient on each starting site."""

    text: str
    names: tuple[str, ...]
    coefficients: Array


class Hamiltonian:
    """H = Σ_i Σ_terms c_i O_i O_{i+1} …, on a chain of equal spins.

    A key is a string of X, Y, Z (Pauli matrices), of Sx, Sy, Sz (with a power, as in "Sz^2"),
    and of I, which skips a site. A value is a real number, or a list with one for each starting
    site of a unit cell.

    >>> Hamiltonian({"ZXZ": 1.0, "ZZ": -0.5, "X": [-0.3, 0.3]}).cell
    2
    """

    def __init__(self, terms: Mapping[str, Coefficient], spin: float | str = 0.5) -> None:
        self.spin = real_number("spin", number(spin), 0.5, MAX_SPIN)
        if 2 * self.spin % 1:
            raise InputError(f"spin must be a multiple of 1/2, got {spin!r}")
        self.dim = round(2 * self.spin) + 1
        if not isinstance(terms, Mapping) or not 0 < len(terms) <= MAX_TERMS:
            raise InputError(
                f'a Hamiltonian is a dict of 1 to {MAX_TERMS} terms, such as {{"ZZ": -1, "X": 0.5}}'
            )
        parsed = [self._parse(text, value) for text, value in terms.items()]
        self.cell = lcm(*(len(term.coefficients) for term in parsed))
        if self.cell > MAX_CELL:
            raise InputError(f"the unit cell may have {MAX_CELL} sites, not {self.cell}")
        self.terms = tuple(
            term._replace(coefficients=frozen(np.resize(term.coefficients, self.cell)))
            for term in parsed
        )
        self.range = max(len(term.names) for term in self.terms)

    def _parse(self, text: str, value: Coefficient) -> Term:
        names = split_string(text) if isinstance(text, str) else ()
        if not names:
            raise InputError(f"a term must be a string of operators such as 'ZXZ', got {text!r}")
        for name in names:
            matrix = site_operator(name, self.dim)
            if name[0] == "R" and not np.allclose(matrix, dagger(matrix)):
                raise InputError(f"{name} in the term {text!r} is not Hermitian")
        values = np.array(value, dtype=object, ndmin=1)
        if values.ndim != 1 or not len(values) or not all(isinstance(v, Number) for v in values):
            raise InputError(
                f"the coefficient of {text!r} must be a number or a list of numbers, got {value!r}"
            )
        if not all(abs(v) < 1e150 for v in values):
            raise InputError(f"the coefficient of {text!r} is not finite: {value!r}")
        coefficients = values.astype(complex)
        if (abs(coefficients.imag) > 1e-14 * abs(coefficients.real)).any():
            raise InputError(f"the coefficient of {text!r} is not real, so H is not Hermitian")
        acting = [k for k, name in enumerate(names) if name[0] != "I"] or [0]
        if acting[-1] - acting[0] >= MAX_RANGE:
            raise InputError(f"the term {text!r} spans more than {MAX_RANGE} sites")
        kept = names[acting[0] : acting[-1] + 1]
        return Term(text, kept, np.roll(coefficients.real, acting[0]))

    @cached_property
    def mpo(self) -> tuple[Array, ...]:
        """One (left, right, out, in) tensor per site of the cell.

        Channel 0 carries the identity before a term, the last channel the identity after it, and
        each other one the beginning of some terms.
        """
        live = [term for term in self.terms if term.coefficients.any()]
        beginnings = sorted({t.names[:k] for t in live for k in range(1, len(t.names))} | {()})
        channel = {names: k for k, names in enumerate(beginnings)}
        size = len(channel) + 1
        tensors = np.zeros((self.cell, size, size, self.dim, self.dim), complex)
        tensors[:, 0, 0] = tensors[:, -1, -1] = np.eye(self.dim)
        for names in beginnings[1:]:
            tensors[:, channel[names[:-1]], channel[names]] = site_operator(names[-1], self.dim)
        for _, names, coefficients in live:
            on_last_site = np.roll(coefficients, len(names) - 1)[:, None, None]
            tensors[:, channel[names[:-1]], -1] += on_last_site * site_operator(names[-1], self.dim)
        return tuple(frozen(tensor) for tensor in tensors)

    def __repr__(self) -> str:
        terms = {t.text: t.coefficients.tolist() if self.cell > 1 else float(t.coefficients[0])
                 for t in (t._replace(text=" ".join(t.names)) for t in self.terms)}  # fmt: skip
        return f"Hamiltonian({terms}, spin={self.spin:g})"
