"""Running inspectors over many pictures."""
