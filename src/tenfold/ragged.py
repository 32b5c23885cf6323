"""`tf.ragged`: tensors whose rows differ in length."""

from tenfold._src.ops.ragged import building as _building
from tenfold._src.ops.ragged.building import (
    constant as constant,
    row_splits_to_segment_ids as row_splits_to_segment_ids,
    segment_ids_to_row_splits as segment_ids_to_row_splits,
)
from tenfold._src.ops.ragged.elementwise import map_flat_values as map_flat_values
from tenfold._src.ops.ragged.joining import stack as stack, stack_dynamic_partitions as stack_dynamic_partitions
from tenfold._src.ops.ragged.slicing import boolean_mask as boolean_mask
from tenfold._src.ops.sparse import crossing as _crossing

cross = _crossing.ragged_cross
cross_hashed = _crossing.ragged_cross_hashed
range = _building.range_
