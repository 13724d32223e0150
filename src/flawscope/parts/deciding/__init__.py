"""From the methods' signals to a score, a verdict and the suspect regions."""
