"""Byte formats and the files that hold them, below ops and graphs."""
