"""Tensors that store only the blocks which their charges allow, and networks of them."""
