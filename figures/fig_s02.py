"""Fig. S2: the 4-qubit time-reversal network on both triangles."""

from common import two_triangles

two_triangles(__file__, "time-reversal-4")
