"""What lowers a state's energy: the two-site engines, Lanczos iteration and iDMRG."""
