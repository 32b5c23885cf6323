"""Tensors whose rows differ in length, composed from dense ops."""
