"""Converting and checking what linear operators are made from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.state.module import Module
from tenfold._src.state.variable import Variable

Hint = bool | None
HINTS = ("is_non_singular", "is_self_adjoint", "is_positive_definite", "is_square")


def parameter(value: Any, name: str, min_rank: int, dtype: Any = None) -> Any:
    """`value` as a tensor, unless it is a variable or stands for one: those are read at each use, for tapes to see."""
    if not isinstance(value, Variable | Module):
        value = tf.convert_to_tensor(value, dtype_hint=dtype)
    if value.shape.rank is not None and value.shape.rank < min_rank:
        raise ValueError(f"Argument {name} must have at least {min_rank} dimensions, but has shape {value.shape}.")
    return value


def arguments(local_names: dict[str, Any]) -> dict[str, Any]:
    """A constructor's arguments, from its `locals()`."""
    return {name: value for name, value in local_names.items() if name not in ("self", "__class__")}


def certain(hint: Hint, what: str) -> bool:
    """True, for a property that an operator always has."""
    if hint is False:
        raise ValueError(f"This operator is always {what}.")
    return True


def true_if(condition: Any, hint: Hint, what: str) -> Hint:
    """`hint`, unless `condition` proves the property."""
    return certain(hint, what) if condition else hint


def true_of_all(hints: Iterable[Hint]) -> Hint:
    """For a property that holds of a whole just when it holds of each part."""
    found = list(hints)
    return False if False in found else None if None in found else True


def sizes(value: Any, name: str, rank: int, asserts: bool = False) -> Tensor:
    """A size or a shape as a tensor. With `asserts`, what is unknown while tracing is checked when the graph runs."""
    if isinstance(value, Variable):
        raise TypeError(f"Argument {name} cannot be a variable, since an operator's shape never changes.")
    tensor = tf.convert_to_tensor(value, dtype_hint=tf.int32)
    if not tensor.dtype.is_integer:
        raise TypeError(f"Argument {name} must be of an integer type, but is {tensor.dtype.name}.")
    if tensor.shape.rank not in (rank, None):
        raise ValueError(f"Argument {name} must be a {rank}-D tensor, but has shape {tensor.shape}.")
    known = tf.get_static_value(tensor)
    if known is not None and (known < 0).any():
        raise ValueError(f"Argument {name} must be non-negative, but is {value}.")
    if known is None and asserts:
        tf.debugging.assert_rank(tensor, rank, message=f"Argument {name} must be a {rank}-D tensor.")
        tf.debugging.assert_non_negative(tensor, f"Argument {name} must be non-negative.")
    return tf.cast(tensor, tf.int32)


def static_size(size: Tensor) -> int | None:
    known = tf.get_static_value(size)
    return None if known is None else int(known)


def static_shape(shape: Tensor) -> tf.TensorShape:
    """What is known of the shape that the vector `shape` holds."""
    if (known := tf.get_static_value(shape, partial=True)) is not None:
        return tf.TensorShape(list(known))
    rank = shape.shape.num_elements()
    return tf.TensorShape(None if rank is None else [None] * rank)


def with_batch(values: Any, batch: Any, rank: int = 2) -> Tensor:
    """`values`, which are matrices or of this `rank`, broadcast to the batch shape `batch`."""
    return tf.broadcast_to(values, tf.concat([batch, tf.shape(values)[-rank:]], 0))


def adjoint_if(condition: bool, x: Tensor) -> Tensor:
    return tf.linalg.adjoint(x) if condition else x


def solve_dense(matrix: Tensor, rhs: Tensor, adjoint: bool = False) -> Tensor:
    """`tf.linalg.solve`, with batch shapes that broadcast."""
    if matrix.shape.rank == 2 and (rhs.shape.rank or 0) > 2:
        # One factorisation serves the whole batch, whose matrices become further columns.
        rows = tf.linalg.matrix_transpose(rhs)
        columns = tf.transpose(tf.reshape(rows, [tf.reduce_prod(tf.shape(rows)[:-1]), tf.shape(rows)[-1]]))
        return tf.linalg.matrix_transpose(
            tf.reshape(tf.transpose(tf.linalg.solve(matrix, columns, adjoint)), tf.shape(rows))
        )
    batch = tf.broadcast_dynamic_shape(tf.shape(matrix)[:-2], tf.shape(rhs)[:-2])
    return tf.linalg.solve(with_batch(matrix, batch), with_batch(rhs, batch), adjoint)


def log_abs_product(factors: Tensor, dtype: Any) -> Tensor:
    """The logarithm of the size of the product along the last axis."""
    return tf.cast(tf.reduce_sum(tf.math.log(tf.abs(factors)), -1), dtype)


def spread(values: Tensor) -> Tensor:
    """The greatest size over the least, along the last axis."""
    magnitudes = tf.abs(values)
    return tf.reduce_max(magnitudes, -1) / tf.reduce_min(magnitudes, -1)
