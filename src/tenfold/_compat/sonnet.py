"""What Sonnet 2 relies on beyond the public API. `keras.names` gives it its name."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor


def fused_batch_norm(
    *,
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any,
    variance: Any,
    epsilon: float = 1e-4,
    data_format: str = "NHWC",
    is_training: Any = True,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The normalised images, the mean and the unbiased variance for running averages, and the moments used."""
    x, scale = tf.convert_to_tensor(x), tf.convert_to_tensor(scale)
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"`data_format` must be 'NHWC' or 'NCHW', but is {data_format!r}.")
    x.shape.assert_has_rank(4)
    axes, per_channel = ([0, 1, 2], [-1]) if data_format == "NHWC" else ([0, 2, 3], [-1, 1, 1])
    wide = tf.cast(x, scale.dtype)
    mean, variance = tf.nn.moments(wide, axes) if is_training else (mean, variance)
    count = tf.cast(tf.reduce_prod(tf.gather(tf.shape(x), axes)), scale.dtype)
    reported = variance * count / tf.maximum(count - 1, 1) if is_training else variance
    centre, spread, offset, scale = (tf.reshape(each, per_channel) for each in (mean, variance, offset, scale))
    y = tf.nn.batch_normalization(wide, centre, spread, offset, scale, epsilon)
    return tf.cast(y, x.dtype), *map(tf.stop_gradient, (mean, reported, mean, variance))
