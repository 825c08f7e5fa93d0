"""A trainable network: a layout, 15 parameters per gate, and perhaps a decoder."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from mpsqcnn._support import archive
from mpsqcnn._support.arrays import Array, frozen
from mpsqcnn._support.errors import InputError, choose, finite_array, instance
from mpsqcnn._support.files import PathLike, as_path, saving, starts_with
from mpsqcnn.circuits.circuit import Circuit, EvaluationOptions
from mpsqcnn.circuits.gates import SWAP, gates_from_parameters, parameters_from_gates
from mpsqcnn.circuits.layout import MAX_LAYOUT_QUBITS, Layout
from mpsqcnn.circuits.shots import UNRESOLVED, Vote, leaders
from mpsqcnn.operators.invariance import require_symmetry
from mpsqcnn.operators.symmetry import Symmetry
from mpsqcnn.phases.gap import has_gap
from mpsqcnn.simulation.evaluation import Output
from mpsqcnn.states.files import pack_state, unpack_state
from mpsqcnn.states.finite import bulk_period
from mpsqcnn.states.infinite import InfiniteMPS
from mpsqcnn.states.mps import MPS, checked_state

LABELS = ("SB", "trivial", "SPT", "unsuccessful")
NOISE_PERIOD = 2  # of brick layers
CURVE_COLUMNS = ("restart", "step", "noise", "loss", "accuracy")
_SHIPPED = Path(__file__).with_name("networks")
logger = logging.getLogger("mpsqcnn")


@dataclass(frozen=True, eq=False)
class Provenance:
    """How a network was made.

    `curve` has a row of `CURVE_COLUMNS` for each stretch of training. `fixed_points` holds the
    states of each label, if they were the user's own. `periods` are those of the training states,
    and `gapless` the labels that were learned from states without a gap.
    """

    command: str = ""
    seed: int | None = None
    noise: int | None = None
    curve: Array = field(default_factory=lambda: np.empty((0, len(CURVE_COLUMNS))))
    fixed_points: Mapping[str, Sequence[InfiniteMPS]] = field(default_factory=dict)
    periods: tuple[int, ...] = (NOISE_PERIOD,)
    gapless: tuple[str, ...] = ()


class QCNN(Circuit):
    """A quantum convolutional neural network, whose measured bits vote for a phase.

    - `layout`: where the gates are.
    - `parameters`: row r gives the gate exp(−(i/2) Σ θ_ab P_a⊗P_b), in the order IX, IY, …, ZZ.
    - `symmetry`, `spin`: as for `Circuit`.
    - `labels`: without a decoder, the names of the bit strings 00, 01, 10 and 11.
    - `provenance`: how it was made.
    - `decoder`: (bit strings, labels), each bit string's weights, which sum to 1.
    - `readout`: the qubits that a decoder reads; by default the last live ones.

    Without a decoder it is the network of Liu, Smith, Knap and Pollmann (arXiv:2211.11786).
    """

    def __init__(
        self,
        layout: Layout,
        parameters: ArrayLike,
        symmetry: str | Symmetry | None = None,
        labels: Sequence[str] = LABELS,
        provenance: Provenance | None = None,
        *,
        decoder: ArrayLike | None = None,
        readout: Sequence[int] | None = None,
        spin: float = 0.5,
    ) -> None:
        instance(Layout, layout)
        angles = finite_array("parameters", parameters)
        if angles.shape != (layout.rows, 15) or angles.imag.any():
            raise InputError(
                f"parameters must be real with shape ({layout.rows}, 15), got {angles.shape}"
            )
        self.has_decoder = decoder is not None
        if not self.has_decoder and (len(set(labels)) != 4 or len(labels) != 4):
            raise InputError(f"a network needs four different labels, got {list(labels)}")
        if readout is None:
            rows = (
                len(np.atleast_1d(finite_array("the decoder", decoder))) if self.has_decoder else 4
            )
            readout = layout.last_live(max(1, rows.bit_length() - 1))
        self.layout, self.parameters = layout, frozen(angles.real)
        self.provenance = provenance or Provenance()
        self.unitaries = frozen(gates_from_parameters(self.parameters))
        gates = [(slot.qubits, self.unitaries[slot.row]) for slot in layout.slots]
        super().__init__(
            layout.qubits, gates, readout, None, symmetry, decoder=decoder, labels=labels, spin=spin
        )

    def predict(self, state: MPS, **options: Unpack[EvaluationOptions]) -> str:
        """The likeliest label for a `state`. The `options` are those of `evaluate`.

        It is "unresolved" where the network cannot know: on a gapless state, on one with a period
        that it was not trained for, and after a tie. A state is refused if its Hamiltonian is
        known, and lacks the network's symmetry.
        """
        require_symmetry(checked_state(state).parent, self.symmetry, "the network")
        return self._if_known(self.winner(self.evaluate(state, **options)), state)

    def vote(
        self, state: MPS, shots: int, seed: int = 0, **options: Unpack[EvaluationOptions]
    ) -> Vote:
        """The `Vote` of `shots` measurements on a `state`, simulated from this `seed`.

        It abstains, refuses and takes `options` as `predict` does.
        """
        require_symmetry(checked_state(state).parent, self.symmetry, "the network")
        vote = super().vote(state, shots, seed, **options)
        return replace(vote, label=self._if_known(vote.label, state))

    def winner(self, output: Output[Array]) -> str:
        # The label that leads by more than the output's error.
        (leading,) = np.nonzero(leaders(output.value, output.error))
        return self.labels[leading[0]] if len(leading) == 1 else UNRESOLVED

    def knows_period(self, state: MPS) -> bool:
        # Whether the state's period, if it shows one, divides that of some training state.
        period = bulk_period(state)
        return any(trained % period == 0 for trained in self.provenance.periods)

    def _if_known(self, label: str, state: MPS) -> str:
        is_known = label in self.provenance.gapless or has_gap(state)
        return label if is_known and self.knows_period(state) else UNRESOLVED

    @classmethod
    def from_parameters(
        cls,
        parameters: ArrayLike,
        *,
        depth: int = 3,
        uniform: bool = False,
        symmetry: str | Symmetry | None = None,
    ) -> QCNN:
        """The paper's network with these `parameters`: a shape of (17, 15) gives 8 qubits.

        `depth` and `uniform` are as for `Layout`, and `symmetry` as for `Circuit`.
        """
        shape = finite_array("parameters", parameters).shape
        sizes = []
        for power in range(1, MAX_LAYOUT_QUBITS.bit_length()):
            layout = Layout(2**power, depth, uniform)
            if shape == (layout.rows, 15):
                return cls(layout, parameters, symmetry)
            sizes.append(f"({layout.rows}, 15) for {layout.qubits} qubits")
        raise InputError(f"parameters must have shape {', '.join(sizes[1:4])}, …; got {shape}")

    @classmethod
    def pretrained(cls, name: str) -> QCNN:
        """The shipped network of this `name`, one of `shipped_networks()`."""
        return cls.load(_SHIPPED / f"{choose('network', name, shipped_networks())}.npz")

    def grow(self) -> QCNN:
        """A network on twice the qubits that gives the same output, from its middle half.

        The result has the free ansatz and a depth of at least 3, which the embedding needs.
        """
        old = self.layout
        if self.spin == 1 and old.qubits == 2:
            raise InputError(
                "a network on one spin 1 cannot grow: its middle half would cut a site"
            )
        new = Layout(2 * old.qubits, max(old.depth, 3))
        rows = {(slot.layer, slot.qubits): slot.row for slot in new.slots}
        parameters = np.zeros((new.rows, 15))
        for slot in old.slots:
            left, right = (qubit + old.qubits // 2 for qubit in slot.qubits)
            layer = 1 if slot is old.slots[-1] else slot.layer
            parameters[rows[layer, (left, right)]] = self.parameters[slot.row]
        parameters[rows[2, (right, new.qubits - 1)]] = parameters_from_gates(SWAP[None])
        made = replace(self.provenance, command=f"{self.provenance.command}; grow()".lstrip("; "))
        moved = [qubit + old.qubits // 2 for qubit in self.readout]
        readout = [new.qubits - 1 if qubit == right else qubit for qubit in moved]
        decoder = self.decoder if self.has_decoder else None
        return QCNN(
            new,
            parameters,
            self.symmetry,
            self.labels,
            made,
            decoder=decoder,
            readout=readout,
            spin=self.spin,
        )

    def save(self, path: PathLike) -> None:
        """Write a versioned .npz file of plain arrays, with the command and seed that made it.

        A `path` that ends in .npy gets the bare parameters instead, one row for each gate.
        """
        if as_path(path).suffix.lower() == ".npy":
            if self.has_decoder:
                logger.warning(
                    "%s holds the gates alone: only an .npz file keeps the decoder", path
                )
            if self.layout.depth != 3:
                raise InputError(f"a bare array implies depth 3, but this has {self.layout.depth}")
            with (
                saving(path, starts_with(np.lib.format.MAGIC_PREFIX)) as draft,
                draft.open("wb") as file,
            ):
                np.save(file, self.parameters[[slot.row for slot in self.layout.slots]])
            return
        made = self.provenance
        arrays = {"parameters": self.parameters, "curve": made.curve}
        if self.has_decoder:
            arrays["decoder"] = self.decoder
        fixed_points: dict[str, list[Any]] = {}
        for label, states in made.fixed_points.items():
            for member, state in enumerate(states):
                record, entries = pack_state(state, f"fixed_{self.labels.index(label)}_{member}")
                fixed_points.setdefault(label, []).append(record)
                arrays |= entries
        header = {
            "layout": asdict(self.layout),
            "symmetry": self.symmetry and self.symmetry.to_record(),
            "labels": self.labels,
            "command": made.command,
            "seed": made.seed,
            "noise": made.noise,
            "fixed_points": fixed_points,
            "readout": self.readout,
            "spin": self.spin,
            "periods": made.periods,
            "gapless": made.gapless,
        }
        archive.write(path, "network", header, arrays)

    @classmethod
    def load(cls, path: PathLike) -> QCNN:
        """The network at `path`: a file from `save`, or a bare .npy array of parameters."""
        if as_path(path).suffix.lower() == ".npy":
            with Path(path).open("rb") as file:
                try:
                    return cls.from_parameters(np.lib.format.read_array(file, allow_pickle=False))
                except (ValueError, MemoryError) as error:
                    raise InputError(f"cannot read {path}: {error}") from None
        with archive.reading(path, "network") as (header, arrays):
            labels = header["labels"]
            fixed_points: dict[str, Any] = {
                label: [
                    unpack_state(record, arrays, f"fixed_{labels.index(label)}_{member}")
                    for member, record in enumerate(records)
                ]
                for label, records in header["fixed_points"].items()
            }
            made = Provenance(
                header["command"],
                header["seed"],
                header["noise"],
                arrays["curve"],
                fixed_points,
                # Version 1 has none of the following entries.
                tuple(header.get("periods", Provenance.periods)),
                tuple(header.get("gapless", ())),
            )
            return cls(
                Layout(**header["layout"]),
                arrays["parameters"],
                header["symmetry"] and Symmetry.from_record(header["symmetry"]),
                labels,
                made,
                decoder=arrays.get("decoder"),
                readout=header.get("readout"),
                spin=header.get("spin", 0.5),
            )

    def __repr__(self) -> str:
        symmetry = self.symmetry.name if self.symmetry else "no symmetry"
        qubits = f"{self.qubits} qubits" + f" on {self.sites} spins 1" * (self.spin == 1)
        return f"<QCNN: {qubits}, {len(self.gates)} gates, {len(self.readout)} bits, {symmetry}>"


def shipped_networks() -> list[str]:
    """The names that `QCNN.pretrained` takes."""
    return sorted(path.stem for path in _SHIPPED.glob("*.npz"))
