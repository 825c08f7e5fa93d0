"""Circuits, the paper's ansatz, their evaluation on states, the shipped networks, and export."""
