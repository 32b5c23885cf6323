"""What a trace reads and writes outside itself. Guards, stores and undoing all come from this."""
