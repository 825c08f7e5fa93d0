"""States to start from."""
