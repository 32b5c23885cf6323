"""What converted code calls. Outside a trace, each hook does just what the Python that it replaces would."""
