"""Fig. S4: the 4-qubit Z2×Z2^T network on the triangle and the cut."""

from common import triangle_and_cut

triangle_and_cut(__file__, "z2xz2t-4")
