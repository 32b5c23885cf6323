"""Reductions, running totals, ranges and matrix products."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes, errors
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.shaping import SumTo
from tenfold._src.tf_ops.applying import Deferred
from tenfold._src.tf_ops.table import entry, known


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axes: Tensor, *, keep_dims: bool) -> Tensor:
        # The gradient of a broadcast sums over no axes more often than not.
        if axes.dims == (0,) and function is not tf.math.reduce_euclidean_norm:
            return x
        return function(x, known(axes), keep_dims)

    return reduce


def _scan(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, axis, *, exclusive, reverse: function(x, known(axis), exclusive, reverse)


_sum = _reduction(tf.reduce_sum)
entry("Mean")(_reduction(tf.reduce_mean))
entry("Prod")(_reduction(tf.reduce_prod))
entry("Max")(_reduction(tf.reduce_max))
entry("Min")(_reduction(tf.reduce_min))
entry("All")(_reduction(tf.reduce_all))
entry("Any")(_reduction(tf.reduce_any))
entry("EuclideanNorm")(_reduction(tf.math.reduce_euclidean_norm))
entry("Cumsum")(_scan(tf.cumsum))
entry("Cumprod")(_scan(tf.math.cumprod))
entry("CumulativeLogsumexp")(_scan(tf.math.cumulative_logsumexp))


@entry("Sum")
def sum_(x: Tensor, axes: Tensor, *, keep_dims: bool) -> Tensor:
    """The axes that undo a broadcast depend on the sizes. As one op, the sum still compiles for sizes that vary."""
    node = getattr(axes, "node", None)
    if keep_dims and node is not None and node.op is Deferred and node.attrs["of"] == "BroadcastGradientArgs":
        ranks: list[Any] = [each.dims[0] if each.dims else None for each in node.inputs]
        if None not in ranks and max(ranks) == x.ndim:
            side = int(axes is node.outputs[1])
            sizes = node.inputs[side]
            padding = tf.ones([max(ranks) - ranks[side]], sizes.dtype)
            return apply(SumTo, x, sizes if ranks[side] == x.ndim else tf.concat([padding, sizes], 0))
    return _sum(x, axes, keep_dims=keep_dims)


@entry("ArgMax")
def argmax(x: Tensor, axis: Tensor, *, output_type: DType) -> Tensor:
    return tf.argmax(x, known(axis), output_type)


@entry("ArgMin")
def argmin(x: Tensor, axis: Tensor, *, output_type: DType) -> Tensor:
    return tf.argmin(x, known(axis), output_type)


@entry("Range")
def range_(start: Tensor, limit: Tensor, delta: Tensor) -> Tensor:
    wide = dtypes.int64 if start.dtype.is_integer and start.dtype not in dtypes.INDEX else start.dtype
    return tf.cast(tf.range(*[tf.cast(bound, wide) for bound in (start, limit, delta)]), start.dtype)


@entry("LinSpace")
def linspace(start: Tensor, stop: Tensor, count: Tensor) -> Tensor:
    return tf.linspace(start, stop, count)


@entry("MatMul")
def matmul(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    if {a.ndim, b.ndim} - {2, None}:
        raise errors.also_as(errors.invalid(f"MatMul needs matrices, but got {a.shape} and {b.shape}."), ValueError)
    a, b = (tf.ensure_shape(x, [None, None]) if x.dims is None else x for x in (a, b))
    return tf.matmul(a, b, transpose_a, transpose_b)


@entry("SparseMatMul")
def sparse_matmul(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    a, b = tf.cast(a, dtypes.float32), tf.cast(b, dtypes.float32)
    return matmul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)


@entry("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def batch_matmul(a: Tensor, b: Tensor, *, adj_x: bool, adj_y: bool, Tout: Any = None) -> Tensor:
    return tf.matmul(a, b, adjoint_a=adj_x, adjoint_b=adj_y, output_type=Tout)
