"""Measuring a rig from a few pictures, and judging it. `set_up.py` reads as the steps."""
