"""Replacing a few neighbouring nodes of a specialised graph by cheaper ones."""
