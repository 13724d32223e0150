"""Label formats, one to a file."""
