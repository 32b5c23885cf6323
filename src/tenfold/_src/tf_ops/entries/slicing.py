"""Reading and writing the parts of a tensor that offsets and strides describe."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import gather, indexing, slicing
from tenfold._src.ops.resource import variables
from tenfold._src.tf_ops.entries.variables import value_of
from tenfold._src.tf_ops.table import NotKnown, entry, same_as

same_as(Slice=tf.slice)


def _strided(name: str) -> Callable[[Callable[..., Any]], None]:
    """Declare an op as a function of its first input, the subscript that the next three describe, and the rest."""

    def register(function: Callable[..., Any]) -> None:
        @entry(name)
        def with_subscript(
            first: Tensor,
            *inputs: Tensor,
            begin_mask: int,
            end_mask: int,
            ellipsis_mask: int,
            new_axis_mask: int,
            shrink_axis_mask: int,
        ) -> Any:
            begin, end, strides = map(gather.convert_integers, inputs[:3])
            if all(each.dims in (None, (None,)) for each in (begin, end, strides)):
                raise NotKnown
            masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
            return function(
                tf.convert_to_tensor(first), slicing.strided_subscript(begin, end, strides, masks), *inputs[3:]
            )

    return register


_strided("StridedSlice")(indexing.get_item)


@_strided("StridedSliceGrad")
def spread(sizes: Tensor, subscript: Any, upstream: Tensor) -> Tensor:
    key, indices = indexing.parse_subscript(subscript)
    return apply(indexing.IndexAdd, tf.zeros(sizes, upstream.dtype), upstream, *indices, key=key)


def _filling(x: Tensor, subscript: Any, values: Tensor) -> Tensor:
    part = indexing.get_item(x, subscript)
    return (
        values
        if part.shape.is_fully_defined() and part.dims == values.dims
        else tf.broadcast_to(values, tf.shape(part))
    )


@_strided("TensorStridedSliceUpdate")
def update(x: Tensor, subscript: Any, values: Tensor) -> Tensor:
    return indexing.set_item(x, subscript, _filling(x, subscript, values))


@_strided("ResourceStridedSliceAssign")
def assign(handle: Tensor, subscript: Any, values: Tensor) -> None:
    key, indices = indexing.parse_subscript(subscript)
    values = _filling(value_of(handle, values.dtype), subscript, values)
    variables.update(handle, indexing.IndexSet, values, *indices, key=key)
