"""Whether the wood was seen well enough to find a knot in it. `unseen` says where it was not."""
