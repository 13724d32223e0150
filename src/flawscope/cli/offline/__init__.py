"""Gathering all that installs Flawscope on a PC without a network."""
