"""Reductions, running totals, ranges and matrix products."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.math.reduction import Axes
from tenfold._src.tf_ops.exporting.table import raw, rule


def _reduction(name: str) -> Callable[..., Tensor]:
    def reduce(x: Tensor, *, axes: Axes, keepdims: bool) -> Tensor:
        if axes is None and x.dims is None:
            return getattr(raw, name)(x, raw.Range(0, raw.Rank(x), 1), keep_dims=keepdims)
        listed = np.array(range(len(x.dims)) if axes is None else axes, np.int32)
        return getattr(raw, name)(x, listed, keep_dims=keepdims)

    return reduce


def _scan(name: str) -> Callable[..., Tensor]:
    return lambda x, *, axis, exclusive, reverse: getattr(raw, name)(x, axis, exclusive=exclusive, reverse=reverse)


def _arg_extremum(name: str) -> Callable[..., Tensor]:
    def find(x: Tensor, *, axis: int, dtype: DType) -> Tensor:
        return tf.cast(getattr(raw, name)(x, axis, output_type=dtype if dtype in dtypes.INDEX else dtypes.int64), dtype)

    return find


for _name in ("Sum", "Mean", "Max", "Min", "All", "Any"):
    rule(_name)(_reduction(_name))
rule("Product")(_reduction("Prod"))
rule("CumulativeSum")(_scan("Cumsum"))
rule("CumulativeProduct")(_scan("Cumprod"))
rule("CumulativeLogSumExp")(_scan("CumulativeLogsumexp"))
rule("ArgMax")(_arg_extremum("ArgMax"))
rule("ArgMin")(_arg_extremum("ArgMin"))


@rule("Unreduce")
def unreduce(x: Tensor, sizes: Tensor, *, axes: Axes, keepdims: bool) -> Tensor:
    if axes and not keepdims:
        count = tf.size(sizes)
        is_reduced = tf.reduce_any(tf.equal(tf.range(count)[:, None], tf.constant(axes) % count), 1)
        x = tf.reshape(x, tf.where(is_reduced, tf.ones([], sizes.dtype), sizes))
    return tf.broadcast_to(x, sizes)


@rule("WeightedScan")
def weighted_scan(values: Tensor, outer: Tensor, inner: Tensor, **attrs: Any) -> Tensor:
    def total_of_positive(part: Tensor) -> Tensor:
        totals = tf.math.cumulative_logsumexp(tf.where(part > 0, tf.math.log(part) + inner, -math.inf), **attrs)
        return tf.where(totals > -math.inf, tf.exp(totals + outer), 0)

    return total_of_positive(values) - total_of_positive(-values)


@rule("Range")
def range_(*bounds: Tensor) -> Tensor:
    return raw.Range(*[bound if bound.dims == () else tf.reshape(bound, []) for bound in bounds])


@rule("MatMul", "ExactMatMul")
def matmul(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    if a.dtype.is_integer and a.dtype not in dtypes.INDEX:
        # TensorFlow has no kernels for these, and int64 wraps to the same bits.
        return tf.cast(tf.matmul(tf.cast(a, dtypes.int64), tf.cast(b, dtypes.int64), transpose_a, transpose_b), a.dtype)
    if a.ndim == b.ndim == 2:
        return raw.MatMul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)
    a, b = tf.math.conj(a) if transpose_a else a, tf.math.conj(b) if transpose_b else b
    return raw.BatchMatMulV2(a, b, adj_x=transpose_a, adj_y=transpose_b)
