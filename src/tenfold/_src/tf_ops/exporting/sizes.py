"""What the rules for arrays share: sizes that are Python numbers where they are known, and tensors elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.exporting.table import Raw
from tenfold._src.tf_ops.exporting.translating import current
from tenfold._src.tf_ops.table import rank


def as_vector(x: Tensor) -> Tensor:
    """tenfold takes a scalar for a vector of one, where TensorFlow's shape inference does not."""
    return x if x.ndim == 1 else tf.expand_dims(x, 0) if x.ndim == 0 else tf.reshape(x, tf.constant([-1]))


def as_scalar(x: Tensor) -> Tensor:
    return x if x.ndim == 0 else tf.reshape(x, [])


def from_front(axis: int, x: Tensor) -> int:
    return axis if axis >= 0 else axis + rank(x)


def joined(*parts: Any) -> Tensor:
    """A shape, from vectors of sizes and lists of them."""
    vectors = [tf.cast(tf.convert_to_tensor(each, dtype_hint=tf.int32), tf.int32) for each in parts]
    return tf.concat([each for each in vectors if each.dims != (0,)] or vectors[:1], 0)


def alike(*indices: Tensor) -> Sequence[Tensor]:
    """Integers in one dtype, which is int32 unless one of them needs more."""
    is_wide = any(each.dtype in (tf.int64, tf.uint32, tf.uint64) for each in indices)
    return [tf.cast(each, tf.int64 if is_wide else tf.int32) for each in indices]


def is_zeros(x: Tensor) -> bool:
    """Whether `x` is known to hold only zeros, or only empty strings."""
    node = getattr(x, "node", None)
    if node is not None and node.op is Raw and node.attrs["of"] == "Fill":
        x = node.inputs[1]
    value = x.operand.value
    return value is not None and not (any(value.flat) if value.dtype.hasobject else any(value.tobytes()))


def is_not_negative(index: Tensor, depth: int = 8) -> bool:
    """Whether an integer is known to be 0 or more: a constant, a loop's counter, or a sum or a product of those."""
    if index.operand.value is not None:
        return bool((index.operand.value >= 0).all())
    node = getattr(index, "node", None)
    if depth and node is not None and node.op is Raw and node.attrs["of"] in ("AddV2", "Mul", "Cast", "Identity"):
        return all(is_not_negative(each, depth - 1) for each in node.inputs)
    return id(index) in current().counters


def added(target: Tensor, values: Tensor) -> Tensor:
    """The sum of two tensors of one shape, of which the first is often the zeros that a gradient starts from."""
    return values if is_zeros(target) else target + values
