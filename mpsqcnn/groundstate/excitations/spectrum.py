"""The gap and the dispersion of a ground state: its quasiparticles and its domain walls."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice, product
from math import lcm
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.threads import one_blas_thread
from mpsqcnn.groundstate.algorithms.base import Goal, Run
from mpsqcnn.groundstate.algorithms.vumps import VUMPS
from mpsqcnn.groundstate.blocks.conversion import embedded, injective_state
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.blocks.states import UniformMPS
from mpsqcnn.groundstate.checks.images import Image, distinct_images, same_look
from mpsqcnn.groundstate.excitations.background import Background, energy_of, sides
from mpsqcnn.groundstate.excitations.bands import band_minimum, largest_chi
from mpsqcnn.groundstate.excitations.quasiparticles import lowest_level
from mpsqcnn.operators.detection.group import group_of
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.scaled_mpo import scaled_mpo
from mpsqcnn.operators.symmetry import Element
from mpsqcnn.states.infinite import InfiniteMPS

_MOST_CHI = 64  # a level's error falls as the discarded weight, and its cost rises as χ³
_SVD_MIN = 1e-6  # a level's error can be as large as the first Schmidt value that is missing
_SCAN_CHI = 16  # enough to place the bottom of a band
_MOST_PARTNERS = 8
_EQUAL = 1e-9  # two energies per site, in units of the scale, that a symmetry relates
_RESIDUAL = 3e-4  # of the gap: a level's error is about the square of its residual, over the gap
_SMALLEST_GAP = 1e-3  # of the weakest coupling, below which a level is not resolved any better
_CLEARLY_ABOVE = 1.5  # times the lowest band's bottom, at small χ
_BRACKET, _MOMENTUM_ERROR = 0.15, 1e-3  # about the bottom of a band at small χ


class _Band(NamedTuple):
    """Quasiparticles, or the walls to an `image` and back, with each one's bottom at small χ."""

    image: Image | None
    energy: float
    momenta: tuple[float, ...]


class Spectrum:
    """Each part is computed when it is first asked for. Energies are in H's own units."""

    def __init__(self, state: InfiniteMPS, operator: MPO, exact: MPO, unit: float) -> None:
        """Symmetries are judged on `exact`, and `unit` is the weakest coupling that matters."""
        self._state, self._operator, self._exact, self._unit = state, operator, exact, unit

    @cached_property
    def gap(self) -> float:
        with one_blas_thread():
            lowest = self._bands[0].energy
            near = [
                b for b in self._bands if b.energy - lowest <= (_CLEARLY_ABOVE - 1) * abs(lowest)
            ]
            gaps = [
                sum(self._bottoms(band)) / self._walls_per_particle(band)
                for band in _distinct(near)
            ]
        return max(min(gaps), 0.0) * self._mpo.plain.scale

    def dispersion(self, momenta: Array, domain_walls: bool) -> Array:
        bands = [band for band in self._bands if domain_walls or band.image is None]
        lowest = np.full(len(momenta), np.inf)
        with one_blas_thread():
            for band in _distinct(bands):
                # Only the sum of a wall's and an antiwall's energy is defined. It is shared evenly.
                bottoms = self._bottoms(band) if band.image else [0.0]
                for (left, right), bottom in zip(
                    sides(self._best, band.image, self._mpo), bottoms, strict=True
                ):
                    levels = [self._level(left, right, k * left.state.cell) for k in momenta]
                    lowest = np.minimum(lowest, np.add(levels, np.mean(bottoms) - bottom))
        return lowest * self._mpo.plain.scale

    @cached_property
    def _mpo(self) -> BlockMPO:
        return BlockMPO.uncharged(scaled_mpo(self._operator))

    @cached_property
    def _best(self) -> Background:
        return self._copy(_MOST_CHI)

    def _copy(self, chi: int) -> Background:
        """The state on its smallest cell, and at a minimum for this χ."""
        uniform = embedded(self._state, self._mpo)
        assert isinstance(uniform, UniformMPS)
        run, period = (
            Run(self._mpo, uniform.truncated(chi, 0)),
            lcm(self._state.period(), self._mpo.cell),
        )
        if period < len(uniform):
            run.state = run.state.shortened(period) or run.state
        VUMPS().improve(run, Goal(chi, _SVD_MIN, self._unit))
        return Background(injective_state(run.state, self._mpo), self._mpo)

    @cached_property
    def _bands(self) -> list[_Band]:
        """The lowest first."""
        copy, bands = self._copy(min(_SCAN_CHI, 2 * largest_chi(self._state))), []
        for image in None, *islice(self._partners(copy), _MOST_PARTNERS):
            minima = [
                band_minimum(*ends, _SMALLEST_GAP * self._unit)
                for ends in sides(copy, image, self._mpo)
            ]
            energies, momenta = zip(*minima, strict=True)
            band = _Band(image, sum(energies), momenta)
            bands.append(band._replace(energy=band.energy / self._walls_per_particle(band)))
        return sorted(bands, key=lambda band: band.energy)

    def _partners(self, copy: Background) -> Iterator[Image]:
        """The other ground states. A translation or reflection may need an on-site part."""
        group = group_of(self._exact)
        parts = [group.elements[0], *(operation.element for operation in group.spatial)]
        elements = [(part * element).shortest() for part, element in product(parts, group.elements)]
        for image in distinct_images(self._state, elements):
            if abs(energy_of(image.of(copy.state), self._mpo) - copy.energy) < _EQUAL:
                yield image

    def _walls_per_particle(self, band: _Band) -> int:
        """A wall to the other parity is a fermion, which needs no antiwall beside it."""
        sites = self._state.sites
        if band.image is None or all(site.parity is None for site in sites):
            return 1
        parity = Element(
            [np.eye(site.dim) if site.parity is None else site.parity for site in sites]
        )
        return 1 + same_look(self._state.transformed(parity), band.image.of(self._state))

    def _bottoms(self, band: _Band) -> list[float]:
        found = []
        for (left, right), near in zip(
            sides(self._best, band.image, self._mpo), band.momenta, strict=True
        ):

            def level(momentum: float, left: Background = left, right: Background = right) -> float:
                return self._level(left, right, momentum)

            symmetric = np.pi * round(near / np.pi)
            if abs(near - symmetric) < _MOMENTUM_ERROR:  # a symmetry holds it there, at any χ
                found.append(level(symmetric))
                continue
            bounds, options = (near - _BRACKET, near + _BRACKET), {"xatol": _MOMENTUM_ERROR}
            found.append(
                minimize_scalar(level, bounds=bounds, method="bounded", options=options).fun
            )
        return found

    def _level(self, left: Background, right: Background, momentum: float) -> float:
        gap = max(self._bands[0].energy, _SMALLEST_GAP * self._unit)
        return lowest_level(left, right, momentum, _RESIDUAL * min(gap, 1))


def _distinct(bands: list[_Band]) -> list[_Band]:
    """Walls that a symmetry maps onto each other have one band."""
    pairs = zip(bands, [None, *bands], strict=False)
    return [
        b
        for b, a in pairs
        if a is None or not (a.image and b.image and np.isclose(a.energy, b.energy, 1e-4))
    ]
