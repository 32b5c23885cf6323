"""`tf.sets`: set operations on the last axis."""

from tenfold._src.ops.sparse.sets import (
    difference as difference,
    intersection as intersection,
    size as size,
    union as union,
)
