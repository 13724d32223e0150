"""HTTP and the operator's page, over a station."""
