"""The J1-J2 chain. The dashed line is at 0.241167 (Eggert, PRB 54, R9612)."""

from common import textbook

textbook(__file__, "j1-j2", "published")
