"""Training the network that finds boards. All models share it; `tools/` has the command."""
