"""Ops on state: variables and lookup tables."""
