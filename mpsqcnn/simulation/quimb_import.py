"""quimb's tensor module, imported so that it also works where no folder is writable."""

import os

try:
    import quimb.tensor as qtn
except RuntimeError:  # Numba has no folder to cache quimb's kernels in
    os.environ["QUIMB_NUMBA_CACHE"] = "False"
    import quimb.tensor as qtn

__all__ = ["qtn"]
