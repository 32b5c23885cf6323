"""A trace's reads and writes of Python state. Reads become guards, and writes become side effects to replay."""
