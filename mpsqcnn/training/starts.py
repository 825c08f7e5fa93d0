"""The networks that training starts from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mpsqcnn._support.errors import InputError
from mpsqcnn.circuits.circuit import MAX_BITS
from mpsqcnn.circuits.gates import gates_from_parameters
from mpsqcnn.circuits.layout import Layout
from mpsqcnn.circuits.network import QCNN
from mpsqcnn.training.decoders import normalised
from mpsqcnn.training.descent import Memory, Problem
from mpsqcnn.training.streams import Stream

PAPER_BITS = 2


def fitted(network: QCNN, layout: Layout) -> QCNN:
    """The network, grown to the width and the depth of the layout."""
    while network.qubits < layout.qubits:
        network = network.grow()
    if network.layout.depth < layout.depth:
        network = _deepened(network, layout.depth)
    if network.layout != layout:
        raise InputError(
            f"the starting network has {network.layout}, but training asks for {layout}"
        )
    return network


def _deepened(network: QCNN, depth: int) -> QCNN:
    """The same network, with idle layers at the end of each level."""
    deeper = replace(network.layout, depth=depth)
    rows = {slot[:3]: slot.row for slot in deeper.slots}
    parameters = np.zeros((deeper.rows, 15))
    for slot in network.layout.slots:
        parameters[rows[slot[:3]]] = network.parameters[slot.row]
    decoder = network.decoder if network.has_decoder else None
    return QCNN(deeper, parameters, None, network.labels, decoder=decoder, readout=network.readout)


def readout_of(layout: Layout, bits: int | None, start: QCNN | None) -> tuple[int, ...]:
    """As many qubits as can be decoded, unless the starting network would lose by that."""
    readout = layout.last_live(bits or min(MAX_BITS, layout.qubits))
    if start and not bits and not (start.has_decoder and set(start.readout) <= set(readout)):
        return start.readout
    return readout


def first_memory(
    problem: Problem, labels: Sequence[str], start: QCNN | None, number: int
) -> Memory:
    """The gates and scores of one run: those of `start` as far as they fit, and else random."""
    layout, readout, _ = problem.ansatz
    rng = Stream.START.rng(problem.seed, number)
    parameters = start.parameters if start else 0.5 * rng.normal(size=(layout.rows, 15))
    memory = {"parameters": parameters, "gates": gates_from_parameters(parameters)}
    if problem.learns_decoder:
        scores = rng.normal(size=(2 ** len(readout), len(labels)))
        if start and set(start.readout) <= set(readout):
            bits = np.indices([2] * len(readout)).reshape(len(readout), -1)
            own = bits[[readout.index(qubit) for qubit in start.readout]]
            known = normalised(start.decoder)[np.ravel_multi_index(own, [2] * len(own))]
            for column, label in enumerate(labels):
                if label in start.labels:
                    scores[:, column] = known[:, start.labels.index(label)]
        memory["scores"] = normalised(scores)
    return memory
