"""Any circuit, from a name or a file."""

import re

from mpsqcnn._support import archive
from mpsqcnn._support.errors import InputError, choose
from mpsqcnn._support.files import PathLike, as_path
from mpsqcnn.circuits.circuit import Circuit
from mpsqcnn.circuits.cluster import cluster_qcnn
from mpsqcnn.circuits.network import QCNN, shipped_networks
from mpsqcnn.operators.symmetry import Symmetry


def load_circuit(name: Circuit | PathLike) -> Circuit:
    """Look a circuit up by its name, or read it from a file.

    - `name`: one of `shipped_networks()`, "cluster-DEPTH" for `cluster_qcnn`, or a file that
      `Circuit.save` or `QCNN.save` wrote. A circuit is returned as it is.

    Returns a `QCNN` for a trained network, and otherwise a `Circuit`.
    """
    if isinstance(name, Circuit):
        return name
    path = as_path(name)
    if not (path.suffix or path.is_file()):
        if depth := re.fullmatch(r"\s*cluster[-_](\d{1,3})\s*", str(name), re.IGNORECASE):
            return cluster_qcnn(int(depth[1]))
        return QCNN.pretrained(choose("network", name, [*shipped_networks(), "cluster-DEPTH"]))
    if path.suffix.lower() != ".npy":
        with archive.reading(path, "network", "circuit") as (header, arrays):
            if header["format"].endswith("circuit"):
                unitaries = archive.sequence("unitary", arrays, header["unitaries"])
                gates = [(qubits, unitaries[number]) for qubits, number in header["gates"]]
                symmetry = header["symmetry"] and Symmetry.from_record(header["symmetry"])
                return Circuit(
                    header["qubits"],
                    gates,
                    header["readout"],
                    header["basis"],
                    symmetry,
                    decoder=arrays.get("decoder"),
                    labels=header.get("labels"),  # version 1 has none of these three
                    spin=header.get("spin", 0.5),
                )
    return QCNN.load(path)


def as_network(name: Circuit | PathLike) -> QCNN:
    """As `load_circuit`, where only the paper's trainable layout will do."""
    circuit = load_circuit(name)
    if not isinstance(circuit, QCNN):
        raise InputError(f"{name} is a fixed circuit, not a network in the paper's layout")
    return circuit
