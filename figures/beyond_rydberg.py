"""The Rydberg chain's crystals.

The points are the conformal ones of Maceira, Chepiga and Mila (arXiv:2203.01163).
"""

from common import textbook

textbook(__file__, "rydberg", "published", points=[(1.94, 2.36), (2.35, 3.28)])
