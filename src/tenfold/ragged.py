"""`tf.ragged`: tensors whose rows differ in length."""

from tenfold.ops.ragged.building import constant, row_splits_to_segment_ids, segment_ids_to_row_splits
from tenfold.ops.ragged.building import range_ as range

__all__ = ["constant", "range", "row_splits_to_segment_ids", "segment_ids_to_row_splits"]
