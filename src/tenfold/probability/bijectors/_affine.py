"""Bijectors that shift or scale each number."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.probability._parameters import (
    NON_ZERO,
    Parameter,
    exactly_one,
)
from tenfold.probability.bijectors._elementwise import Elementwise


class Shift(Elementwise):
    """`y = x + shift`."""

    _is_linear = True
    shift = Parameter()

    def __init__(self, shift: Any, validate_args: bool = False, name: str = "shift") -> None:
        super().__init__(validate_args, name, shift=shift)

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return x + self._values_like(x)[0]

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return y - self._values_like(y)[0]

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> Any:
        return 0.0

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> Any:
        return 0.0


class Scale(Elementwise):
    """`y = x * scale`, or `y = x * exp(log_scale)`."""

    _is_linear = True
    scale = Parameter(NON_ZERO)
    log_scale = Parameter(is_preferred=False)

    def __init__(
        self, scale: Any = None, log_scale: Any = None, validate_args: bool = False, name: str = "scale"
    ) -> None:
        exactly_one(scale=scale, log_scale=log_scale)
        super().__init__(validate_args, name, scale=scale, log_scale=log_scale)

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        scale, log_scale = self._values_like(x)
        return x * (tf.exp(log_scale) if scale is None else scale)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        scale, log_scale = self._values_like(y)
        return y * tf.exp(-log_scale) if scale is None else y / scale

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        scale, log_scale = self._values_like(x)
        return log_scale if scale is None else tf.math.log(tf.abs(scale))

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> tf.Tensor:
        return -self._forward_log_det_jacobian(y)

    def _is_increasing(self) -> Any:
        return True if self.scale is None else self._values()[0] > 0
