"""TeNPy's two-site DMRG engine, with the few controls that a run needs."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from tenpy.algorithms.dmrg import TwoSiteDMRGEngine

from mpsqcnn._support.arrays import Array

MULTIPLET = 1e-3  # Schmidt values this close, relatively, are kept or cut together


class Engine(TwoSiteDMRGEngine):
    """After a sweep, `energy` is that of all `length` sites that the chain has grown to.

    `discarded` is the sweep's largest truncated weight, and `saturated` says whether it was χ
    rather than `svd_min` that set it.
    """

    def __init__(
        self,
        psi: Any,
        operator: Any,
        environments: Mapping[str, Any],
        chi_max: int,
        svd_min: float,
        orthogonal_to: Sequence[Any] = (),
    ) -> None:
        self.chi_max, self.svd_min = chi_max, svd_min
        self.discarded, self.saturated, self.energy, self.length = 0.0, False, 0.0, 0
        self.mixings = 0
        super().__init__(
            psi,
            SimpleNamespace(H_MPO=operator),
            {"combine": True, "start_env": 0, "diag_method": "lanczos"},
            resume_data={"init_env_data": dict(environments)},
            orthogonal_to=list(orthogonal_to),
        )
        self.options.unused.clear()

    @property
    def is_full(self) -> bool:
        """With longer terms, states can be missing from a full bond though none is discarded."""
        return self.saturated or max(self.psi.chi) >= self.chi_max

    @abstractmethod
    def tensors(self) -> list[Array]:
        """The current state, nearly right-canonical."""

    def sweep(self, optimize: bool = True, meas_E_trunc: bool = False) -> float:
        self.discarded, self.saturated = 0.0, False
        return super().sweep(optimize, meas_E_trunc)

    def widen(self, limit: int) -> bool:
        """Double χ, up to `limit`, if the last sweep reached it."""
        wider = min(2 * self.chi_max, limit) if self.is_full else self.chi_max
        widened, self.chi_max = wider > self.chi_max, wider
        return widened

    def mix(self, sweeps: int, limit: int) -> None:
        """Sweep with TeNPy's own update and mixer, which opens the bonds to longer terms."""
        self.chi_max = min(max(self.chi_max, 2 * max(self.psi.chi)), limit)
        self.trunc_params.update({"chi_max": self.chi_max, "svd_min": self.svd_min / 10})
        self.lanczos_params.update({"N_min": 2, "N_max": 5})
        self.mixings += 1
        settings = {"amplitude": 0.03, "decay": 1.2, "disable_after": sweeps}
        self.mixer = self.DefaultMixer(settings, self.sweeps)
        while self.mixer is not None:
            self.sweep()
        self.mixer_cleanup()
