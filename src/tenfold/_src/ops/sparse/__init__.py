"""Tensors that list only some of their elements, composed from dense ops."""
