"""Tensors of quantized dtypes, as in a model whose weights were made smaller after training."""

from __future__ import annotations

import numpy as np

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.tf_ops.entries.quantization import along, scale_to_fit
from tenfold._src.tf_ops.table import entry


def _limits(dtype: DType, mode: str, is_narrow: bool) -> tuple[float, float]:
    if not dtype.is_quantized:
        raise errors.also_as(errors.invalid(f"A quantized dtype is needed, but got {dtype.name}."), TypeError)
    if mode not in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
        raise errors.invalid(f"`mode` must be MIN_COMBINED, MIN_FIRST or SCALED, but is {mode!r}.")
    limits = np.iinfo(dtype.numpy)
    return float(limits.min + (is_narrow and mode == "SCALED")), float(limits.max)


def _half_away_from_zero(x: Tensor) -> Tensor:
    whole = tf.floor(abs(x))
    return tf.sign(x) * (whole + tf.cast(abs(x) - whole >= 0.5, x.dtype))


@entry("Dequantize")
def dequantize(
    x: Tensor, low: Tensor, high: Tensor, *, mode: str, narrow_range: bool, axis: int, dtype: DType
) -> Tensor:
    first, last = _limits(x.dtype, mode, narrow_range)
    levels = tf.cast(tf.bitcast(x, tf.as_dtype(x.dtype.numpy.name)), tf.float32)
    low, high = along(low, levels, axis), along(high, levels, axis)
    if mode == "SCALED":
        return tf.cast(levels * (tf.maximum(low / first, high / last) if first < 0 else high / last), dtype)
    step = (high - low) / (last - first)
    if mode == "MIN_FIRST":
        low = tf.where(step == 0, low, _half_away_from_zero(low / step) * step)
    return tf.cast((levels - first) * step + low, dtype)


@entry("QuantizeV2")
def quantize(
    x: Tensor,
    low: Tensor,
    high: Tensor,
    *,
    T: DType,
    mode: str,
    round_mode: str,
    narrow_range: bool,
    axis: int,
    ensure_minimum_range: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """The range is first widened to hold zero. It is given too, as it was used."""
    first, last = _limits(T, mode, narrow_range)
    if round_mode != "HALF_AWAY_FROM_ZERO" and (round_mode, mode) != ("HALF_TO_EVEN", "SCALED"):
        raise errors.invalid(f"The mode {mode} cannot have the `round_mode` {round_mode!r}.")
    fail_unless(low <= high, errors.InvalidArgumentError, "The range from {} to {} is empty.", low, high)
    width = tf.maximum(tf.maximum(abs(low), abs(high)), 1) * ensure_minimum_range
    low = tf.minimum(low, 0)
    high = tf.maximum(tf.maximum(high, low + width), 0)
    scale = (last - first) / (high - low)
    if mode == "SCALED":
        scale = scale_to_fit(low, high, (first, last))
        low, high = first / scale, last / scale
    start, factor = along(low, x, axis), along(scale, x, axis)
    if mode == "SCALED":
        levels = (tf.round if round_mode == "HALF_TO_EVEN" else _half_away_from_zero)(x * factor)
    elif mode == "MIN_FIRST":
        levels = _half_away_from_zero(x * factor) - _half_away_from_zero(start * factor) + first
    else:
        levels = _half_away_from_zero((x - start) * factor + first)
    levels = tf.clip_by_value(tf.cast(tf.stop_gradient(levels), tf.float64), first, last)
    return tf.bitcast(tf.cast(levels, tf.as_dtype(T.numpy.name)), T), low, high
