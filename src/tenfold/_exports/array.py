"""Top-level names."""

from tenfold.ops.axes import expand_dims, reverse, reverse_sequence, roll, squeeze, transpose
from tenfold.ops.blocks import batch_to_space, required_space_to_batch_paddings, space_to_batch
from tenfold.ops.blocks import space_to_batch as space_to_batch_nd
from tenfold.ops.encoding import one_hot, sequence_mask
from tenfold.ops.gather import gather, gather_nd
from tenfold.ops.grids import linspace, meshgrid
from tenfold.ops.grouping import dynamic_partition, dynamic_stitch, unique, unique_with_counts
from tenfold.ops.identity import identity_n
from tenfold.ops.indexed_slices import IndexedSlices, IndexedSlicesSpec
from tenfold.ops.masking import boolean_mask, where
from tenfold.ops.scatter import (
    scatter_nd,
    tensor_scatter_nd_add,
    tensor_scatter_nd_max,
    tensor_scatter_nd_min,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
)
from tenfold.ops.shaping import broadcast_dynamic_shape, broadcast_static_shape, rank, shape_n, size
from tenfold.ops.slicing import slice_ as slice
from tenfold.ops.slicing import strided_slice
from tenfold.ops.stacking import split
from tenfold.ops.tiling import pad, repeat, tile
