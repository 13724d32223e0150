"""HTTP, and the operator's page."""
