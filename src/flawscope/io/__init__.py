"""Pictures, labels and the model file."""
