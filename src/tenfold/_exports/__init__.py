"""The names of the top-level namespace, by family."""
