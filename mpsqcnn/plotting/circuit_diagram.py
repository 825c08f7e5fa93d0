"""A drawing of a circuit."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from mpsqcnn._support.errors import instance, whole_number
from mpsqcnn.circuits.circuit import Circuit
from mpsqcnn.plotting.style import SERIES, figure_style

_MAX_DRAWN_QUBITS = 128


def draw_circuit(circuit: Circuit, axes: Axes | None = None) -> Axes:
    """Draw a circuit's diagram, with time running upward.

    Qubit k runs along x = k from y = 0, and ends in a cross where it is discarded. Each gate is a
    bar with a dot on each of its qubits.

    - `circuit`: one of up to 128 qubits.
    - `axes`: where to draw, in place of a new figure.

    Returns the axes.
    """
    instance(Circuit, circuit, ": load_circuit takes a name or a file")
    whole_number("the number of qubits in a drawing", circuit.qubits, 1, _MAX_DRAWN_QUBITS)
    busy, used, rows = [0] * circuit.qubits, [0] * circuit.qubits, []
    for qubits, _ in circuit.gates:
        span = range(min(qubits), max(qubits) + 1)
        rows.append(1 + max(busy[qubit] for qubit in span))
        for qubit in span:
            busy[qubit] = rows[-1]
            used[qubit] = rows[-1] if qubit in qubits else used[qubit]
    top = max(busy) + 1
    with figure_style():
        axes = axes or Figure((1 + min(0.45 * circuit.qubits, 14), 1 + 0.35 * top)).subplots()
        for qubit in range(circuit.qubits):
            end = top if qubit in circuit.readout else used[qubit] + 0.5
            axes.plot([qubit, qubit], [0, end], color="black", linewidth=0.7, marker="", zorder=1)
            if qubit in circuit.readout:
                letter = circuit.basis[circuit.readout.index(qubit)]
                box = {"boxstyle": "round", "facecolor": "white"}
                axes.text(qubit, end, letter, ha="center", va="center", bbox=box)
            else:
                axes.plot(qubit, end, "x", color="black", markersize=4)
        for (qubits, _), row in zip(circuit.gates, rows, strict=True):
            corner, width = (min(qubits) - 0.3, row - 0.22), max(qubits) - min(qubits) + 0.6
            axes.add_patch(Rectangle(corner, width, 0.44, color=SERIES[0], zorder=2))
            axes.plot(qubits, [row] * len(qubits), "o", color="white", markersize=2.5, zorder=3)
        axes.set(
            xlabel="qubit", xticks=range(0, circuit.qubits, 1 + circuit.qubits // 33), yticks=[]
        )
        axes.set_ylim(0, top + 0.6)
        axes.spines[["left", "top", "right"]].set_visible(False)
    return axes
