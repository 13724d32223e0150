"""Ways of scoring a part. Each implements `method.Method`; an `ensemble` runs them together."""
