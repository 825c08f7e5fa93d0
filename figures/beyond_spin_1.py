"""The spin-1 XXZ chain with single-ion anisotropy, beside the points that are best known."""

from common import textbook

known = [(-1, 0), (0, 0), (1.186, 0), (1, -0.31), (1, 0.96847)]
textbook(__file__, "spin-1-xxz", "published", points=known)
