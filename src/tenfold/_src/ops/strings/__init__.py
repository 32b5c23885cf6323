"""Ops on byte strings. All run on the host."""
