"""Gradients, control flow and vectorising."""
