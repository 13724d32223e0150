"""A running line: sources hand pictures to the station, which logs results for its outputs."""
