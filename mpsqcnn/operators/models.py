"""The built-in models, by name."""

from mpsqcnn._support.errors import choose
from mpsqcnn.operators.hamiltonian import Hamiltonian
from mpsqcnn.operators.paper_models import PAPER_MODELS
from mpsqcnn.operators.textbook_models import TEXTBOOK_MODELS

MODELS = {family.name: family for family in (*PAPER_MODELS, *TEXTBOOK_MODELS)}


def model(name: str, **parameters: float) -> Hamiltonian:
    """The Hamiltonian of a built-in model.

    - `name`: a textbook chain such as "ising", "xxz" or "annni", or one of arXiv:2211.11786 such as
      "cluster-ising" or "h1". The manual's "Conventions and methods" lists them, with their terms
      and sources.
    - `parameters`: the model's couplings, by name.

    Returns a `Hamiltonian`.

    >>> model("h1", lam=0.25)
    Hamiltonian({'Z X Z': 0.75, 'Y': -0.25}, spin=0.5)
    """
    return MODELS[choose("model", name, MODELS)](**parameters)
