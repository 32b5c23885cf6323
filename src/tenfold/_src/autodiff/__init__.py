"""Automatic differentiation: tapes, and the gradients of calls, control flow and host code."""
