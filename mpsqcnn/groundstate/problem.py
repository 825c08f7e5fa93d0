"""What the solver is to work on, checked before it starts."""

from collections.abc import Mapping
from functools import cached_property
from math import inf, prod
from typing import Any

import numpy as np

from mpsqcnn._support.errors import InputError
from mpsqcnn.groundstate.algorithms.base import Goal
from mpsqcnn.groundstate.algorithms.choices import as_algorithm
from mpsqcnn.groundstate.blocks.mpo import BlockMPO
from mpsqcnn.groundstate.sectors import Sector, sector_of
from mpsqcnn.groundstate.settings import USUAL_CHI, Settings
from mpsqcnn.groundstate.symmetries import Symmetries
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.mpo import MPO
from mpsqcnn.operators.scaled_mpo import scaled_mpo
from mpsqcnn.operators.sites import along

_FIT_MARGIN = 10  # tails are fitted this much better than svd_min, if that can be done
_BESIDE_TAILS = 1e-3  # a term weaker than this, against a tail, would need too many exponentials
WEAKEST = 1e-8  # of the scale: the square of anything weaker is lost in rounding


def prepared(hamiltonian: Hamiltonian, options: Mapping[str, Any]) -> Problem:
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
    """`operator` is what is minimised. Symmetries are judged on `exact`, with its tails cut.

    `scale` replaces H's own, and `weakest` is a coupling that the clusters of `exact` may hide.
    """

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
        self.algorithm = as_algorithm(settings.algorithm, is_open=bool(settings.length))
        self._weakest_term = weakest
        self.rng = np.random.default_rng(settings.seed)

    def renewed(self, settings: Settings | None = None) -> Problem:
        """With its random numbers back at their start, so that earlier work changes nothing."""
        return Problem(*self._arguments(settings or self.settings))

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, self._arguments(self.settings)

    def _arguments(self, settings: Settings) -> tuple[Any, ...]:
        return self.operator, self.exact, settings, self.sector, self.mpo.scale, self._weakest_term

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
        clusters = self.symmetries.equations.sizes.items()
        sizes = [size for (length, number, _), size in clusters if length <= longest and not number]
        return max(min(min(sizes) / max(sizes) if sizes else 1.0, self._weakest_term), WEAKEST)

    @cached_property
    def symmetries(self) -> Symmetries:
        return Symmetries(self.operator, self.exact, self.plain, self.sector)
