"""`tf.sparse`: tensors that list only some of their elements."""

from tenfold.ops.sparse.places import from_dense, reorder, to_dense
from tenfold.ops.sparse.sparse_tensor import SparseTensor

__all__ = ["SparseTensor", "from_dense", "reorder", "to_dense"]
