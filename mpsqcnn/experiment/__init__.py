"""To a device and back: state preparation, OpenQASM, counts and classical shadows."""
