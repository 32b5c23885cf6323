"""Pooling and dilation, with the ops of their gradients."""

from __future__ import annotations

import functools
from typing import Any

import tenfold as tf
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.nn.pooling import pooling_attributes
from tenfold._src.ops.nn.pooling_ops import AveragePool, AveragePoolGradient, MaxPool, PickWinners, PoolWinners, Unpool
from tenfold._src.ops.nn.windows import Ints
from tenfold._src.tf_ops.entries.nn.convolution import padding_of
from tenfold._src.tf_ops.pullbacks import pulled_back
from tenfold._src.tf_ops.table import entry, known


def _max_pool(x: Tensor, **attrs: Any) -> Tensor:
    return apply(MaxPool, x, **attrs)


def _max_pool_gradient(x: Tensor, maxima: Tensor, upstream: Tensor, **attrs: Any) -> Tensor:
    return apply(Unpool, x, apply(PoolWinners, x, maxima, **attrs), upstream, **attrs)


def _max_pool_second_gradient(x: Tensor, maxima: Tensor, upstream: Tensor, **attrs: Any) -> Tensor:
    return apply(PickWinners, upstream, apply(PoolWinners, x, maxima, **attrs), **attrs)


def _average_pool(x: Tensor, **attrs: Any) -> Tensor:
    return apply(AveragePool, x, **attrs)


def _average_pool_gradient(sizes: Tensor, upstream: Tensor, **attrs: Any) -> Tensor:
    return apply(AveragePoolGradient, upstream, sizes, **attrs)


def _declare(function: Any, *names: str, with_window_as_inputs: str | None = None) -> None:
    @entry(*names)
    def pool(
        *inputs: Tensor, ksize: Ints, strides: Ints, padding: str, explicit_paddings: Ints = (), data_format: str
    ) -> Any:
        pairs = padding_of(padding, explicit_paddings)
        return function(*inputs, **pooling_attributes(len(data_format) - 2, ksize, strides, pairs, data_format))

    def pool_by_inputs(*inputs: Tensor, padding: str, data_format: str) -> Any:
        ksize, strides = map(known, inputs[-2:])
        return pool(*inputs[:-2], ksize=ksize, strides=strides, padding=padding, data_format=data_format)

    if with_window_as_inputs:
        entry(with_window_as_inputs)(pool_by_inputs)


_declare(_max_pool, "MaxPool", "MaxPool3D", with_window_as_inputs="MaxPoolV2")
_declare(_max_pool_gradient, "MaxPoolGrad", "MaxPool3DGrad", with_window_as_inputs="MaxPoolGradV2")
_declare(_max_pool_second_gradient, "MaxPoolGradGrad", "MaxPool3DGradGrad", with_window_as_inputs="MaxPoolGradGradV2")
_declare(_average_pool, "AvgPool", "AvgPool3D")
_declare(_average_pool_gradient, "AvgPoolGrad", "AvgPool3DGrad")


@entry("MaxPoolWithArgmax")
def max_pool_with_argmax(
    x: Tensor, *, ksize: Ints, strides: Ints, padding: str, Targmax: tf.DType, include_batch_in_index: bool
) -> Any:
    return tf.nn.max_pool_with_argmax(x, ksize, strides, padding, "NHWC", Targmax, include_batch_in_index)


def _places_in_batch(x: Tensor, argmax: Tensor, include_batch_in_index: bool) -> Tensor:
    if include_batch_in_index:
        return argmax
    sizes = tf.shape(x, argmax.dtype)
    return argmax + tf.reshape(tf.range(sizes[0]) * tf.reduce_prod(sizes[1:]), [-1, 1, 1, 1])


@entry("MaxPoolGradWithArgmax")
def gradient_by_argmax(x: Tensor, upstream: Tensor, argmax: Tensor, *, include_batch_in_index: bool) -> Tensor:
    places = _places_in_batch(x, argmax, include_batch_in_index)
    return tf.reshape(tf.math.unsorted_segment_sum(upstream, places, tf.size(x)), tf.shape(x))


@entry("MaxPoolGradGradWithArgmax")
def second_gradient_by_argmax(x: Tensor, upstream: Tensor, argmax: Tensor, *, include_batch_in_index: bool) -> Tensor:
    return tf.gather(tf.reshape(upstream, [-1]), _places_in_batch(x, argmax, include_batch_in_index))


@entry("Dilation2D")
def dilation(x: Tensor, filters: Tensor, *, strides: Ints, rates: Ints, padding: str) -> Tensor:
    return tf.nn.dilation2d(x, filters, strides, padding, "NHWC", rates)


def _declare_dilation_gradient(name: str, position: int) -> None:
    @entry(name)
    @functools.wraps(dilation)
    def gradient(x: Tensor, filters: Tensor, upstream: Tensor, **attributes: Any) -> Tensor:
        return pulled_back(functools.partial(dilation, **attributes), [x, filters], upstream)[position]


_declare_dilation_gradient("Dilation2DBackpropInput", 0)
_declare_dilation_gradient("Dilation2DBackpropFilter", 1)
