"""Phase diagrams of infinite spin chains, from iDMRG, SPT invariants and QCNNs.

The public names are listed in `__init__.pyi`. Each is imported when it is first used, so a
program pays only for the libraries that it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
