"""What the solver returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from numpy.typing import ArrayLike

from mpsqcnn._support.arrays import Array
from mpsqcnn._support.errors import InputError, finite_array
from mpsqcnn._support.uncertainty import with_uncertainty
from mpsqcnn.states.extrapolation import Length, extrapolated_length
from mpsqcnn.states.finite import infinite_part
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS

if TYPE_CHECKING:
    from mpsqcnn.groundstate.excitations.spectrum import Spectrum

_ROUNDING = 1e-12  # of H's scale: what rounding leaves of an energy per site


@dataclass(frozen=True, repr=False)
class GroundState[State: MPS]:
    """What `ground_state` returns: the lowest state found, and the evidence that it is the lowest.

    - `state`: an `InfiniteMPS`, or on an open chain a `FiniteMPS`.
    - `energy`: per site, measured from `state`.
    - `converged`: whether every check passed. If not, `reason` names the first that failed.
    - `variance`: of the energy, per site.
    - `discarded_weight`: the largest weight that a two-site update of the state would truncate.
    - `residual`: an estimate of how far the state was still to move, when the iterations stopped.
    - `sweeps`: the number of sweeps and iterations in the run that gave the state.
    - `excitations`: on an open chain, the energies of the excited levels above the lowest.
    - `level_errors`: on an open chain, a bound on the error of the whole chain's energy, and then
      one for each of the `excitations`.
    - `fit_error`: Σ_r |J − fit| / Σ_r |J| of the exponentials that stood for long-range couplings.
    - `gap_closes`: on an infinite chain, whether an excitation was found that costs no energy.
    """

    state: State
    energy: float
    converged: bool
    reason: str
    variance: float
    discarded_weight: float
    residual: float
    sweeps: int
    excitations: tuple[float, ...] = ()
    level_errors: tuple[float, ...] = ()
    fit_error: float = 0.0
    gap_closes: bool = False
    _spectrum: Spectrum | None = field(default=None, compare=False)

    @property
    def gap(self) -> float | None:
        """The energy of the lowest excitation: on an open chain, the first of the `excitations`.

        On an infinite chain it is that of the lowest quasiparticle or pair of domain walls
        (Haegeman et al., arXiv:1103.2286), and is computed when first asked for. It is None if the
        run did not converge, or if the filling or magnetisation was fixed.
        """
        if self.excitations:
            return self.excitations[0]
        if not (self._spectrum and self.converged):
            return None
        return 0.0 if self.gap_closes else self._spectrum.gap

    @property
    def correlation_length(self) -> float:
        """The correlation length ξ of the chain itself, in sites.

        It is that of the tensors, extrapolated to infinite χ (Rams, Czarnik and Cincio, PRX 8,
        041033).
        """
        return self._length.value

    @property
    def correlation_length_error(self) -> float:
        """The error bar of `correlation_length`."""
        return self._length.error

    @cached_property
    def _length(self) -> Length:
        return extrapolated_length(infinite_part(self.state))

    @property
    def _energy_error(self) -> float:
        """What truncation cuts off costs about H's own scale, so the excess is variance over it."""
        from mpsqcnn.groundstate.origin import Origin  # a stored study needs no solver

        origin = self.state.origin
        scale = origin.problem.mpo.scale if isinstance(origin, Origin) else abs(self.energy)
        floor = (self.fit_error + _ROUNDING) * scale
        if self.level_errors:
            return self.level_errors[0] / len(self.state.tensors) + floor
        return abs(self.variance) / (scale or 1) + floor

    def __repr__(self) -> str:
        size = "cell" if isinstance(self.state, InfiniteMPS) else "length"
        verdict = "converged" if self.converged else f"not converged: {self.reason}"
        return (
            f"<GroundState: energy {with_uncertainty(self.energy, self._energy_error)} per site, "
            f"χ {self.state.chi}, {size} {len(self.state.tensors)}, "
            f"{verdict}{', the gap closes' * self.gap_closes}>"
        )


class Neighbour(NamedTuple):
    """The state of a nearby point of a study. It may save time, but never chooses the branch."""

    state: MPS


def dispersion(found: GroundState[MPS], momenta: ArrayLike, *, domain_walls: bool = True) -> Array:
    """The energy of the lowest excitation at each momentum (Haegeman et al., arXiv:1103.2286).

    - `found`: the result of `ground_state` on an infinite chain.
    - `momenta`: in radians per site. If the state repeats every n sites, so do they every 2π/n.
    - `domain_walls`: where a symmetry is broken, a single wall between two ground states counts as
      an excitation. Without them, only local excitations count.

    Returns an array shaped like `momenta`. Inside a continuum the energies are upper bounds.

    >>> import numpy as np, mpsqcnn as mq
    >>> found = mq.ground_state(mq.Hamiltonian({"ZZ": -1.0, "X": -2.0}))
    >>> dispersion(found, [0, np.pi]).round(4)
    array([2., 6.])
    """
    if not isinstance(found, GroundState):
        raise InputError(
            f"dispersion takes the result of ground_state, not a {type(found).__name__}"
        )
    wanted = finite_array("momenta", momenta)
    if wanted.imag.any():
        raise InputError("momenta must be real")
    if found._spectrum is None:
        raise InputError(
            "a dispersion needs an infinite chain with no fixed filling or magnetisation: "
            "leave out length, and put a chemical potential or a field into H"
        )
    return found._spectrum.dispersion(wanted.real.ravel(), domain_walls).reshape(wanted.shape)
