from typing import NamedTuple
class Gate(NamedTuple):
    qubits: tuple
    unitary: object
class Circuit:
    def __init__(self, qubits, gates, readout, symmetry=None):
        from mpsqcnn.operators.symmetry import as_symmetry
        self.qubits, self.gates, self.readout, self.symmetry = qubits, gates, readout, symmetry and as_symmetry(symmetry)
