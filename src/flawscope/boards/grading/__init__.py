"""From measured defects to grades and cut plans."""
