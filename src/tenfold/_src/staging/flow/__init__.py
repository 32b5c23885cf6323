"""Branches and loops over Python values and Python state."""
