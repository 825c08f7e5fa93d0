"""What the picture of a study is drawn from."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Outline:
    """What the table's columns mean. `votes` maps each trained network to its prefix and labels."""

    title: str
    shape: str
    swept: list[str]
    model: str | None
    symmetry: str | None
    votes: dict[str, tuple[str, list[str]]]
    expectations: list[str]
    measurements: list[str]
    known_transitions: list[float]
    bases: dict[str, str] = field(default_factory=dict)  # of networks that are not in the chain's

    def network_title(self, name: str) -> str:
        return ",\n".join(filter(None, [f"QCNN {name}", self.bases.get(name)]))


@dataclass(frozen=True, eq=False)
class Results:
    outline: Outline
    table: pd.DataFrame
    transitions: pd.DataFrame | None

    @property
    def has_phases(self) -> bool:
        """Before version 3 of study.json, a study with no symmetry had none."""
        return bool(self.outline.symmetry) or "phase_name" in self.table

    def legend_names(self) -> pd.Series[str]:
        """Each row's name. A named symmetry's labels take the place of the gapped ones."""
        labels, names = self.table["phase"], self.table.get("phase_name", self.table["phase"])
        return names.where(labels == "gapless", labels) if self.outline.symmetry else names
