"""The four phases of the ANNNI chain.

The curves are the fits of Beccaria, Campostrini and Feo (PRB 76, 094410) to the floating phase's
two edges. The points on the Ising line are from exact diagonalisation of rings.
"""

import numpy as np

from common import textbook

kappa = np.linspace(0.5, 1, 50)
floating = [(kappa, 1.05 * (kappa - 0.5)), (kappa, 1.05 * np.sqrt((kappa - 0.5) * (kappa - 0.1)))]
ising = [(0, 1), (0.1, 0.826), (0.2, 0.639), (0.3, 0.436), (0.4, 0.215)]
textbook(__file__, "annni", "reference values", floating, ising)
