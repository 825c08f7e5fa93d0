"""Topological invariants, string order, the swap order parameters, and their Numba kernel."""
