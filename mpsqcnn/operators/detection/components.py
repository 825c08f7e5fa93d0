"""The finite group of a compact group's connected components."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from math import gcd

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.operators.detection.lie_group import ConnectedGroup

_BY_ORDERS = {  # by how many elements have each order
    ((1, 1), (2, 3), (3, 2)): "S3",
    ((1, 1), (2, 1), (4, 6)): "Q8",
    ((1, 1), (2, 3), (3, 8)): "A4",
    ((1, 1), (2, 9), (3, 8), (4, 6)): "S4",
    ((1, 1), (2, 25), (3, 20), (4, 30), (5, 24), (6, 20)): "S5",
}


class Components:
    """`members` has a block-diagonal unitary from up to `most` components, the identity first."""

    def __init__(self, connected: ConnectedGroup, size: int, most: int) -> None:
        self._connected, self._most = connected, most
        self.members: list[Array] = [np.eye(size, dtype=complex)]
        self._standards = self.members[0][None]
        self._generators: list[tuple[Array, Array]] = []

    @property
    def is_full(self) -> bool:
        return len(self.members) >= self._most

    def include(self, unitary: Array) -> bool:
        """Add a symmetry with all its products, and say whether it was new."""
        standard = self._connected.standard(unitary)
        if self.is_full or self._position(standard) is not None:
            return False
        self._generators.append((unitary, standard))
        for k, member in enumerate(self.members):  # the list grows until nothing new appears
            for generator, its_standard in self._generators:
                product = its_standard @ self._standards[k]
                if not self.is_full and self._position(product) is None:
                    self.members.append(generator @ member)
                    self._standards = np.concatenate([self._standards, product[None]])
        return True

    def name(self) -> str:
        """Such as "Z2 × Z2" or "S3", where the orders of its elements tell."""
        size = len(self.members)
        if self.is_full:
            return f"a group of at least {size} elements"
        orders = Counter(map(self._order, self._standards))
        pairs = combinations((standard for _, standard in self._generators), 2)
        if all(self._position(a @ b) == self._position(b @ a) for a, b in pairs):
            return " × ".join(f"Z{n}" for n in _cyclic_factors(orders))
        dihedral = f"D{size // 2}" if orders[size // 2] and orders[2] >= size // 2 else ""
        named = _BY_ORDERS.get(tuple(sorted(orders.items())), dihedral)
        return named or f"a non-abelian group of {size} elements"

    def _position(self, standard: Array) -> int | None:
        return self._connected.position(standard, self._standards)

    def _order(self, standard: Array) -> int:
        power, order = standard, 1
        while (
            order < len(self.members)
            and self._connected.position(power, self._standards[:1]) is None
        ):
            power, order = power @ standard, order + 1
        return order


def _cyclic_factors(orders: Counter[int]) -> Iterator[int]:
    """In a product of groups Z_m, x^n = 1 has as many solutions as the product of gcd(n, m)."""
    solutions = {n: sum(count for k, count in orders.items() if n % k == 0) for n in orders}
    while (left := max(solutions.values())) > 1:
        largest = min(n for n, count in solutions.items() if count == left)
        yield largest
        solutions = {n: count // gcd(n, largest) for n, count in solutions.items()}
