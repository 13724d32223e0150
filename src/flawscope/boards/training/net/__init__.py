"""Training the timber network in PyTorch. `stages` is the way in."""
