"""Assertions, checks of numerics, and printing."""
