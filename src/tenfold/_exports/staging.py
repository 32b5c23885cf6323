"""Top-level names."""
