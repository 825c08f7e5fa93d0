"""Finding the symmetries of a Hamiltonian, in whatever basis it is written."""
