"""`tfp.stats`: summaries of draws."""

from __future__ import annotations

from typing import Any

import tenfold as tf

__all__ = ["auto_correlation", "correlation", "covariance", "percentile", "stddev", "variance"]


def variance(x: Any, sample_axis: Any = 0, keepdims: bool = False, name: str | None = None) -> tf.Tensor:
    """The mean squared distance from the mean."""
    return tf.math.reduce_variance(x, sample_axis, keepdims)


def stddev(x: Any, sample_axis: Any = 0, keepdims: bool = False, name: str | None = None) -> tf.Tensor:
    """The square root of `variance`."""
    return tf.math.reduce_std(x, sample_axis, keepdims)


def covariance(
    x: Any,
    y: Any = None,
    sample_axis: Any = 0,
    event_axis: int | None = -1,
    keepdims: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """The mean product of distances from the mean. `event_axis` becomes two axes, or is `None` for scalar events."""
    x = tf.convert_to_tensor(x)
    y = x if y is None else tf.convert_to_tensor(y, x.dtype)
    rank = len(x.shape)
    events = [] if event_axis is None else _axes(event_axis, rank)
    samples = [axis for axis in range(rank) if axis not in events] if sample_axis is None else _axes(sample_axis, rank)
    if len(events) > 1:
        raise NotImplementedError("`event_axis` must be one axis. Reshape the events into vectors.")
    if set(events) & set(samples):
        raise ValueError(f"`sample_axis` and `event_axis` overlap, for shape {x.shape}.")
    x, y = (each - tf.reduce_mean(each, samples, keepdims=True) for each in (x, y))
    if not events:
        return tf.reduce_mean(x * tf.math.conj(y), samples, keepdims)
    letters, (event,) = "abcdefghijklmnopqrstuvwx"[:rank], events
    kept = ["yz" if axis == event else letter for axis, letter in enumerate(letters) if axis not in samples]
    left, right = (letters.replace(letters[event], letter) for letter in "yz")
    count = tf.cast(tf.reduce_prod(tf.gather(tf.shape(x), samples)), x.dtype)
    result = tf.einsum(f"{left},{right}->{''.join(kept)}", x, tf.math.conj(y)) / count
    for axis in sorted(samples) if keepdims else ():
        result = tf.expand_dims(result, axis + (axis > event))
    return result


def correlation(
    x: Any,
    y: Any = None,
    sample_axis: Any = 0,
    event_axis: int | None = -1,
    keepdims: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """Pearson's correlation, with the axes of `covariance`."""
    x, y = (None if each is None else each / stddev(each, sample_axis, keepdims=True) for each in (x, y))
    return covariance(x, y, sample_axis, event_axis, keepdims)


def auto_correlation(
    x: Any,
    axis: int = -1,
    max_lags: Any = None,
    center: bool = True,
    normalize: bool = True,
    name: str = "auto_correlation",
) -> tf.Tensor:
    """The mean product of the real values that are 0, 1, ... `max_lags` apart along `axis`."""
    x = tf.convert_to_tensor(x)
    order = list(range(len(x.shape)))
    order[axis], order[-1] = order[-1], order[axis]
    x = tf.transpose(x, order)
    x = x - tf.reduce_mean(x, -1, keepdims=True) if center else x
    length = tf.shape(x)[-1]
    lags = length if max_lags is None else tf.minimum(length, tf.cast(max_lags, tf.int32) + 1)
    # Padded to twice the length, the circular products do not wrap around.
    spectrum = tf.signal.rfft(x, [2 * length])
    sums = tf.signal.irfft(spectrum * tf.math.conj(spectrum), [2 * length])[..., :lags]
    means = sums / tf.cast(length - tf.range(lags), x.dtype)
    return tf.transpose(means / means[..., :1] if normalize else means, order)


def percentile(
    x: Any,
    q: Any,
    axis: Any = None,
    interpolation: str | None = None,
    keepdims: bool = False,
    validate_args: bool = False,
    preserve_gradients: bool = True,
    name: str | None = None,
) -> tf.Tensor:
    """The value below which `q` per cent of `x` lies. A vector `q` adds a leading axis.

    `interpolation` is 'nearest' (the default), 'lower', 'higher', 'midpoint' or 'linear'.
    """
    x, q = tf.convert_to_tensor(x), tf.cast(tf.convert_to_tensor(q, dtype_hint=tf.float64), tf.float64)
    roundings = {"nearest": tf.round, "lower": tf.floor, "higher": tf.math.ceil}
    interpolation = interpolation or "nearest"
    if interpolation not in (allowed := [*roundings, "midpoint", "linear"]):
        raise ValueError(f"`interpolation` must be one of {allowed}, but got {interpolation!r}.")
    if x.dtype.is_integer and interpolation not in roundings:
        raise TypeError(f"Integers cannot have {interpolation} interpolation. Cast `x` to a floating-point dtype.")
    if validate_args:
        tf.debugging.assert_non_negative(q * (100 - q), "`q` must be between 0 and 100.")
    rank, shape = len(x.shape), tf.shape(x)
    axes = list(range(rank)) if axis is None else _axes(axis, rank)
    others = [each for each in range(rank) if each not in axes]
    kept = [1 if each in axes else shape[each] for each in range(rank) if keepdims or each in others]
    ordered = tf.sort(tf.reshape(tf.transpose(x, axes + others), [-1, *kept]), 0)
    place = tf.clip_by_value(q, 0, 100) / 100 * tf.cast(tf.shape(ordered)[0] - 1, tf.float64)

    def at(rounding: str) -> tf.Tensor:
        return tf.gather(ordered, tf.cast(roundings[rounding](place), tf.int32))

    if interpolation in roundings:
        found = at(interpolation)
    else:
        lower = at("lower")
        # At a whole place, the value above gives `q` its gradient.
        above = tf.minimum(tf.cast(tf.floor(place), tf.int32) + 1, tf.shape(ordered)[0] - 1)
        higher = tf.gather(ordered, above) if preserve_gradients and interpolation == "linear" else at("higher")
        share = tf.cast(place - tf.floor(place), x.dtype)[(..., *[None] * len(kept))]
        found = lower + (higher - lower) * (0.5 if interpolation == "midpoint" else share)
    if x.dtype.is_integer:
        return found
    return tf.where(tf.reduce_any(tf.math.is_nan(ordered), 0), tf.constant(float("nan"), x.dtype), found)


def _axes(axes: Any, rank: int) -> list[int]:
    given = tf.get_static_value(tf.reshape(axes, [-1])).tolist()
    if any(not -rank <= axis < rank for axis in given):
        raise ValueError(f"The axes {given} are out of range for a tensor of rank {rank}.")
    return [axis % rank for axis in given]
