"""What a study measures on each state. Each measurement has a key, under which it is stored."""

import hashlib
import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import Any, Protocol, SupportsComplex, SupportsFloat

import numpy as np
from pydantic import Field

from mpsqcnn._support.errors import InputError, choose, whole_number
from mpsqcnn._support.formulas import Formula
from mpsqcnn._support.tables import Table
from mpsqcnn.circuits.circuit import Circuit, EvaluationOptions
from mpsqcnn.circuits.network import QCNN
from mpsqcnn.circuits.shots import UNRESOLVED
from mpsqcnn.operators.symmetry import Element, Symmetry
from mpsqcnn.order import invariants, strings, swaps
from mpsqcnn.simulation.light_cone import DeviceNoise
from mpsqcnn.states.extrapolation import Length, extrapolated_length
from mpsqcnn.states.finite import infinite_part
from mpsqcnn.states.mps import MAX_CHI, MPS
from mpsqcnn.version import __version__

Cells = dict[str, Any]
UNSTORED = "function "  # how the key of a measurement starts if it is never stored
FIDELITIES = "fidelity", "fidelity_susceptibility"  # of two states, so not among `FUNCTIONS`
VOTE_PARTS = "qcnn_phase", "qcnn_error", "qcnn_shot_confidence", "period_too_long"
_REAL = 1e-9  # an imaginary part that is only rounding
_WORDS = (
    {"inf": inf, "none": None}
    | dict.fromkeys(("true", "yes", "on"), True)
    | dict.fromkeys(("false", "no", "off"), False)
)


def digest(*parts: Any) -> str:
    """A short hash of JSON-like values and arrays."""

    def plain(array: Any) -> str:
        return hashlib.sha256(np.ascontiguousarray(array).tobytes()).hexdigest()

    return hashlib.sha256(json.dumps(parts, default=plain).encode()).hexdigest()[:24]


class Measurement(Protocol):
    @property
    def key(self) -> str: ...

    @property
    def parts(self) -> tuple[str, ...]:
        """The name of each cell that it may give."""

    def __call__(self, state: MPS) -> Cells: ...


def _level(state: MPS, level: int = 0, bond: int | None = None) -> float:
    spectrum = state.entanglement_spectrum(bond)
    return (
        float(spectrum[level])
        if whole_number("level", level, 0, MAX_CHI) < len(spectrum)
        else np.nan
    )


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "entropy": MPS.entropy,
    "entanglement_spectrum": _level,
    "correlation_length": lambda state: extrapolated_length(infinite_part(state)),
    **{
        function.__name__: function
        for function in (
            invariants.spt_invariant,
            strings.expectation_value,
            strings.correlation_function,
            strings.string_order,
            swaps.ti_order,
            swaps.segment_inversion,
            swaps.haegeman_order,
            swaps.partial_reflection,
            swaps.partial_time_reversal,
        )
    },
}


def name_and_arguments(text: str) -> tuple[str, str]:
    """The measurement that a text names, and what stands in its brackets."""
    written = re.fullmatch(r"\s*([\w-]+)\s*(?:\((.*)\))?\s*", text)
    if not written:
        raise InputError(f"cannot read the measurement {text!r}: write it like ti_order(16)")
    return choose("measurement", written[1], [*FUNCTIONS, *FIDELITIES]), (written[2] or "").strip()


class Call:
    """One of `FUNCTIONS`, written as in "string_order(ZY, X, YZ, length=8)"."""

    parts = "", "imag", "error"

    def __init__(self, text: str, symmetry: Symmetry | None) -> None:
        self.name, arguments = name_and_arguments(text)
        signature = inspect.signature(FUNCTIONS[self.name])
        names = list(signature.parameters)[1:]
        positional, keywords = [], {}
        for argument in arguments.split(",") if arguments else ():
            keyword, _, value = argument.rpartition("=")
            if keyword:
                if (keyword := choose(f"argument of {self.name}", keyword, names)) in keywords:
                    raise InputError(f"{text}: {keyword} is given twice")
                keywords[keyword] = _literal(value)
            else:
                positional.append(_literal(value))
        try:
            self.arguments = dict(
                list(signature.bind(None, *positional, **keywords).arguments.items())[1:]
            )
        except TypeError as error:
            raise InputError(f"{text}: {error}; it takes ({', '.join(names)})") from None
        if symmetry and "symmetry" in names and _suits(self.name, symmetry):
            self.arguments.setdefault("symmetry", symmetry)
        plain = {
            k: v.to_record() if isinstance(v, Symmetry) else v for k, v in self.arguments.items()
        }
        self.key = digest(__version__, self.name, plain)

    def __call__(self, state: MPS) -> Cells:
        found = FUNCTIONS[self.name](state, **self.arguments)
        if isinstance(found, Length):
            return {"": found.value, "error": found.error}
        return _number_cells(complex(found))


