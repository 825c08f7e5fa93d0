"""The conformal theories that chains usually flow to."""

from fractions import Fraction

_THEORIES = {
    Fraction(1, 2): "Ising",
    Fraction(7, 10): "tricritical Ising",
    Fraction(4, 5): "three-state Potts",
    Fraction(1): "Luttinger liquid",
    Fraction(8, 5): "gapless",
    **{Fraction(halves, 2): "gapless" for halves in range(3, 13)},
}
SATURATED = 0.33  # a slope of the entropy, as a c, that no unitary theory has
MINIMAL = 0.9  # below this c, a theory is a minimal model
_NEAR, _FAR = 1.5, 0.09  # error bars, and a share of c, within which a free theory is named
_SHORTFALL = 0.045  # of c: the most that a slope falls short of it without a gap
_CLOSE = 0.045  # of c: any other theory is rare, and a crossover passes its value on the way


def nearest_theory(charge: float, error: float) -> Fraction | None:
    """The exact c of the usual theory that fits, if one does."""

    def misfit(exact: Fraction) -> float:
        return abs(charge - exact) / (
            min(_NEAR * error, _FAR * exact) if exact.denominator <= 2 else _CLOSE * exact
        )

    nearest = min(_THEORIES, key=lambda exact: abs(charge - exact) * (1 + (exact.denominator > 2)))
    return nearest if misfit(nearest) <= 1 else None


def flows_to_a_theory(charge: float, error: float) -> bool:
    """At short lengths a slope may lie above a theory's c. Only a gap far off lowers it."""
    return any((1 - _SHORTFALL) * exact < charge < exact + _NEAR * error for exact in _THEORIES)


def distance_to_a_free_theory(charge: float) -> float:
    return abs(charge - round(2 * charge) / 2)


def gapless_name(exact: Fraction | None, is_incommensurate: bool) -> str:
    if exact is None:
        return "gapless"
    return (
        f"{'incommensurate' if is_incommensurate and exact == 1 else _THEORIES[exact]}, c = {exact}"
    )
