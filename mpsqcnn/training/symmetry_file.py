"""A user's own symmetry and fixed points, from a TOML file."""

from pathlib import Path
from typing import Annotated, Any

from mpsqcnn._support.files import PathLike
from mpsqcnn._support.tables import Listed, read_toml
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.operators.symmetry_table import SymmetryTable
from mpsqcnn.states.files import load_state
from mpsqcnn.training.classes import FixedPoints


class _SymmetryFile(SymmetryTable):
    fixed_points: dict[str, Annotated[list[str], Listed]] = {}


def read_symmetry_file(path: PathLike) -> tuple[Symmetry, FixedPoints | None]:
    """A fixed point is a name for `fixed_point`, or a state file beside this one."""
    table = _SymmetryFile.checked(read_toml(path))
    fixed_points: dict[str, Any] = {
        label: [
            load_state(Path(path).parent / name) if Path(name).suffix else name for name in names
        ]
        for label, names in table.fixed_points.items()
    }
    return table.symmetry("spin-1/2"), fixed_points or None
