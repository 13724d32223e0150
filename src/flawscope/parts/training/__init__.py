"""From a folder of parts to a model. `train` is the way in."""
