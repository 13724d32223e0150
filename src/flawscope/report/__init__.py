"""Results into overlays, plots, pages and tables."""