@dataclass(frozen=True)
class Function:
    """A user's function of the state. Nothing shows when it has changed, so it is never stored."""

    name: str
    function: Callable[[MPS], Any]
    parts = "", "imag"

    @property
    def key(self) -> str:
        return UNSTORED + self.name

    def __call__(self, state: MPS) -> Cells:
        found = self.function(state)
        if not isinstance(found, SupportsFloat | SupportsComplex) or getattr(found, "shape", None):
            raise InputError(f"it must return one number, not a {type(found).__name__}")
        return _number_cells(complex(found))


def _number_cells(value: complex) -> Cells:
    return {"": value.real} | ({"imag": value.imag} if abs(value.imag) > _REAL else {})


def _literal(text: str) -> Any:
    """A number, a word such as yes or inf, or else a name."""
    text = text.strip().strip("'\"")
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        value = Formula(text, ())({})
    except InputError:
        return text
    return int(value) if value.is_integer() else value


def _suits(name: str, symmetry: Symmetry) -> bool:
    """Whether the study's symmetry can stand in for this function's default one."""
    kinds = [element.antiunitary for element in symmetry.generators]
    if name == "spt_invariant":
        return kinds in ([True], [False, False])
    return kinds == ([False, False] if name == "haegeman_order" else [True])


class Evaluation(Table):
    """How a study's networks are evaluated."""

    tolerance: float = Field(default=1e-9, ge=1e-12, le=1)
    memory: float = Field(default=4.0, ge=1e-3, le=1e4)
    depolarising: float = Field(default=0.0, ge=0, le=1)
    readout: float = Field(default=0.0, ge=0, le=1)
    shots: int | None = Field(default=None, ge=1, le=10**15)


_KEPT_CIRCUITS: dict[str, Circuit] = {}


@dataclass(frozen=True)
class Network:
    """A trained network's vote and probabilities, or any other circuit's expectation value."""

    circuit: Circuit
    evaluation: Evaluation
    rotation: Element | None = None  # of the state, into the basis of the circuit's symmetry
    key: str = field(init=False)

    def __post_init__(self) -> None:
        circuit = self.circuit
        symmetry = circuit.symmetry and circuit.symmetry.to_record()
        described: list[Any] = [circuit.qubits, circuit.gates, circuit.readout, circuit.basis]
        described += [symmetry, circuit.spin]
        if isinstance(circuit, QCNN):
            described += [circuit.labels, circuit.decoder, circuit.provenance.periods]
        turns = self.rotation.matrices if self.rotation else ()
        key = digest(__version__, described, self.evaluation.model_dump(), *turns)
        object.__setattr__(self, "key", key)

    @property
    def parts(self) -> tuple[str, ...]:
        if not isinstance(self.circuit, QCNN):
            return "", "qcnn_error"
        return *VOTE_PARTS, *(f"p_{label}" for label in self.circuit.labels)

    def __call__(self, state: MPS) -> Cells:
        # Each task brings a worker a fresh copy. The first one holds the plans, so it is kept.
        if self.key not in _KEPT_CIRCUITS and len(_KEPT_CIRCUITS) >= 16:
            _KEPT_CIRCUITS.clear()
        circuit, settings = _KEPT_CIRCUITS.setdefault(self.key, self.circuit), self.evaluation
        seen = state.transformed(self.rotation) if self.rotation else state
        options: EvaluationOptions = {
            "noise": DeviceNoise(settings.depolarising, settings.readout),
            "tolerance": settings.tolerance,
            "memory": settings.memory,
        }
        if not isinstance(circuit, QCNN):
            mean = circuit.evaluate(seen, "expectation", **options)
            return {"": mean.value} | ({"qcnn_error": mean.error} if mean.error else {})
        output = circuit.evaluate(seen, **options)
        cells: Cells = {"qcnn_error": output.error} if output.error else {}
        if settings.shots:
            vote = Circuit.vote(circuit, seen, settings.shots, **options)
            cells["qcnn_shot_confidence"] = vote.shot_confidence
        is_known = circuit.knows_period(state)
        return {
            "qcnn_phase": circuit.winner(output) if is_known else UNRESOLVED,
            **{f"p_{k}": p for k, p in zip(circuit.labels, output.value.tolist(), strict=True)},
            **cells,
            "period_too_long": not is_known,
        }

    def abstaining(self, cells: Cells) -> Cells:
        """The cells of a state that has no gap, which only the row's own label can tell."""
        network = self.circuit
        if not isinstance(network, QCNN) or "qcnn_phase" not in cells:
            return cells
        is_learned = cells["qcnn_phase"] in network.provenance.gapless
        return cells if is_learned else cells | {"qcnn_phase": UNRESOLVED}
