"""Dtypes, shapes, tensors, errors, and `apply`: the single point through which every op passes."""
