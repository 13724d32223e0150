"""Whether the wood was seen well enough to find a knot in it. `unseen.find_unseen` says where not."""
