"""Tables, files and pages about parts."""
