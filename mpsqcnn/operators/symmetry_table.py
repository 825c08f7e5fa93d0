"""A symmetry as a file gives it."""

from typing import Annotated, Any

from mpsqcnn._support.tables import Listed, Table
from mpsqcnn.operators.sites import GivenSites
from mpsqcnn.operators.symmetry import Symmetry


class SymmetryTable(Table):
    """Each generator is a string of operators, or a matrix whose entries may be text like "1j"."""

    name: str = "custom"
    unitary: Annotated[list[Any], Listed] = []
    antiunitary: Annotated[list[Any], Listed] = []

    def symmetry(self, sites: GivenSites) -> Symmetry:
        return Symmetry(self.unitary, self.antiunitary, name=self.name, sites=sites)
