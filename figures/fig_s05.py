"""Fig. S5: the 8-qubit Z2×Z2^T network on both triangles."""

from common import two_triangles

two_triangles(__file__, "z2xz2t-8")
