"""Infinite and finite matrix product states, their transfer matrices, and fixed points."""
