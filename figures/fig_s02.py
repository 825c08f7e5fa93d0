"""Fig. S2: the 4-qubit time-reversal network on the triangle and the cut."""

from common import triangle_and_cut

triangle_and_cut(__file__, "time-reversal-4")
