"""Rewriting Python functions so that a trace sees their control flow, reads, writes and calls."""
