"""A site's ket and bra as one real tensor, which is applied without being formed.

A Hermitian matrix X on a bond is held as the real matrix Re X + Im X. With the site in the Pauli
basis, the whole network of a circuit is then real. Writing the tensor out costs χ⁴, but applying
it costs χ³, and one complex product serves two real rows.
"""

from math import prod
from typing import Any

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.jit import kernel
from mpsqcnn._support.threads import share_out

_NO_SITE = np.ones((1, 1, 1), complex)


class PauliSite:
    """Stands for the array (left², Pauli, right²). A single Pauli matrix leaves out that axis."""

    def __init__(self, ket: Array, paulis: Array) -> None:
        self._ket, self._paulis = ket, paulis
        self.shape = len(ket) ** 2, *paulis.shape[:-2], ket.shape[2] ** 2
        self.ndim = len(self.shape)

    def __getitem__(self, selector: tuple[Any, ...]) -> PauliSite:
        """Slice the Pauli axis."""
        return PauliSite(self._ket, self._paulis[selector[1]])

    @property
    def discount(self) -> float:
        """The time to apply it, over that of a product with the array."""
        chi = prod(self._ket.shape[::2]) ** 0.5
        return float(min(1, (4 + 25 / chi) / chi))

    def can_apply(self, axes: tuple[int, ...]) -> bool:
        """Whether exactly one bond is among the axes to be summed, and applying is the faster."""
        return (0 in axes) != (self.ndim - 1 in axes) and self.discount < 1

    def dense(self) -> Array:
        return self._applied(np.eye(self.shape[0]), False, False).reshape(self.shape)

    def after(self, other: Array, other_axes: tuple[int, ...], axes: tuple[int, ...]) -> Array:
        """`np.tensordot(other, self, (other_axes, axes))`."""
        from_right, closes = 0 not in axes, len(axes) == 2
        bond_last = sorted(range(len(axes)), key=lambda k: axes[k] in (0, self.ndim - 1))
        free = [axis for axis in range(other.ndim) if axis not in other_axes]
        stored = sorted(free, key=lambda axis: -other.strides[axis])
        rows = other.transpose(*stored, *(other_axes[k] for k in bond_last))
        result = self._applied(rows, from_right, closes)
        opened = () if closes else self.shape[1:-1]
        result = result.reshape(*rows.shape[: len(free)], *opened, -1)
        ends = list(range(len(free), result.ndim))
        return result.transpose(*np.argsort(stored), *(ends[::-1] if from_right else ends))

    def _applied(self, rows: Array, from_right: bool, closes: bool) -> Array:
        ket, paulis = self._ket, self._paulis.reshape(-1, 2, 2)
        if from_right:
            ket, paulis = ket.T.conj(), paulis.conj()
        chi, paulis = len(ket), np.array(paulis, complex)
        inner, outer = (paulis, _NO_SITE) if closes else (_NO_SITE, paulis)
        matrix = ket.swapaxes(0, 1).reshape(2 * chi, -1) if closes else ket.reshape(chi, -1)
        rows = np.require(rows, float, ["C", "W"]).reshape(-1, len(inner), chi, chi)
        result = np.empty((len(rows), len(outer), *[ket.shape[2]] * 2))
        before, after = (np.array(m, complex, order="C") for m in (matrix.T, matrix.conj()))
        share_out(
            lambda part: _sandwich(rows[part], inner, before, after, outer, result[part]),
            len(rows),
            12.0 * len(rows) * chi**3,
        )
        return result


@kernel
def _sandwich(
    rows: Array, inner: Array, before: Array, after: Array, outer: Array, result: Array
) -> None:
    """Make a Hermitian matrix of each row and `inner`, transform it, and expand it in `outer`."""
    chi, new = rows.shape[2], result.shape[2]
    given = np.empty((len(after), len(after)), np.complex128)
    half = np.empty(before.shape, np.complex128)
    found = np.empty((len(before), len(before)), np.complex128)
    block, part = np.empty((chi, chi), np.complex128), np.empty((new, new), np.complex128)
    for first in range(0, len(rows), 2):
        second = min(first + 1, len(rows) - 1)
        given[:] = 0
        for p in range(len(inner)):
            x, y = rows[first, p], rows[second, p]
            for a in range(chi):
                for b in range(chi):
                    real = x[a, b] + x[b, a] - y[a, b] + y[b, a]
                    block[a, b] = complex(real, y[a, b] + y[b, a] + x[a, b] - x[b, a])
            for entry in range(inner[p].size):
                t, s = divmod(entry, inner.shape[1])
                weight = 0.5 * inner[p, t, s]
                if weight != 0:
                    for a in range(chi):
                        line = given[s * chi + a, t * chi :]
                        for b in range(chi):
                            line[b] += weight * block[a, b]
        np.dot(before, given, half)
        np.dot(half, after, found)
        for p in range(len(outer)):
            part[:] = 0
            for entry in range(outer[p].size):
                t, s = divmod(entry, outer.shape[1])
                weight = 0.5 * outer[p, t, s]
                if weight != 0:
                    for a in range(new):
                        line = found[s * new + a, t * new :]
                        for b in range(new):
                            part[a, b] += weight * line[b]
            x, y = result[first, p], result[second, p]
            for a in range(new):
                for b in range(new):
                    even, odd = part[a, b] + part[b, a], part[a, b] - part[b, a]
                    x[a, b], y[a, b] = even.real + odd.imag, even.imag - odd.real
