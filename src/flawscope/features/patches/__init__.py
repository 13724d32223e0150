"""Features of small patches, from a pretrained network."""
