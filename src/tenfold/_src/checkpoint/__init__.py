"""Checkpoints, in the format that TensorFlow reads and writes."""
