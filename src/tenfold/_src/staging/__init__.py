"""`function`: signatures, the trace cache, and the conversion of Python."""
