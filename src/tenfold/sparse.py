"""`tf.sparse`: tensors that list only some of their elements."""

from tenfold._src.ops.sparse import arranging as _arranging
from tenfold._src.ops.sparse.arranging import (
    concat as concat,
    expand_dims as expand_dims,
    eye as eye,
    fill_empty_rows as fill_empty_rows,
    mask as mask,
    reset_shape as reset_shape,
    reshape as reshape,
    retain as retain,
    split as split,
    to_indicator as to_indicator,
    transpose as transpose,
)
from tenfold._src.ops.sparse.crossing import cross as cross, cross_hashed as cross_hashed
from tenfold._src.ops.sparse.maths import (
    add as add,
    bincount as bincount,
    map_values as map_values,
    maximum as maximum,
    minimum as minimum,
    reduce_max as reduce_max,
    reduce_sum as reduce_sum,
    segment_mean as segment_mean,
    segment_sqrt_n as segment_sqrt_n,
    segment_sum as segment_sum,
    softmax as softmax,
    sparse_dense_matmul as sparse_dense_matmul,
)
from tenfold._src.ops.sparse.places import from_dense as from_dense, reorder as reorder, to_dense as to_dense
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor as SparseTensor

slice = _arranging.slice_
