"""The timber network. Inspecting starts at `detector`, and needs no PyTorch."""
