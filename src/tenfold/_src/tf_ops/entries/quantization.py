"""Rounding to a few levels, as a model does that is trained for quantization."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core import errors, shapes
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.tf_ops.table import entry, known, rank


def _fixed_range(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs, min, max, num_bits, narrow_range: function(*inputs, min, max, num_bits, narrow_range)


def _given_range(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs, num_bits, narrow_range: function(*inputs, num_bits, narrow_range)


_public = tf.quantization
entry("FakeQuantWithMinMaxArgs")(_fixed_range(_public.fake_quant_with_min_max_args))
entry("FakeQuantWithMinMaxArgsGradient")(_fixed_range(_public.fake_quant_with_min_max_args_gradient))
entry("FakeQuantWithMinMaxVars")(_given_range(_public.fake_quant_with_min_max_vars))
entry("FakeQuantWithMinMaxVarsGradient")(_given_range(_public.fake_quant_with_min_max_vars_gradient))
entry("FakeQuantWithMinMaxVarsPerChannel")(_given_range(_public.fake_quant_with_min_max_vars_per_channel))
entry("FakeQuantWithMinMaxVarsPerChannelGradient")(
    _given_range(_public.fake_quant_with_min_max_vars_per_channel_gradient)
)


def along(bound: Tensor, x: Tensor, axis: int) -> Tensor:
    """A bound for all of `x`, if `axis` is -1, or else one for each entry of that axis."""
    return bound if axis == -1 else tf.reshape(bound, [-1] + [1] * (rank(x) - 1 - shapes.normalise_axis(axis, rank(x))))


def _levels(bits: int, is_signed: bool, is_narrow: bool) -> tuple[float, float]:
    if not 0 < bits < 63 - is_signed:
        raise errors.invalid(f"`num_bits` must be from 1 to {62 - is_signed}, but is {bits}.")
    return (is_narrow - 2.0 ** (bits - 1), 2.0 ** (bits - 1) - 1) if is_signed else (0.0, 2.0**bits - 1)


def _scales(low: Tensor, high: Tensor, levels: tuple[float, float]) -> list[Tensor]:
    """For each end of the range, the factor that takes it to its level."""
    pairs = zip(levels, (low, high), strict=True)
    return [tf.where(end * level > 0, level / end, end.dtype.max) for level, end in pairs]


def scale_to_fit(low: Tensor, high: Tensor, levels: tuple[float, float]) -> Tensor:
    by_low, by_high = _scales(low, high, levels)
    return tf.minimum(by_low, by_high)


def _rounded(x: Tensor, low: Tensor, high: Tensor, levels: tuple[float, float], clips: bool, half_up: bool) -> Tensor:
    """Zero is a level, and the side of the range that needs the wider step decides it."""
    first, last = levels
    by_low, by_high = _scales(low, high, levels)
    low_decides = by_low < by_high
    step = tf.where(low_decides, low / first, high / last)
    if clips:
        x = tf.clip_by_value(x, tf.where(low_decides, low, first * step), tf.where(low_decides, last * step, high))
    scaled = x * tf.minimum(by_low, by_high)
    return (tf.floor(scaled + 0.5) if half_up else tf.round(scaled)) * step


def _with_gradient_of(x: Tensor, value: Tensor, passes: Tensor | bool) -> Tensor:
    return tf.stop_gradient(value) + tf.where(tf.math.is_finite(x) & passes, x - tf.stop_gradient(x), 0)


@entry("QuantizeAndDequantizeV2")
def quantize_and_dequantize(
    x: Tensor,
    low: Tensor,
    high: Tensor,
    *,
    signed_input: bool,
    num_bits: int,
    range_given: bool,
    round_mode: str = "HALF_TO_EVEN",
    narrow_range: bool,
    axis: int,
) -> Tensor:
    if range_given:
        fail_unless(low <= high, errors.InvalidArgumentError, "The range from {} to {} is empty.", low, high)
        low, high = along(low, x, axis), along(high, x, axis)
    else:
        others = None if axis == -1 else [each for each in range(rank(x)) if each != axis]
        low, high = (along(reduce(x, others), x, axis) for reduce in (tf.reduce_min, tf.reduce_max))
    levels = _levels(num_bits, signed_input, narrow_range)
    return _with_gradient_of(x, _rounded(x, low, high, levels, range_given, round_mode == "HALF_UP"), True)


@entry("QuantizeAndDequantizeV3")
def version_3(
    x: Tensor,
    low: Tensor,
    high: Tensor,
    bits: Tensor,
    *,
    signed_input: bool,
    range_given: bool,
    narrow_range: bool,
    axis: int,
) -> Tensor:
    options = {"signed_input": signed_input, "range_given": range_given, "narrow_range": narrow_range}
    return quantize_and_dequantize(x, low, high, num_bits=known(bits), axis=axis, **options)  # type: ignore[arg-type]


@entry("QuantizeAndDequantizeV4")
def version_4(
    x: Tensor,
    low: Tensor,
    high: Tensor,
    *,
    signed_input: bool,
    num_bits: int,
    range_given: bool,
    round_mode: str,
    narrow_range: bool,
    axis: int,
) -> Tensor:
    """Only the elements inside the range have a gradient."""
    options: dict[str, Any] = {"signed_input": signed_input, "range_given": range_given, "narrow_range": narrow_range}
    value = quantize_and_dequantize(x, low, high, num_bits=num_bits, round_mode=round_mode, axis=axis, **options)
    return _with_gradient_of(x, value, _is_inside(x, low, high, axis))


def _is_inside(x: Tensor, low: Tensor, high: Tensor, axis: int) -> Tensor:
    return (x >= along(low, x, axis)) & (x <= along(high, x, axis))


@entry("QuantizeAndDequantizeV4Grad")
def version_4_gradient(upstream: Tensor, x: Tensor, low: Tensor, high: Tensor, *, axis: int) -> list[Tensor]:
    return [tf.where(_is_inside(x, low, high, axis), upstream, 0), tf.zeros_like(low), tf.zeros_like(high)]
