"""Tables, files and pages about boards."""
