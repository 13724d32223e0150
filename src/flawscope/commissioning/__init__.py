"""From nothing to a working station: collecting pictures, checking a rig, and first training."""
