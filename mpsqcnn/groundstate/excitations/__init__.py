"""Excitations of an infinite chain, in the quasiparticle ansatz (arXiv:1103.2286)."""
