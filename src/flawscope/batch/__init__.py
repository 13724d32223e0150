"""Inspecting a folder of pictures, on this PC or on a cluster."""
