"""Generated pictures, for the demonstration and the tests."""
