"""A model measured against labelled parts, and methods against each other."""
