"""A network's contraction tree: what it costs, how it is sliced to fit, and how it is run."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import cotengra
import numpy as np

from mpsqcnn._support.arrays import Array, leg_sizes
from mpsqcnn.simulation.contraction_paths import step_cost
from mpsqcnn.simulation.pauli_sites import PauliSite
from mpsqcnn.simulation.products import Operand, tensordot
from mpsqcnn.simulation.quimb_import import qtn

Legs = tuple[str, ...]

_BYTES = 10  # for each element that is alive or being copied: 8, and the allocator's slack
_MAX_SLICES = 2**10


class Cost(NamedTuple):
    multiply_adds: float
    bytes: float


class Plan:
    """Contracts networks shaped like `operands` in this `order`, within `memory` if it can."""

    def __init__(
        self,
        inputs: Sequence[Legs],
        output: Legs,
        operands: Sequence[Operand],
        order: Sequence[tuple[int, int]],
        memory: float,
    ) -> None:
        self._inputs, self._output, self._order = inputs, output, order
        self._sizes = leg_sizes(inputs, (operand.shape for operand in operands))
        self._sites = {k: site for k, site in enumerate(operands) if isinstance(site, PauliSite)}
        whole = {*output, *(inputs[k][end] for k in self._sites for end in (0, -1))}
        self._sliced: list[str] = []
        self.cost, widest = self._measured([])
        cost, sliced = self.cost, list[str]()
        while memory < cost.bytes < _MAX_SLICES * memory / self._volume(sliced):
            if not (legs := sorted(widest - whole - set(sliced))):
                break
            trials = [(*self._measured([*sliced, leg]), leg) for leg in legs]
            cost, widest, leg = min(trials, key=lambda t: t[0].multiply_adds * t[0].bytes)
            sliced.append(leg)
        if cost.bytes <= memory:
            self.cost, self._sliced = cost, sliced

    def contract(self, operands: Sequence[Operand]) -> Array:
        return qtn.tensor_contract(
            *map(qtn.Tensor, operands, self._inputs, strict=True),
            output_inds=self._output,
            optimize=self._tree,
            backend="numpy",
            implementation=(np.einsum, tensordot),
        ).data

    @cached_property
    def _tree(self) -> Any:
        tree = cotengra.ContractionTree.from_path(
            self._inputs, self._output, self._sizes, ssa_path=self._order
        )
        for leg in self._sliced:
            tree.remove_ind_(leg)
        return tree

    def _volume(self, legs: Iterable[str]) -> float:
        return prod((self._sizes[leg] for leg in legs), start=1.0)

    def _measured(self, sliced: Sequence[str]) -> tuple[Cost, set[str]]:
        """The cost, and the legs of the step that needs the most memory."""
        legs = [set(names).difference(sliced) for names in self._inputs]
        held = [0.0 if k in self._sites else self._volume(names) for k, names in enumerate(legs)]
        work, alive, peak, widest = 0.0, sum(held), 0.0, set[str]()
        for a, b in self._order:
            shared, touched = legs[a] & legs[b], legs[a] | legs[b]
            sizes = {k: self._volume(legs[k]) for k in (a, b)}
            shares, copied = dict.fromkeys(sizes, 1.0), sum(sizes.values())
            for site, other in ((a, b), (b, a)):
                if self._is_applied(site, shared):
                    shares[site], copied = self._sites[site].discount, sizes[other]
            legs.append(touched - shared)
            held.append(self._volume(legs[-1]))
            work += step_cost(
                (sizes[a], False, shares[a]), (sizes[b], False, shares[b]), held[-1], 0.0
            )
            alive += held[-1]
            if alive + copied > peak:
                peak, widest = alive + copied, touched
            alive -= held[a] + held[b]
        return Cost(work * self._volume(sliced), _BYTES * peak), widest

    def _is_applied(self, tensor: int, summed: set[str]) -> bool:
        return tensor in self._sites and self._sites[tensor].can_apply(
            tuple(k for k, leg in enumerate(self._inputs[tensor]) if leg in summed)
        )
