"""What the picture of a study is drawn from."""

from dataclasses import dataclass, field

import pandas as pd

SIDES = "before", "after"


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
        return self._shown(self.table["phase"], self.table.get("phase_name"))

    @property
    def located(self) -> pd.DataFrame | None:
        """The transitions with their legend names, if there are any, and they have their kinds."""
        found = self.transitions
        if found is None or found.empty or "kind" not in found:
            return None
        names = {f"name_{s}": self._shown(found[s], found[f"name_{s}"]) for s in SIDES}
        return found.assign(**names)

    def _shown(self, labels: pd.Series[str], names: pd.Series[str] | None) -> pd.Series[str]:
        names = labels if names is None else names
        return names.where(labels == "gapless", labels) if self.outline.symmetry else names
