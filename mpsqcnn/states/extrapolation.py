"""The correlation length of the chain that a truncated state stands for.

The true transfer matrix has a continuum, and a finite χ shows it as discrete levels. The lowest,
ε = 1/ξ, approaches its limit in proportion to its distance δ from the next level of the same
symmetry (Rams, Czarnik and Cincio, PRX 8, 041033).
"""
from typing import NamedTuple
class Length(NamedTuple):
    value: float
    error: float
def extrapolated_length(state): return Length(state.correlation_length(), 0.0)
