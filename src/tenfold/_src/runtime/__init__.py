"""Running a graph: passes, the interpreter, partitioning, lowering to XLA, and the choice of tier."""
