"""What goes to a device: OpenQASM."""
