"""Gates on quimb's MPS, with the norm that each truncation takes.

quimb's `gate_split` and `gate_with_auto_swap` do not tell what they discard, and the loss of norm
shows it only above 1e-8. So a gate merges its sites, and they are split again in a second step.
"""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.simulation.quimb_import import qtn
from mpsqcnn.simulation.quimb_objects import quimb_window

ROUNDING = 1e-13  # a smaller part of a normalised vector is rounding error, and no truncation
# A split by the Gram matrix is faster, but squares the singular values, and must first be compiled.
_GRAM_CUTOFF = 1e-5
_GRAM_ROWS = 512

Step = tuple[Array | None, tuple[int, ...]]  # a matrix, or None for a swap, and its adjacent sites


def adjacent_steps(matrix: Array, sites: Sequence[int]) -> Iterator[Step]:
    """Distant sites are swapped next to the first, and back after the gate."""
    places = sorted(sites)
    swaps = [
        (None, (k, k + 1))
        for n, place in enumerate(places)
        for k in range(place - 1, places[0] + n - 1, -1)
    ]
    yield from swaps
    yield matrix, tuple(places[0] + places.index(site) for site in sites)
    yield from reversed(swaps)


class GatedMPS:
    """A window with its centre of orthogonality on site `centre`, as a quimb MPS.

    The open bonds at its ends are the sites −1 and `len(window)`. A cut that has room for no more
    than `floor` states is never truncated.
    """

    def __init__(self, window: Sequence[Array], centre: int, floor: int) -> None:
        self._mps, self._floor = quimb_window(window), floor
        self._gauge = {"cur_orthog": (centre + 1, centre + 1)}
        self._bonds = [self._mps.bond(k, k + 1) for k in range(len(window) + 1)]

    @property
    def centre(self) -> int:
        return self._gauge["cur_orthog"][0] - 1

    def bond(self, site: int) -> int:
        """The dimension of the bond on the left of this site."""
        return int(self._mps.ind_size(self._bonds[site])) if 0 <= site < len(self._bonds) else 1

    def shape(self, sites: Sequence[int]) -> tuple[int, ...]:
        """Of these adjacent sites when merged."""
        dims = (self._mps.phys_dim(site + 1) for site in sorted(sites))
        return self.bond(min(sites)), *dims, self.bond(max(sites) + 1)

    def apply(self, step: Step, cutoff: float) -> list[float]:
        """The norm that each new cut lost, which is at most `cutoff`."""
        matrix, mps, where = step[0], self._mps, [site + 1 for site in step[1]]
        first, last = min(where), max(where)
        mps.canonicalize_((first, last), info=self._gauge)
        part = mps[first : last + 1]
        if matrix is None:
            legs = [mps.site_ind(site) for site in where]
            block = part.contract(all).reindex(dict(zip(legs, legs[::-1], strict=True)))
        else:
            block = part.gate(matrix, where, contract=True).contract(all)
        return self._split(block, first, last, cutoff)

    def truncate(self, site: int, cutoff: float) -> list[float]:
        """As `apply`, for the bond on the left of this site and with no gate."""
        self._mps.canonicalize_((site, site + 1), info=self._gauge)
        return self._split(self._mps[site] @ self._mps[site + 1], site, site + 1, cutoff)

    def window(self) -> list[Array]:
        """(left, physical, right) tensors. The two outer sites are open bonds again."""
        mps, bonds = self._mps, self._bonds
        tensors = [
            mps[k].transpose(bonds[k - 1], mps.site_ind(k), bonds[k]).data
            for k in range(1, len(bonds))
        ]
        left = mps[0].transpose(mps.site_ind(0), bonds[0]).data
        right = mps[len(bonds)].transpose(bonds[-1], mps.site_ind(len(bonds))).data
        tensors[0] = np.tensordot(left, tensors[0], 1)
        tensors[-1] = tensors[-1] @ right
        return tensors

    def move_centre(self, site: int) -> None:
        self._mps.canonicalize_(site + 1, info=self._gauge)

    def _split(self, block: qtn.Tensor, first: int, last: int, cutoff: float) -> list[float]:
        mps, losses = self._mps, []
        for k in range(first, last):
            rows = [*self._bonds[max(k - 1, 0) : k], mps.site_ind(k)]
            room = min(size := prod(map(block.ind_size, rows)), block.size // size)
            allowed, told = cutoff if room > self._floor else 0.0, {"error": 0.0}
            left, block = block.split(
                rows,
                method="svd:eig" if allowed >= _GRAM_CUTOFF and room >= _GRAM_ROWS else "svd",
                absorb="right",
                cutoff=max(allowed, ROUNDING) ** 2,
                cutoff_mode="sum2",
                bond_ind=self._bonds[k],
                get="tensors",
                info=told,
            )
            mps[k].modify(data=left.data, inds=left.inds)
            losses.append(float(told["error"]) if told["error"] > ROUNDING else 0.0)
        mps[last].modify(data=block.data, inds=block.inds)
        self._gauge["cur_orthog"] = (last, last)
        return losses
