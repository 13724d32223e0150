"""Cameras of every kind, behind one protocol."""
