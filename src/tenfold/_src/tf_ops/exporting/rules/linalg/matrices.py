"""Transposes, diagonals, bands and norms."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes, shapes
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.linalg.diagonals import DiagPart
from tenfold._src.ops.linalg.matrices import BandPart
from tenfold._src.tf_ops.exporting.gradients import with_own_gradient
from tenfold._src.tf_ops.exporting.table import raw, rule, written_as
from tenfold._src.tf_ops.table import known

written_as(Cross="Cross", TensorDiagPart="DiagPart")


@rule("MatrixTranspose")
def matrix_transpose(x: Tensor) -> Any:
    count = tf.rank(x)
    return raw.Transpose(x, tf.concat([tf.range(count - 2), tf.stack([count - 1, count - 2])], 0))


def _diagonal_offsets(rows: Any, columns: Any) -> Tensor:
    return tf.range(tf.cast(columns, tf.int32)) - tf.expand_dims(tf.range(tf.cast(rows, tf.int32)), 1)


@rule("Eye")
def eye(rows: Tensor, columns: Tensor, *, dtype: tf.DType) -> Any:
    return tf.cast(tf.equal(_diagonal_offsets(rows, columns), 0), dtype)


@rule("BandPart")
def band_part(x: Tensor, lower: Tensor, upper: Tensor) -> Any:
    if BandPart.can_fail(x.operand, lower.operand, upper.operand):
        return raw.MatrixBandPart(x, tf.cast(lower, tf.int64), tf.cast(upper, tf.int64))
    # TFLite has no op for a band, which is how a causal mask is often made.
    offsets, below, above = _diagonal_offsets(size_along(x, -2), size_along(x, -1)), known(lower), known(upper)
    inside = (True if below < 0 else offsets >= -below) & (True if above < 0 else offsets <= above)
    return tf.where(inside, x, tf.zeros([], x.dtype))


def _offsets(k: Tensor, *others: Tensor, is_square: bool = True) -> Any:
    """Given `k` but not all sizes, TensorFlow infers wrong shapes, except for one main diagonal. So it is hidden."""
    k = tf.cast(k, tf.int32)
    is_main = is_square and k.dims == () and k.operand.value == 0
    return (
        k if is_main or all(shapes.is_static(x.dims) for x in others) else raw.PlaceholderWithDefault(k, shape=k.dims)
    )


@rule("DiagPart")
def diag_part(x: Tensor, padding: Tensor, k: Tensor, *, align: str) -> Any:
    def write(x: Tensor, padding: Tensor, k: Tensor, *, align: str) -> Any:
        return raw.MatrixDiagPartV3(x, _offsets(k, x), padding, align=align)

    if k.dims == () or shapes.is_static(x.dims):
        return write(x, padding, k, align=align)
    # TensorFlow's gradient would meet the fault that `set_diag` avoids.
    return with_own_gradient(DiagPart, write, x, padding, k, align=align)


@rule("SetDiag")
def set_diag(x: Tensor, diagonal: Tensor, k: Tensor, *, align: str) -> Any:
    k = _offsets(k, x, diagonal)
    if k.operand.value is None and k.dims != ():
        # Its shape rule would take a band for a batch of single diagonals.
        diagonal = raw.PlaceholderWithDefault(diagonal, shape=None)
    return raw.MatrixSetDiagV3(x, diagonal, k, align=align)


@rule("Diag")
def diag(diagonal: Tensor, padding: Tensor, k: Tensor, *sizes: Tensor, align: str) -> Any:
    k = _offsets(k, diagonal, is_square=all(size.operand.value == -1 for size in sizes))
    return raw.MatrixDiagV3(diagonal, k, *[tf.cast(size, tf.int32) for size in sizes], padding, align=align)


@rule("Norm")
def norm(x: Tensor, *, axes: tuple[int, ...] | None, keepdims: bool) -> Any:
    wide = tf.cast(x, tf.float32) if x.dtype in dtypes.HALF else x
    total = tf.reduce_sum(tf.math.real(wide * tf.math.conj(wide)), axes, keepdims)
    # The root is kept away from 0, where the gradient is then 0 and not NaN.
    at_origin = tf.equal(total, 0)
    return tf.cast(tf.where(at_origin, total, tf.sqrt(tf.where(at_origin, 1, total))), x.dtype)
