"""Saving whole models, with their functions."""
