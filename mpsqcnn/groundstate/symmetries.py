"""What the solver uses of H's symmetries. Each part is found when it is first needed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from mpsqcnn._support.arrays import Array
from mpsqcnn.groundstate.blocks.layout import MAX_CHARGES
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.sectors import Sector
from mpsqcnn.operators.channel_gauge import charged_gauge, real_gauge
from mpsqcnn.operators.detection.equations import Equations
from mpsqcnn.operators.detection.frames import Frame, charge_frame, real_bases, rotated
from mpsqcnn.operators.detection.search import Search
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.scaled_mpo import scaled_mpo
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.infinite import InfiniteMPS

PLAIN_CHI = 16  # up to here, charges and real arithmetic would save less than finding them costs
_STARTS = 16  # for each level of a site: each of a few operations is then found several times
_REAL_BASES = 4  # a broken state is real in only some of them
_SAME_BASIS = 1e-9  # two that differ by rounding error


class Symmetries:
    """They are judged on `exact`, and given to `operator`, of which `plain` has none."""

    def __init__(self, operator: MPO, exact: MPO, plain: BlockMPO, sector: Sector | None) -> None:
        self._operator, self._exact, self._plain, self._sector = operator, exact, plain, sector
        self.equations = Equations([exact])
        self._charged: dict[int, list[BlockMPO]] = {}

    @cached_property
    def near(self) -> list[Element]:
        """On-site operations that leave H as it is, or would but for a weak term."""
        search, starts = Search(self.equations, []), _STARTS * self._plain.plain.dim
        identity = [np.eye(site.dim) for site in self.equations.sites]
        unitary = [Element(identity)]
        for element in map(Element, zip(*search.near_solutions(False, starts), strict=True)):
            if not any(map(element.acts_like, unitary)):
                unitary.append(element)
        reversal = Element(identity, antiunitary=True)
        if not len(search.solving(self.equations.clusters, [u[None] for u in identity], True)):
            others = zip(*search.near_solutions(True, starts), strict=True)
            reversal = Element(next(others, identity), antiunitary=True)
        return [element.shortest() for element in unitary + [reversal * u for u in unitary]]

    @cached_property
    def frame(self) -> Frame:
        """H's U(1) charges. Those of a sector that the user has fixed come first."""
        bases, levels, roots, _ = charge_frame(self.equations, keep_basis=self._sector is not None)
        if self._sector:
            levels = _completed(self._sector.charges(len(levels)), levels)
        if self._sector or levels[0].shape[1] > MAX_CHARGES:  # the roots lead out of these charges
            levels = [charges[:, :MAX_CHARGES] for charges in levels]
            roots = np.zeros((0, levels[0].shape[1]), int)
        return Frame(bases, levels, roots)

    @property
    def charge_count(self) -> int:
        return self.frame.levels[0].shape[1]

    def with_charges(self, count: int) -> list[BlockMPO]:
        """`in_frame`, with the first `count` of those charges."""
        if count not in self._charged:
            bases = [u if count else np.eye(len(u), dtype=complex) for u in self.frame.bases]
            levels = [charges[:, :count] for charges in self.frame.levels]
            self._charged[count] = self.in_frame(self.frame._replace(bases=bases, levels=levels))
        return self._charged[count]

    def in_frame(self, frame: Frame) -> list[BlockMPO]:
        """The MPO with the frame's charges: in each basis that makes it real, then complex."""
        bases = islice(real_bases(self._exact, frame), _REAL_BASES)
        found = [self._in_basis(frame._replace(bases=each), real=True) for each in bases]
        found.append(self._in_basis(frame, real=False) if frame.levels[0].size else self._plain)
        return list(filter(None, found))

    def like(self, other: BlockMPO) -> BlockMPO | None:
        """In the basis of another Hamiltonian's MPO and with its charges, if this one has them."""
        if other.bases is None:
            return self._plain
        frame = Frame([*other.bases] * 2, [*other.levels] * 2, np.zeros((0, 0)), other.order)
        found = self._in_basis(frame, other.is_real)
        return found and replace(found, density=other.density)

    def variants(self, mpo: BlockMPO) -> Iterator[BlockMPO]:
        """Those with the same charges and density, and then, in a free sector, with none."""
        for each in () if mpo.order else self.with_charges(mpo.charge_count):
            yield replace(each, density=mpo.density)
        if mpo.charge_count and not self._sector:
            yield self._plain

    def options_for(self, state: InfiniteMPS) -> Iterator[BlockMPO]:
        """Those that a given state may fit, the cheapest first."""
        least = len(self._sector.mean) if self._sector else 0
        if state.chi > PLAIN_CHI or least:
            for count in dict.fromkeys([self.charge_count, least]):
                for mpo in self.with_charges(count):
                    whole = state.with_cell(mpo.cell)
                    yield mpo.at_density(mpo.charges_of(whole).round().astype(int), whole.cell)
        if not least:
            yield self._plain

    def _in_basis(self, frame: Frame, real: bool) -> BlockMPO | None:
        bases, levels, plain = frame.bases, frame.levels, self._plain.plain
        half = len(bases) // 2
        if half % len(plain.pattern) == 0 and _repeats(bases) and _repeats(levels):
            bases, levels = bases[:half], levels[:half]
        mpo = scaled_mpo(rotated(self._operator, bases), plain.scale)
        if not (gauged := real_gauge(mpo) if real else mpo):
            return None
        found = BlockMPO(
            plain, gauged.tensors, levels, self._plain.channels, bases, None, frame.order
        )
        if not found.charge_count:
            return found
        charged = charged_gauge(gauged, found.charges(gauged.cell), frame.order)
        return charged and replace(found, tensors=charged[0], channels=charged[1])


def _completed(fixed: Sequence[Array], others: Sequence[Array]) -> list[Array]:
    """The `fixed` charges of each site, and then those of the `others` that are independent."""
    levels = [np.hstack(pair) for pair in zip(fixed, others, strict=True)]
    steps, kept = np.vstack([q - q[0] for q in levels]), list(range(fixed[0].shape[1]))
    for column in range(len(kept), steps.shape[1]):
        ranks = [np.linalg.matrix_rank(steps[:, columns]) for columns in (kept, [*kept, column])]
        kept += [column] * int(ranks[1] > ranks[0])
    return [charges[:, kept] for charges in levels]


def _repeats(arrays: Sequence[Array]) -> bool:
    pairs = zip(arrays, arrays[len(arrays) // 2 :], strict=False)
    return all(a.shape == b.shape and abs(a - b).max(initial=0) < _SAME_BASIS for a, b in pairs)
