"""Evidence that a state which has settled is the ground state."""
