"""Rewriting loops before they are compiled, and running those that XLA cannot take whole."""
