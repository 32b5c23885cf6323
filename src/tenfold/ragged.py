"""`tf.ragged`: tensors whose rows differ in length."""

from tenfold._src.ops.ragged.building import constant, row_splits_to_segment_ids, segment_ids_to_row_splits
from tenfold._src.ops.ragged.building import range_ as range
from tenfold._src.ops.ragged.elementwise import map_flat_values
from tenfold._src.ops.ragged.joining import stack, stack_dynamic_partitions
from tenfold._src.ops.ragged.slicing import boolean_mask
from tenfold._src.ops.sparse.crossing import ragged_cross as cross
from tenfold._src.ops.sparse.crossing import ragged_cross_hashed as cross_hashed

__all__ = [
    "boolean_mask",
    "constant",
    "cross",
    "cross_hashed",
    "map_flat_values",
    "range",
    "row_splits_to_segment_ids",
    "segment_ids_to_row_splits",
    "stack",
    "stack_dynamic_partitions",
]
