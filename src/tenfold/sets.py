"""`tf.sets`: set operations on the last axis."""

from tenfold.ops.sparse.sets import difference, intersection, size, union

__all__ = ["difference", "intersection", "size", "union"]
