"""From labelled boards to a model. `train` is the way in."""
