"""Bijectors that map each number by itself."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import tenfold as tf
from tenfold.probability import _special
from tenfold.probability._parameters import (
    NON_NEGATIVE,
    NON_ZERO,
    UNIT_INTERVAL,
    Constraint,
    Parameter,
    is_deferred,
    require,
)
from tenfold.probability.bijectors._bijector import Bijector

_SIGNED_UNIT = Constraint("between -1 and 1", lambda y: tf.abs(y) <= 1)


class Elementwise(Bijector):
    """Subclasses declare each `Parameter`, and pass all of their constructor's arguments by name.

    Parameters that are Python numbers take the dtype of each input.
    """

    _is_linear: ClassVar[bool] = False

    def __init__(self, validate_args: bool = False, name: str | None = None, **given: Any) -> None:
        dtype = self._keep(given)
        is_typed = any(hasattr(part, "dtype") for part in tf.nest.flatten(given))
        super().__init__(
            is_constant_jacobian=self._is_linear,
            validate_args=validate_args,
            dtype=dtype if is_typed else None,
            forward_min_event_ndims=0,
            parameters={**given, "validate_args": validate_args, "name": name},
            name=name,
        )
        if validate_args:
            self._values()

    def _as_input(self, value: Any, rank: int) -> Any:
        if self._dtype is None and not hasattr(value, "dtype"):
            return tf.convert_to_tensor(value, dtype_hint=self._dtype_for_numbers(value))
        return super()._as_input(value, rank)

    def _dtype_for_numbers(self, value: Any) -> Any:
        return None if any(hasattr(part, "dtype") for part in tf.nest.flatten(value)) else tf.float32

    def _values_like(self, x: tf.Tensor) -> list[Any]:
        values = self._values()
        if self._dtype is not None or x.dtype == tf.float32:
            return values
        given = [self._self_parameters[name] for name in self._declared]
        return [
            value if value is None or is_deferred(value) else tf.convert_to_tensor(value, x.dtype) for value in given
        ]

    def _checked(self, value: tf.Tensor, constraint: Constraint) -> tf.Tensor:
        if self._validate_args:
            constraint.check(value, f"The input of {type(self).__name__}")
        return value

    def _is_increasing(self) -> Any:
        return True


class Identity(Elementwise):
    """`y = x`."""

    _is_linear = True

    def _dtype_for_numbers(self, value: Any) -> Any:
        return None

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return x

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return y

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> Any:
        return 0.0

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> Any:
        return 0.0


class Exp(Elementwise):
    """`y = exp(x)`."""

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.exp(x)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return tf.math.log(self._checked(y, NON_NEGATIVE))

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return x


class Log(Elementwise):
    """`y = log(x)`."""

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.math.log(self._checked(x, NON_NEGATIVE))

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return tf.exp(y)

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> tf.Tensor:
        return y


class Softplus(Elementwise):
    """`y = low + hinge_softness * log(1 + exp(x / hinge_softness))`. The defaults are 0 and 1."""

    hinge_softness = Parameter(NON_ZERO)
    low = Parameter()

    def __init__(
        self, hinge_softness: Any = None, low: Any = None, validate_args: bool = False, name: str = "softplus"
    ) -> None:
        super().__init__(validate_args, name, hinge_softness=hinge_softness, low=low)

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        softness, low = self._values_like(x)
        y = tf.math.softplus(x) if softness is None else softness * tf.math.softplus(x / softness)
        return y if low is None else y + low

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        softness, low = self._values_like(y)
        y = y if low is None else y - low
        x = _special.softplus_inverse(self._checked(y if softness is None else y / softness, NON_NEGATIVE))
        return x if softness is None else softness * x

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        softness, _ = self._values_like(x)
        return tf.math.log_sigmoid(x if softness is None else x / softness)


class Sigmoid(Elementwise):
    """`y = low + (high - low) * sigmoid(x)`. The defaults are 0 and 1."""

    _saturates = True
    low = Parameter()
    high = Parameter()

    def __init__(self, low: Any = None, high: Any = None, validate_args: bool = False, name: str = "sigmoid") -> None:
        if (low is None) != (high is None):
            raise ValueError("Pass both `low` and `high`, or neither.")
        super().__init__(validate_args, name, low=low, high=high)

    def _check_together(self, low: Any, high: Any) -> None:
        if low is not None:
            require(low < high, "`low` of Sigmoid must be less than `high`.")

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        low, high = self._values_like(x)
        if low is None:
            return tf.sigmoid(x)
        # Measured from the nearer end, so that rounding cannot step outside.
        return tf.where(x < 0, low + (high - low) * tf.sigmoid(x), high - (high - low) * tf.sigmoid(-x))

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        low, high = self._values_like(y)
        if low is None:
            return tf.math.log(self._checked(y, UNIT_INTERVAL)) - tf.math.log1p(-y)
        if self._validate_args:
            require((y >= low) & (y <= high), "The input of Sigmoid must be between `low` and `high`.")
        return tf.math.log(y - low) - tf.math.log(high - y)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        low, high = self._values_like(x)
        standard = tf.math.log_sigmoid(x) + tf.math.log_sigmoid(-x)
        return standard if low is None else standard + tf.math.log(high - low)


class Tanh(Elementwise):
    """`y = tanh(x)`."""

    _saturates = True

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.tanh(x)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return tf.atanh(self._checked(y, _SIGNED_UNIT))

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return 2 * (math.log(2) - x - tf.math.softplus(-2 * x))


class Softsign(Elementwise):
    """`y = x / (1 + abs(x))`."""

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.math.softsign(x)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return y / (1 - tf.abs(self._checked(y, _SIGNED_UNIT)))

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return -2 * tf.math.log1p(tf.abs(x))


class Square(Elementwise):
    """`y = x ** 2`, for `x` that is not negative."""

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.square(self._checked(x, NON_NEGATIVE))

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return tf.sqrt(self._checked(y, NON_NEGATIVE))

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return tf.math.log(2 * x)


class Reciprocal(Elementwise):
    """`y = 1 / x`."""

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return 1 / self._checked(x, NON_ZERO)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return self._forward(y)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return -2 * tf.math.log(tf.abs(x))

    def _is_increasing(self) -> Any:
        return False


class Power(Elementwise):
    """`y = x ** power`. Only an odd power takes negative numbers."""

    power = Parameter(NON_ZERO)

    def __init__(self, power: Any, validate_args: bool = False, name: str = "power") -> None:
        super().__init__(validate_args, name, power=power)

    def _raised(self, x: tf.Tensor, invert: bool) -> tf.Tensor:
        (power,) = self._values_like(x)
        sign = tf.where(tf.equal(power % 2, 1) & (x < 0), -tf.ones_like(x), 1)
        return sign * self._checked(sign * x, NON_NEGATIVE) ** (1 / power if invert else power)

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return self._raised(x, invert=False)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return self._raised(y, invert=True)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        (power,) = self._values_like(x)
        return tf.math.log(tf.abs(power)) + tf.math.xlogy(power - 1, tf.abs(x))

    def _is_increasing(self) -> Any:
        return self._values()[0] > 0
