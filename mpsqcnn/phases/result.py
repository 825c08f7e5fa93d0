"""A named phase, with its evidence."""

from cmath import phase as angle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from math import inf, pi, tau
from textwrap import fill

from mpsqcnn._support.arrays import Array
from mpsqcnn.phases.correlations import is_incommensurate
from mpsqcnn.states.infinite import InfiniteMPS

_WIDTH = 96
_QUOTED = 2  # invariants in a sentence


@dataclass(frozen=True, eq=False, repr=False)
class Phase:
    """The phase of a ground state, as `identify` returns it. It prints as a few sentences.

    - `label`: SB (symmetry-broken), trivial, SPT (symmetry-protected topological), gapless or
      unresolved. Order that is also topological is SB.
    - `name`: a short one such as "ferromagnet", the same throughout a phase.
    - `degeneracy`: the number of ground states of the infinite chain that symmetries relate.
    - `broken`: one broken operation of each kind, in words.
    - `order_parameter`: the value of the shortest operator of norm 1 that tells those states apart.
    - `order_operator`, `order_matrices`: that operator in words, and as a matrix for each starting
      site of the state's cell.
    - `invariants`: the phase factors with which the unbroken symmetries act on bond 0, each under a
      description. Any but 1 makes the state topological.
    - `central_charge`, `central_charge_error`, `luttinger_parameter`: of a gapless chain.
    - `scaling_length`: the correlation length, in sites, up to which it was seen to be gapless.
    - `scaling`: (χ, ξ, entropy) for each state that the central charge was fitted to.
    - `note`: why it is unresolved, or what else there is to know.

    What does not apply is None, or empty.
    """

    label: str
    name: str
    degeneracy: float | None = None
    broken: tuple[str, ...] = ()
    order_parameter: float | None = None
    order_operator: str | None = None
    order_matrices: Array | None = None
    invariants: Mapping[str, complex] = field(default_factory=dict)
    central_charge: float | None = None
    central_charge_error: float | None = None
    luttinger_parameter: float | None = None
    scaling_length: float | None = None
    scaling: tuple[tuple[int, float, float], ...] = ()
    note: str = ""
    _state: InfiniteMPS | None = None  # the one that was judged, if the chain is gapped
    _wave_vector: Callable[[], float | None] | None = None
    _marks: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def wave_vector(self) -> float | None:
        """That of the order, or else of the longest correlations: radians per site, from 0 to π."""
        return self._wave_vector() if self._wave_vector else None

    def __repr__(self) -> str:
        title = self.name if self.label in self.name else f"{self.name} ({self.label})"
        return fill(" ".join([f"Phase: {title}.", *self._sentences()]), _WIDTH)

    def _sentences(self) -> Iterator[str]:
        if self.broken:
            count = "a continuum of" if self.degeneracy == inf else self.degeneracy
            yield f"It has {count} ground states. Broken: {'; '.join(self.broken)}."
        elif self.degeneracy == 1:
            yield "The ground state is gapped and unique, and breaks no symmetry."
        if self.order_parameter is not None:
            wave = f" at wave vector {_angle(self.wave_vector)}" if self.wave_vector else ""
            yield f"The order parameter is {self.order_operator}{wave}: {self.order_parameter:.4g}."
        signs = [f"{words} is {_root(v)}" for words, v in self.invariants.items() if v != 1]
        if signs:
            yield f"The edge is protected: on bond 0, {', and '.join(signs[:_QUOTED])}."
        elif self.degeneracy and self.degeneracy < inf and "Majorana" not in self.name:
            yield "No unbroken symmetry acts projectively on a bond."
        if self.central_charge is not None:
            yield (
                f"The entropy scales with central charge {self.central_charge:.3f} ± "
                f"{self.central_charge_error:.3f}, from χ = {self.scaling[0][0]} to "
                f"{self.scaling[-1][0]} and up to ξ = {self.scaling_length:.0f} sites. A gap that "
                "shows only at much greater lengths cannot be excluded."
            )
        if self.luttinger_parameter is not None:
            yield f"The Luttinger parameter is {self.luttinger_parameter:.3f}."
        if self.order_parameter is None and is_incommensurate(self.wave_vector, 2):
            yield f"Correlations oscillate with wave vector {_angle(self.wave_vector)}."
        if self.note:
            yield f"{self.note[0].upper()}{self.note[1:]}."


def unresolved(reason: str) -> Phase:
    return Phase("unresolved", "unresolved", note=reason)


def _angle(radians: float | None) -> str:
    return f"{(radians or 0) / pi:.3g}π".removeprefix("1" * (radians == pi))


def _root(value: complex) -> str:
    return (
        "−1" if value == -1 else f"exp({2 * Fraction(angle(value) / tau).limit_denominator(99)} πi)"
    )
