"""The scale at which detectors work."""

WORKING_MM = 0.686
"""The side of a working pixel."""
NOMINAL_WIDTH_MM = 143.0
"""What a board is taken to measure across when no scale is given."""
