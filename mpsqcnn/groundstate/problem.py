"""What the solver is to work on, checked before it starts, and what it learns about it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from math import inf, prod
from typing import Any

import numpy as np

from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.algorithms.base import Goal
from mpsqcnn.groundstate.algorithms.choices import as_algorithm
from mpsqcnn.groundstate.blocks.layout import MAX_CHARGES
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.sectors import Sector, sector_of
from mpsqcnn.groundstate.settings import USUAL_CHI, Settings
from mpsqcnn.operators.channel_gauge import charged_gauge, real_gauge
from mpsqcnn.operators.detection.equations import Equations
from mpsqcnn.operators.detection.frames import Frame, charge_frame, real_bases, rotated
from mpsqcnn.operators.detection.search import Search
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.scaled_mpo import scaled_mpo
from mpsqcnn.operators.sites import along
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.infinite import InfiniteMPS

_FIT_MARGIN = 10  # tails are fitted this much better than svd_min, if that can be done
_SYMMETRY_STARTS = 16  # for each level of a site: each of a few images is then found several times
PLAIN_CHI = 16  # up to here, charges and real arithmetic would save less than finding them costs
_REAL_BASES = 4  # a broken state is real in only some of them
_ALIKE = 1e-9  # two bases that differ by rounding error
_BESIDE_TAILS = 1e-3  # a term weaker than this, against a tail, would need too many exponentials
WEAKEST = 1e-8  # of the scale: the square of anything weaker is lost in rounding


def prepared(hamiltonian: Hamiltonian, options: Mapping[str, Any]) -> "Problem":
    """Everything that can be refused before the solver starts is refused here."""
    settings = Settings(**hamiltonian.completed(options))
    if length := settings.length:
        states = prod(site.dim for site in along(hamiltonian.sites, 0, min(length, 8)))
        if settings.excitations >= states // 2:
            raise InputError(f"{length} sites are too few for {settings.excitations} excitations")
    elif settings.cell and settings.cell % hamiltonian.cell:
        raise InputError(
            f"cell must be a multiple of the Hamiltonian's, {hamiltonian.cell}; got {settings.cell}"
        )
    sector = sector_of(hamiltonian, settings)
    weakest = max(hamiltonian.weakest_beside_tails(), _BESIDE_TAILS)
    operator = hamiltonian.as_mpo(length, settings.svd_min * min(1 / _FIT_MARGIN, weakest))
    return Problem(operator, hamiltonian.leading_terms, settings, sector, weakest=weakest)


class Problem:
    """`operator` is what is minimised. Symmetries are judged on `exact`, with its tails cut."""

    def __init__(
        self,
        operator: MPO,
        exact: MPO,
        settings: Settings,
        sector: Sector | None = None,
        scale: float | None = None,
        weakest: float = 1.0,
    ) -> None:
        self.operator, self.exact, self.settings, self.sector = operator, exact, settings, sector
        self.mpo = scaled_mpo(operator, scale)
        self.plain = BlockMPO.uncharged(self.mpo)
        self._charged: dict[int, list[BlockMPO]] = {}
        self.algorithm = as_algorithm(settings.algorithm, is_open=bool(settings.length))
        self._weakest_term = weakest
        self.rng = np.random.default_rng(settings.seed)

    def goal(self, mpo: BlockMPO, unit: float = 1.0) -> Goal:
        settings = self.settings
        chi = settings.chi_max or USUAL_CHI
        sweeps = settings.max_sweeps or inf
        return Goal(
            chi, settings.svd_min, unit, sweeps, settings.max_correlation_length, settings.cell
        )

    @cached_property
    def weakest(self) -> float:
        """The weakest cluster of terms, against the strongest. The far end of a tail is none."""
        longest = 2 if self.mpo.has_tails else inf
        clusters = self._equations.sizes.items()
        sizes = [size for (length, number, _), size in clusters if length <= longest and not number]
        return max(min(min(sizes) / max(sizes) if sizes else 1.0, self._weakest_term), WEAKEST)

    @cached_property
    def near_symmetries(self) -> list[Element]:
        """On-site operations that leave H as it is, or would but for a weak term."""
        search, starts = Search(self._equations, []), _SYMMETRY_STARTS * self.mpo.dim
        identity = [np.eye(site.dim) for site in self._equations.sites]
        found = [
            Element(identity),
            *map(Element, zip(*search.near_solutions(False, starts), strict=True)),
        ]
        reversal = Element(identity, antiunitary=True)
        if not len(search.solving(self._equations.clusters, [u[None] for u in identity], True)):
            others = zip(*search.near_solutions(True, starts), strict=True)
            reversal = Element(next(others, identity), antiunitary=True)
        distinct: list[Element] = []
        for element in found:
            if not any(map(element.acts_like, distinct)):
                distinct.append(element)
        return [element.shortest() for element in distinct + [reversal * e for e in distinct]]

    @cached_property
    def frame(self) -> Frame:
        """H's conserved charges. Those of a sector that the user has fixed come first."""
        found = charge_frame(self._equations, keep_basis=self.sector is not None)
        if self.sector:
            fixed = self.sector.charges(len(found.levels))
            levels = [np.hstack(pair) for pair in zip(fixed, found.levels, strict=True)]
            steps, kept = np.vstack([q - q[0] for q in levels]), list(range(len(self.sector.mean)))
            for column in range(len(kept), steps.shape[1]):
                if np.linalg.matrix_rank(steps[:, [*kept, column]]) > np.linalg.matrix_rank(
                    steps[:, kept]
                ):
                    kept.append(column)
            found = Frame(found.bases, [q[:, kept] for q in levels], np.zeros((0, len(kept)), int))
        roots = (
            found.roots[:, :MAX_CHARGES]
            if found.levels[0].shape[1] <= MAX_CHARGES
            else found.roots[:0, :MAX_CHARGES]
        )
        return Frame(found.bases, [q[:, :MAX_CHARGES] for q in found.levels], roots)

    def with_charges(self, count: int) -> list[BlockMPO]:
        """`in_frame`, with the first `count` of H's charges."""
        if count not in self._charged:
            frame = self.frame._replace(levels=[q[:, :count] for q in self.frame.levels])
            if not count:
                frame = frame._replace(bases=[np.eye(len(u), dtype=complex) for u in frame.bases])
            self._charged[count] = self.in_frame(frame)
        return self._charged[count]

    def in_frame(self, frame: Frame) -> list[BlockMPO]:
        """The MPO with the frame's charges: in each basis that makes it real, then complex."""
        bases = islice(real_bases(self.exact, frame), _REAL_BASES)
        found = [self._in_basis(frame._replace(bases=each), real=True) for each in bases]
        found.append(self._in_basis(frame, real=False) if frame.levels[0].size else self.plain)
        return list(filter(None, found))

    def variants(self, mpo: BlockMPO) -> Iterator[BlockMPO]:
        """Those with the same charges and density, and then, in a free sector, with none."""
        if not mpo.order:
            yield from (
                replace(each, density=mpo.density) for each in self.with_charges(mpo.charge_count)
            )
        if mpo.charge_count and not self.sector:
            yield self.plain

    def options_for(self, state: InfiniteMPS) -> Iterator[BlockMPO]:
        """Those that a given state may fit, the cheapest first."""
        least = len(self.sector.mean) if self.sector else 0
        if state.chi > PLAIN_CHI or least:
            for count in dict.fromkeys([self.frame.levels[0].shape[1], least]):
                for mpo in self.with_charges(count):
                    whole = state.with_cell(mpo.cell)
                    yield mpo.at_density(mpo.charges_of(whole).round().astype(int), whole.cell)
        if not least:
            yield self.plain

    def _in_basis(self, frame: Frame, real: bool) -> BlockMPO | None:
        bases, levels = frame.bases, frame.levels
        half = len(bases) // 2
        if (
            all(
                first.shape == second.shape and abs(first - second).max(initial=0) < _ALIKE
                for part in (bases, levels)
                for first, second in zip(part[:half], part[half:], strict=True)
            )
            and half % len(self.mpo.pattern) == 0
        ):
            bases, levels = bases[:half], levels[:half]
        mpo = scaled_mpo(rotated(self.operator, bases), self.mpo.scale)
        if not (gauged := real_gauge(mpo) if real else mpo):
            return None
        found = replace(
            self.plain, tensors=gauged.tensors, levels=levels, bases=bases, order=frame.order
        )
        if not found.charge_count:
            return found
        charged = charged_gauge(gauged, found.charges(gauged.cell), frame.order)
        return charged and replace(found, tensors=charged[0], channels=charged[1])

    @cached_property
    def _equations(self) -> Equations:
        return Equations([self.exact])
