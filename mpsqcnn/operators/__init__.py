"""Paulis and spins, Hamiltonians, the built-in models, and symmetries."""
