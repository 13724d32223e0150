"""Bags of visual words: local descriptors, a dictionary of them, and histograms."""
