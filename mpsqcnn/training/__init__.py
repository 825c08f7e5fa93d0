"""Noise, the batched contraction and its gradient, the optimiser, and the protocol."""
