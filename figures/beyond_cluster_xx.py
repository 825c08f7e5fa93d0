"""The cluster chain of Cong, Choi and Lukin, beside exact diagonalisation of twisted rings."""

from common import textbook

upper = [(0.2556, 0.6622), (0.5667, 0.3613), (1.1889, -0.1452), (1.5, -0.3731)]
lower = [(0.5667, -1.047), (1.1889, -1.190)]
textbook(__file__, "cluster-xx", "reference values", points=upper + lower)
