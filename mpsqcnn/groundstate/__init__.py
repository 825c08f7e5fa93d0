"""DMRG and iDMRG. All of TeNPy but its sites is imported here alone."""
