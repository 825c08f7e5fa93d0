"""Excitations of an infinite chain, in the quasiparticle ansatz (Haegeman et al., arXiv:1103.2286)."""
