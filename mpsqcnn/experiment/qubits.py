"""A state's sites as a device's qubits."""
from mpsqcnn.states.mps import checked_state
def qubits_per_site(state):
    checked_state(state)
    return 1
def on_qubits(window):
    return list(window)
