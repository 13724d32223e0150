"""What is done to a picture before any method sees it."""
