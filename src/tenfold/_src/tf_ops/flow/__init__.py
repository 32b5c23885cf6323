"""Branches and loops over all that TensorFlow passes along an edge: tensors, lists and optional values."""
