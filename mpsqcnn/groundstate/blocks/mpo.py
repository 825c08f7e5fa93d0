"""An MPO whose levels and channels have definite charges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import gcd

import numpy as np

from mpsqcnn._support.arrays import Array, dagger
from mpsqcnn.groundstate.blocks import kernels
from mpsqcnn.groundstate.blocks.layout import (
    Charges,
    Layout,
    fused,
    layout_of,
    negated,
    packed,
    paired,
    remembered,
)
from mpsqcnn.groundstate.blocks.tensor import Tensor
from mpsqcnn.operators.scaled_mpo import ScaledMPO
from mpsqcnn.states.mps import MPS

ROUNDING = 1e-15  # an entry this small, in units of the scale, is left over from a change of basis

_FEW, _SPARSE = 60, 0.08  # entries, and their share: beyond both, BLAS is quicker than a list


class MPOSite:
    """One (left, right, out, in) tensor, as a list of its nonzero entries.

    Read from the left, no term has begun in channel `before`, and all have ended in `after`.
    """

    def __init__(
        self, tensor: Array, left: Charges, levels: Charges, right: Charges, before: int = 0
    ) -> None:
        self.tensor, self.left, self.levels, self.right = tensor, left, levels, right
        self.before, self.after = before, len(left) - 1 - before
        a, b, out, into = entries = np.nonzero(abs(tensor) > ROUNDING)
        self._pairs = np.column_stack([into * len(left) + a, b * len(levels) + out])
        self._weights = tensor[entries]
        crowded = len(self._weights) > max(_FEW, _SPARSE * tensor.size)
        self._matrix = None
        if crowded and not any((*left, *levels, *right)):
            self._matrix = tensor.transpose(1, 2, 3, 0).reshape(len(right) * len(levels), -1)

    @cached_property
    def mirrored(self) -> MPOSite:
        swapped = self.tensor.swapaxes(0, 1)
        return MPOSite(swapped, self.right, negated(self.levels), self.left, self.after)

    def acting(self, product: Tensor) -> Tensor:
        """On an environment times a ket, whose middle leg is (other sites, this site, channel).

        The site joins the left bond, and the middle leg becomes (other sites, channel).
        """
        spread, joined, others = _acted(product.layout, self.left, self.levels, self.right)
        # One matrix serves only where all blocks exist and have one shape.
        if self._matrix is not None and len(joined.right.sizes) == 1 and not any(joined.middle):
            rows = product.data.reshape(others, self._matrix.shape[1], -1)
            return Tensor(joined, (self._matrix @ rows).ravel())
        data, table = np.zeros(spread.size, product.data.dtype), product.layout.table
        kernels.combine(product.data, table, data, spread.table, self._pairs, self._weights, others)
        return Tensor(joined, data)


@remembered
def _acted(
    product: Layout, left: Charges, levels: Charges, right: Charges
) -> tuple[Layout, Layout, int]:
    others = tuple(q - levels[0] for q in product.middle[:: len(left) * len(levels)])
    middle = paired(others, right)
    spread = layout_of(product.left, paired(middle, levels), product.right)
    return spread, layout_of(fused(product.left, levels), middle, product.right), len(others)


@dataclass(frozen=True, eq=False)
class BlockMPO:
    """The Hamiltonian as the algorithms see it. Each of its lists repeats along the chain.

    - `plain`: the same operator in the user's basis, with no charges.
    - `tensors`: (left, right, out, in), real if they can be.
    - `levels`, `channels`: the charges of each site's levels and of the channels on its left, a
      column for each conserved quantity.
    - `bases`: each site's levels in the user's basis, as columns; None if they are the user's.
    - `density`: on an infinite chain, the charges that so many sites hold, and that number.
    - `order`: n if the one charge is that of Z_n, and 0 for those of U(1).
    """

    plain: ScaledMPO
    tensors: Sequence[Array]
    levels: Sequence[Array]
    channels: Sequence[Array]
    bases: Sequence[Array] | None = None
    density: tuple[Charges, int] | None = None
    order: int = 0

    @classmethod
    def uncharged(cls, mpo: ScaledMPO) -> BlockMPO:
        levels = [np.zeros((dim, 0), int) for dim in mpo.dims(mpo.cell)]
        return cls(mpo, mpo.tensors, levels, [np.zeros((len(mpo.tensors[0]), 0), int)])

    @property
    def cell(self) -> int:
        return len(self.tensors)

    @property
    def charge_count(self) -> int:
        return self.levels[0].shape[1]

    @property
    def has_u1(self) -> bool:
        return bool(self.charge_count and not self.order)

    @property
    def is_real(self) -> bool:
        return np.isrealobj(self.tensors[0])

    @property
    def modulus(self) -> int:
        """That of the packed charges."""
        return self.order * (self.density[1] if self.density else 1)

    def at_density(self, total: Array, sites: int) -> BlockMPO:
        """Charges are counted from their mean, so that those on the bonds repeat."""
        common = gcd(sites, *total.tolist())
        return replace(self, density=(tuple((total // common).tolist()), sites // common))

    def charges(self, count: int) -> list[Array]:
        return [self.levels[k % len(self.levels)] for k in range(count)]

    def charges_of(self, state: MPS) -> Array:
        """The mean of each charge, summed over a state's sites or its cell."""
        tensors = self.from_plain(state.tensors)
        sites = enumerate(zip(tensors, self.charges(len(tensors)), strict=True))
        return np.sum(
            [state.schmidt_values(k) ** 2 @ (abs(t) ** 2).sum(axis=2) @ q for k, (t, q) in sites],
            axis=0,
        )

    def sites(self, count: int) -> list[MPOSite]:
        return [self._sites[k % len(self._sites)] for k in range(count)]

    def to_plain(self, tensors: Sequence[Array]) -> list[Array]:
        """Dense MPS tensors, from site 0 on, in the user's basis."""
        if (bases := self.bases) is None:
            return [tensor.astype(complex) for tensor in tensors]
        return [bases[k % len(bases)] @ tensor for k, tensor in enumerate(tensors)]

    def from_plain(self, tensors: Sequence[Array]) -> list[Array]:
        if (bases := self.bases) is None:
            return list(tensors)
        return [dagger(bases[k % len(bases)]) @ tensor for k, tensor in enumerate(tensors)]

    @cached_property
    def _sites(self) -> list[MPOSite]:
        total, sites = self.density or ((0,) * self.charge_count, 1)
        bonds = [tuple(packed(-sites * charges).tolist()) for charges in self.channels]
        return [
            MPOSite(
                self.tensors[k],
                bonds[k % len(bonds)],
                tuple(packed(sites * levels - total).tolist()),
                bonds[(k + 1) % len(bonds)],
            )
            for k, levels in enumerate(self.charges(self.cell))
        ]
