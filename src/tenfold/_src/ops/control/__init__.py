"""Branches, loops and tensor arrays, and replaying the graphs that they hold."""
