"""Batch normalisation and local response normalisation, with the ops of their gradients."""

from __future__ import annotations

import functools
import math
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.nn import windows
from tenfold._src.tf_ops.pullbacks import pulled_back
from tenfold._src.tf_ops.table import entry


class _Layout:
    """Where the channels of `x` are, by the name of its data format."""

    def __init__(self, x: Tensor, data_format: str) -> None:
        # TensorFlow takes the names for images and for volumes with either rank.
        count = x.ndim or len(data_format)
        if count not in (4, 5):
            raise windows.bad_argument(f"A fused batch norm needs an input of rank 4 or 5, but got shape {x.shape}.")
        self.channels_first = windows.is_channels_first(data_format, 3 if "D" in data_format else 2)
        self.axes = [0, *range(2, count)] if self.channels_first else list(range(count - 1))

    def aligned(self, vector: Tensor) -> Tensor:
        return tf.reshape(vector, [-1] + [1] * sum(axis > 0 for axis in self.axes)) if self.channels_first else vector

    def count(self, x: Tensor) -> Tensor:
        """How many elements each channel has."""
        return tf.cast(math.prod(size_along(x, axis) for axis in self.axes), x.dtype)


@entry("FusedBatchNorm", "FusedBatchNormV2")
def fused_batch_norm(
    x: Tensor,
    scale: Tensor,
    offset: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float,
    exponential_avg_factor: float,
    data_format: str,
    is_training: bool,
) -> list[Tensor]:
    """The normalised input, the new running mean and variance, and the moments used. Only the first has gradients."""
    layout, wide = _Layout(x, data_format), tf.cast(x, scale.dtype)
    running = used = [tf.stop_gradient(mean), tf.stop_gradient(variance)]
    count, share = layout.count(wide), exponential_avg_factor
    if layout.channels_first and x.ndim == 4 and x.dims[0] == x.dims[3] == 1:
        # Keras 2 normalises a layer as one image whose channels are its rows. Sums along a last axis are far faster.
        wide, layout.axes = tf.squeeze(wide, [0, 3]), [1]
    if is_training:
        used = list(tf.nn.moments(wide, layout.axes))
        latest = [used[0], used[1] * (count / tf.maximum(count - 1, 1))]
        # With a share of 1 the old statistics may be empty.
        running = [
            new if share == 1 else (1 - share) * old + share * new for old, new in zip(running, latest, strict=True)
        ]
    mean, variance, offset, scale = map(layout.aligned, (*used, offset, scale))
    y = tf.nn.batch_normalization(wide, mean, variance, offset, scale, epsilon)
    y = y if y.ndim == x.ndim else tf.expand_dims(tf.expand_dims(y, 0), 3)
    return [tf.cast(y, x.dtype), *map(tf.stop_gradient, (*running, *used))]


@entry("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
def fused_batch_norm_gradient(
    upstream: Tensor,
    x: Tensor,
    scale: Tensor,
    mean: Tensor,
    variance: Tensor,
    *reserved: Tensor,
    epsilon: float,
    data_format: str,
    is_training: bool,
) -> list[Tensor]:
    layout, wide, upstream = _Layout(x, data_format), tf.cast(x, scale.dtype), tf.cast(upstream, scale.dtype)
    if is_training:
        # The given moments keep their values, and gain the dependence on `x` that second derivatives need.
        own = tf.nn.moments(wide, layout.axes)
        mean, variance = (
            given + (new - tf.stop_gradient(new)) for given, new in zip((mean, variance), own, strict=True)
        )
    spread = tf.math.rsqrt(variance + epsilon)
    normalised = (wide - layout.aligned(mean)) * layout.aligned(spread)
    by_scale, by_offset = tf.reduce_sum(upstream * normalised, layout.axes), tf.reduce_sum(upstream, layout.axes)
    if is_training:
        count = layout.count(wide)
        upstream -= layout.aligned(by_offset / count) + normalised * layout.aligned(by_scale / count)
    by_x, unused = upstream * layout.aligned(scale * spread), tf.zeros([0], scale.dtype)
    return [tf.cast(by_x, x.dtype), by_scale, by_offset, unused, unused]


@entry("FusedBatchNormV3")
@functools.wraps(fused_batch_norm)
def fused_batch_norm_with_reserve(*inputs: Tensor, **attributes: Any) -> list[Tensor]:
    return [*fused_batch_norm(*inputs, **attributes), tf.zeros([], inputs[1].dtype)]


@entry("BatchNormWithGlobalNormalization")
def global_batch_norm(*inputs: Tensor, variance_epsilon: float, scale_after_normalization: bool) -> Tensor:
    x, mean, variance, offset, scale = inputs
    scaled_by = scale if scale_after_normalization else None
    return tf.nn.batch_normalization(x, mean, variance, offset, scaled_by, variance_epsilon)


@entry("LRN")
def response_norm(x: Tensor, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Tensor:
    return tf.nn.local_response_normalization(x, depth_radius, bias, alpha, beta)


@entry("LRNGrad")
@functools.wraps(response_norm)
def response_norm_gradient(upstream: Tensor, x: Tensor, result: Tensor, **attributes: Any) -> Tensor:
    return pulled_back(functools.partial(response_norm, **attributes), [x], upstream)[0]
