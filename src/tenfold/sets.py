"""`tf.sets`: set operations on the last axis."""

from tenfold._src.ops.sparse.sets import difference, intersection, size, union

__all__ = ["difference", "intersection", "size", "union"]
