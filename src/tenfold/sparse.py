"""`tf.sparse`: tensors that list only some of their elements."""

from tenfold._src.ops.sparse.arranging import (
    concat,
    expand_dims,
    eye,
    fill_empty_rows,
    mask,
    reset_shape,
    reshape,
    retain,
    split,
    to_indicator,
    transpose,
)
from tenfold._src.ops.sparse.arranging import slice_ as slice
from tenfold._src.ops.sparse.crossing import cross, cross_hashed
from tenfold._src.ops.sparse.maths import (
    add,
    bincount,
    map_values,
    maximum,
    minimum,
    reduce_max,
    reduce_sum,
    segment_mean,
    segment_sqrt_n,
    segment_sum,
    softmax,
    sparse_dense_matmul,
)
from tenfold._src.ops.sparse.places import from_dense, reorder, to_dense
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor

__all__ = [
    "SparseTensor",
    "add",
    "bincount",
    "concat",
    "cross",
    "cross_hashed",
    "expand_dims",
    "eye",
    "fill_empty_rows",
    "from_dense",
    "map_values",
    "mask",
    "maximum",
    "minimum",
    "reduce_max",
    "reduce_sum",
    "reorder",
    "reset_shape",
    "reshape",
    "retain",
    "segment_mean",
    "segment_sqrt_n",
    "segment_sum",
    "slice",
    "softmax",
    "sparse_dense_matmul",
    "split",
    "to_dense",
    "to_indicator",
    "transpose",
]
