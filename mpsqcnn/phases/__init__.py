"""The name of a state's phase."""
