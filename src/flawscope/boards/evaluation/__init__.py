"""A model measured against labelled boards."""
