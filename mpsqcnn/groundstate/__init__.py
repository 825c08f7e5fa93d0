"""DMRG and iDMRG. TeNPy is imported here and nowhere else."""
