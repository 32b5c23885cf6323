"""Shapes as tuples of sizes, each a Python integer where it is known and a scalar tensor where it is not.

They are joined and sliced in Python, so a known shape adds nothing to a graph.
"""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import tenfold as tf

Sizes: TypeAlias = tuple[Any, ...]


def rank_of(x: Any) -> int:
    rank = x.shape.rank
    if rank is None:
        raise ValueError(
            "The number of axes of a tensor is needed here, but is unknown. "
            "State it with `tf.ensure_shape` or in `input_signature`. The sizes may be `None`."
        )
    return rank


def sizes_of(x: Any) -> Sizes:
    """The shape of a tensor or variable."""
    rank_of(x)
    return merged(x.shape, lambda: tf.shape(x))


def merged(static: tf.TensorShape, dynamic: Any) -> Sizes:
    """The sizes that `static` knows, and the others from the vector that `dynamic()` gives."""
    if static.is_fully_defined():
        return tuple(static.as_list())
    sizes = as_sizes(dynamic())
    if static.rank is None:
        return sizes
    return tuple([size if known is None else known for known, size in zip(static.as_list(), sizes, strict=True)])


def as_sizes(shape: Any, what: str = "A shape") -> Sizes:
    """From an integer, or a sequence or vector of them."""
    if isinstance(shape, tf.TensorShape):
        return tuple(shape.as_list())
    if isinstance(shape, list | tuple) and all(type(size) is int for size in shape):
        return tuple(shape)
    tensor = tf.convert_to_tensor(shape, dtype_hint=tf.int32)
    if not tensor.dtype.is_integer or rank_of(tensor) > 1:
        kind = ValueError if tensor.dtype.is_integer else TypeError
        raise kind(f"{what} must be an integer or a vector of them, not {tensor.dtype.name} of shape {tensor.shape}.")
    tensor = tf.cast(tensor, tf.int32)
    parts = [tensor] if tensor.shape.rank == 0 else tf.unstack(tensor)
    known = [tf.get_static_value(part) for part in parts]
    return tuple([part if value is None else int(value) for part, value in zip(parts, known, strict=True)])


def known_integer(value: Any, name: str) -> int:
    """An argument that counts axes, and so cannot wait until a graph runs."""
    known = tf.get_static_value(tf.convert_to_tensor(value))
    if known is None or known.shape or known.dtype.kind != "i":
        raise ValueError(f"`{name}` must be a constant integer, but got {value!r}.")
    return int(known)


def is_known(size: Any) -> bool:
    return not tf.is_tensor(size)


def static(sizes: Sizes) -> tf.TensorShape:
    return tf.TensorShape([size if is_known(size) else None for size in sizes])


def as_tensor(sizes: Sizes) -> tf.Tensor:
    return tf.convert_to_tensor(list(sizes), tf.int32)


def count(sizes: Sizes) -> Any:
    return math.prod(sizes)


def broadcast(*shapes: Sizes) -> Sizes:
    """Raises `ValueError` if known sizes disagree."""
    rank = max([len(shape) for shape in shapes], default=0)
    result = []
    for axis in range(-rank, 0):
        sizes = [shape[axis] for shape in shapes if len(shape) >= -axis]
        known = {size for size in sizes if is_known(size) and size != 1}
        if len(known) > 1:
            raise ValueError(f"The shapes {' and '.join(str(static(shape)) for shape in shapes)} do not broadcast.")
        unknown = [size for size in sizes if not is_known(size)]
        size = known.pop() if known else unknown[0] if unknown else 1
        for other in [] if is_known(size) else unknown[1:]:
            size = tf.where(tf.equal(size, 1), other, size)
        result.append(size)
    return tuple(result)


def split(sizes: Sizes, trailing: int) -> tuple[Sizes, Sizes]:
    """The sizes before the last `trailing`, and those."""
    cut = max(len(sizes) - trailing, 0)
    return sizes[:cut], sizes[cut:]


def _has(x: tf.Tensor, sizes: Sizes) -> bool:
    return all(is_known(size) for size in sizes) and x.shape.rank is not None and x.shape.as_list() == list(sizes)


def spread(x: Any, sizes: Sizes) -> tf.Tensor:
    """`x` broadcast to `sizes`."""
    x = tf.convert_to_tensor(x)
    return x if _has(x, sizes) else tf.broadcast_to(x, as_tensor(sizes))


def reshaped(x: tf.Tensor, sizes: Sizes) -> tf.Tensor:
    return x if _has(x, sizes) else tf.reshape(x, as_tensor(sizes))


def sum_last(x: tf.Tensor, axes: int) -> tf.Tensor:
    """The sum over the last `axes` axes."""
    return tf.reduce_sum(x, list(range(-axes, 0))) if axes else x


def move_axes(x: tf.Tensor, start: int, length: int, to: int) -> tf.Tensor:
    """`x` with the `length` axes from `start` moved so that they begin at `to`."""
    if not length or start == to:
        return x
    rest = [axis for axis in range(rank_of(x)) if not start <= axis < start + length]
    return tf.transpose(x, [*rest[:to], *range(start, start + length), *rest[to:]])


def batch_sizes(distribution: Any) -> Sizes:
    return merged(distribution.batch_shape, distribution.batch_shape_tensor)


def event_sizes(distribution: Any) -> Sizes:
    return merged(distribution.event_shape, distribution.event_shape_tensor)
