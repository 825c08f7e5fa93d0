"""The columns that name each point's phase."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.states.mps import MPS
from mpsqcnn.study.measurements import Cells, digest
from mpsqcnn.version import __version__

ALWAYS = "phase_name", "degeneracy", "order_parameter", "central_charge"
IF_GAPLESS = "central_charge_error", "scaling_length", "luttinger_parameter", "wave_vector"
_REVISION = 3  # raised by any change to what a state's label or name is


@dataclass(frozen=True)
class Naming:
    """The label under `symmetry`, or under all of H's, and the rest of what `identify` says."""

    symmetry: Symmetry | None
    parts = ("phase", *ALWAYS, *IF_GAPLESS)

    @property
    def key(self) -> str:
        record = self.symmetry and self.symmetry.to_record()
        return digest(__version__, "phase", _REVISION, record)

    def __call__(self, state: MPS) -> Cells:
        from mpsqcnn.phases import identification, labels  # a finished run needs no TeNPy

        found = identification.identify(state)
        cells = {"phase": labels.phase(state, self.symmetry), "phase_name": found.name}
        names = ALWAYS[1:] + IF_GAPLESS * (found.central_charge is not None)
        cells |= {name: value for name in names if (value := getattr(found, name)) is not None}
        return cells | {"marks": found._marks, "note": found.note * (found.label == "unresolved")}


def told_apart(phases: Iterable[tuple[str, Mapping[str, float]]]) -> Iterator[str]:
    """Each name, numbered if a symmetry that two points share shows it to cover several phases."""
    kinds: dict[str, list[dict[str, float]]] = {}
    for name, marks in phases:
        known = kinds.setdefault(name, [])
        agreeing = (k for k, seen in enumerate(known) if seen | dict(marks) == {**marks, **seen})
        if (number := next(agreeing, len(known))) == len(known):
            known.append({})
        known[number].update(marks)
        yield f"{name} no. {number + 1}" if number else name
