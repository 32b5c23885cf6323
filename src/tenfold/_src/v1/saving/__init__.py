"""Checkpoints by name, meta graphs and saved models, for sessions."""
