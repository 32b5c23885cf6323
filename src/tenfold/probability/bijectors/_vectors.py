"""Bijectors onto constrained vectors, and those that only rearrange."""

from __future__ import annotations

import math
from typing import Any

import tenfold as tf
from tenfold.probability import _shapes
from tenfold.probability._parameters import SIMPLEX, arguments, require
from tenfold.probability._shapes import Sizes
from tenfold.probability.bijectors._bijector import Bijector


class Resizing(Bijector):
    """A bijector that changes shapes. `_resized` takes sizes that are integers, `None` or tensors."""

    def _resized(self, event: Sizes, is_forward: bool) -> Sizes:
        raise NotImplementedError

    def _whole(self, sizes: Sizes, is_forward: bool) -> Sizes:
        rank = self._forward_rank if is_forward else self._inverse_rank
        if len(sizes) < rank:
            raise ValueError(f"{type(self).__name__} acts on the last {rank} axes, but the shape is {list(sizes)}.")
        leading, event = _shapes.split(sizes, rank)
        return leading + self._resized(event, is_forward)

    def _static(self, shape: tf.TensorShape, is_forward: bool) -> Any:
        return shape if shape.rank is None else _shapes.static(self._whole(tuple(shape.as_list()), is_forward))

    def _forward_event_shape(self, input_shape: Any) -> Any:
        return self._static(input_shape, True)

    def _inverse_event_shape(self, output_shape: Any) -> Any:
        return self._static(output_shape, False)

    def _forward_event_shape_tensor(self, input_shape: Any) -> Any:
        return self._whole(_shapes.as_sizes(input_shape), True)

    def _inverse_event_shape_tensor(self, output_shape: Any) -> Any:
        return self._whole(_shapes.as_sizes(output_shape), False)


class Rearranging(Resizing):
    """It only moves numbers about, and so keeps volume."""

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> Any:
        return 0.0

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> Any:
        return 0.0


class SoftmaxCentered(Resizing):
    """`y = softmax([*x, 0])`: from any vector to proportions, of which there is one more."""

    def __init__(self, validate_args: bool = False, name: str = "softmax_centered") -> None:
        super().__init__(None, False, validate_args, None, 1, parameters=arguments(locals()), name=name)

    def _resized(self, event: Sizes, is_forward: bool) -> Sizes:
        return (None if event[0] is None else event[0] + (1 if is_forward else -1),)

    def _padded(self, x: tf.Tensor) -> tf.Tensor:
        return tf.pad(x, [[0, 0]] * (_shapes.rank_of(x) - 1) + [[0, 1]])

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.math.softmax(self._padded(x))

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        if self._validate_args:
            SIMPLEX.check(y, "The input of SoftmaxCentered's inverse")
        logs = tf.math.log(y)
        return logs[..., :-1] - logs[..., -1:]

    def _log_det(self, log_y: tf.Tensor) -> tf.Tensor:
        # The first term measures volume within the simplex, and not in its projection onto all but the last axis.
        return 0.5 * tf.math.log(tf.cast(_shapes.sizes_of(log_y)[-1], log_y.dtype)) + tf.reduce_sum(log_y, -1)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return self._log_det(tf.math.log_softmax(self._padded(x)))

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> tf.Tensor:
        return -self._log_det(tf.math.log(y))


class Ascending(Bijector):
    """From any vector to a rising one: the first number is kept, and the others are the logs of the steps."""

    def __init__(self, validate_args: bool = False, name: str = "ascending") -> None:
        super().__init__(None, False, validate_args, None, 1, parameters=arguments(locals()), name=name)

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.cumsum(tf.concat([x[..., :1], tf.exp(x[..., 1:])], -1), -1)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        steps = y[..., 1:] - y[..., :-1]
        if self._validate_args:
            require(steps > 0, "The input of Ascending's inverse must rise strictly.")
        return tf.concat([y[..., :1], tf.math.log(steps)], -1)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(x[..., 1:], -1)


class Reshape(Rearranging):
    """From trailing axes of shape `event_shape_in` to `event_shape_out`. Each may have one size of -1."""

    def __init__(
        self, event_shape_out: Any, event_shape_in: Any = (-1,), validate_args: bool = False, name: str | None = None
    ) -> None:
        given = arguments(locals())
        self._sizes_in = _shapes.as_sizes(event_shape_in, "`event_shape_in`")
        self._sizes_out = _shapes.as_sizes(event_shape_out, "`event_shape_out`")
        for sizes in (self._sizes_in, self._sizes_out):
            if [size for size in sizes if _shapes.is_known(size) and size < 0] not in ([], [-1]):
                raise ValueError(f"The only negative size that a shape may have is one -1, but got {list(sizes)}.")
        ranks = len(self._sizes_in), len(self._sizes_out)
        super().__init__(None, True, validate_args, None, *ranks, parameters=given, name=name or "reshape")

    event_shape_in = property(lambda self: _shapes.as_tensor(self._sizes_in))
    event_shape_out = property(lambda self: _shapes.as_tensor(self._sizes_out))

    def _resized(self, event: Sizes, is_forward: bool) -> Sizes:
        source, target = (self._sizes_in, self._sizes_out)[:: 1 if is_forward else -1]
        if any(type(a) is type(b) is int and a not in (b, -1) for a, b in zip(source, event, strict=True)):
            raise ValueError(f"Reshape takes events of shape {list(source)}, but got {_shapes.static(event)}.")
        is_open = [_shapes.is_known(size) and size == -1 for size in target]
        rest = math.prod([size for size, is_free in zip(target, is_open, strict=True) if not is_free])
        total = None if any(size is None for size in event) else math.prod(event)
        if type(total) is type(rest) is int and (total % max(rest, 1) if any(is_open) else total != rest):
            raise ValueError(f"An event of shape {list(event)} cannot be reshaped to {list(target)}.")
        free = None if total is None or not any(is_open) else total // rest
        return tuple([free if is_free else size for size, is_free in zip(target, is_open, strict=True)])

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return _shapes.reshaped(x, self._whole(_shapes.sizes_of(x), True))

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return _shapes.reshaped(y, self._whole(_shapes.sizes_of(y), False))


class Permute(Rearranging):
    """`y = tf.gather(x, permutation, axis=axis)`, for a negative `axis`."""

    def __init__(self, permutation: Any, axis: Any = -1, validate_args: bool = False, name: str | None = None) -> None:
        given = arguments(locals())
        self._permutation = tf.convert_to_tensor(permutation, dtype_hint=tf.int32)
        self._axis = _shapes.known_integer(axis, "axis")
        if self._axis >= 0:
            raise ValueError(f"`axis` must count from the end, and so be negative, but is {self._axis}.")
        known = tf.get_static_value(self._permutation)
        if known is not None and sorted(known.tolist()) != list(range(len(known))):
            raise ValueError(f"`permutation` must hold each of 0 to {len(known) - 1} once, but is {known.tolist()}.")
        super().__init__(None, True, validate_args, None, -self._axis, parameters=given, name=name or "permute")

    permutation = property(lambda self: self._permutation)
    axis = property(lambda self: self._axis)

    def _resized(self, event: Sizes, is_forward: bool) -> Sizes:
        return event

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.gather(x, self._permutation, axis=self._axis)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return tf.gather(y, tf.math.invert_permutation(self._permutation), axis=self._axis)
