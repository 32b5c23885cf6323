"""Tensor-like classes that users define."""
