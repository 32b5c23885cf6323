"""Making, reshaping, indexing and joining tensors."""
