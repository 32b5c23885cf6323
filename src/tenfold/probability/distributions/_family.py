"""The base of the distributions whose parameters are all tensors."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

import tenfold as tf
from tenfold.probability import _shapes
from tenfold.probability._parameters import Constraint, common_dtype, require
from tenfold.probability._shapes import Sizes
from tenfold.probability.distributions._distribution import FULLY_REPARAMETERIZED, NOT_REPARAMETERIZED, Distribution


class Family(Distribution):
    """Subclasses declare each `Parameter`, and pass all of their constructor's arguments by name.

    A statistic may leave out batch axes along which it does not vary: it is broadcast here.
    """

    _support: ClassVar[Constraint | None] = None
    _is_discrete: ClassVar[bool] = False

    def __init__(self, **given: Any) -> None:
        real = common_dtype([given[key] for key in self._declared])
        if not real.is_floating and not self._takes_any_dtype():
            raise TypeError(f"The parameters of {type(self).__name__} must be floating-point, but one is {real.name}.")
        self._real = self._keep(given)
        # Lists and arrays are remembered as the tensors that they became, which a staged function takes as inputs.
        given |= {
            key: getattr(self, key) for key in self._declared if isinstance(given[key], list | tuple | np.ndarray)
        }
        kind = NOT_REPARAMETERIZED if self._is_discrete else FULLY_REPARAMETERIZED
        dtype = given.get("dtype") or self._real
        super().__init__(dtype, kind, given["validate_args"], given["allow_nan_stats"], given, name=given["name"])
        self._parameter_batch_shape()
        if self._validate_args:
            self._values()

    def _takes_any_dtype(self) -> bool:
        return False

    def _event_shape(self) -> Any:
        return ()

    def _value_dtype(self) -> Any:
        return self._real

    def _as_event(self, value: Any) -> Any:
        x = tf.convert_to_tensor(value, dtype_hint=self._real)
        if self._is_discrete:
            x = tf.cast(x, self._real)
        elif x.dtype != self._real:
            raise TypeError(
                f"This {type(self).__name__} has {self._real.name} parameters, but the value is {x.dtype.name}. "
                f"Convert it with `tf.cast(value, tf.{self._real.name})`."
            )
        event = self.event_shape
        if event.rank and x.shape.rank and {x.shape[-1], event[-1]}.isdisjoint({None, 1}) and x.shape[-1] != event[-1]:
            raise ValueError(f"The events of this {type(self).__name__} have shape {event}, but got {x.shape}.")
        if self._validate_args:
            self._sample_control_dependencies(x)
        return x

    def _sample_control_dependencies(self, value: Any) -> Any:
        if self._support is not None:
            self._support.check(value, f"A sample of {type(self).__name__}")

    def _default_event_space_bijector(self) -> Any:
        from tenfold.probability.bijectors import Identity

        if self._is_discrete:
            return None
        return Identity() if self._support is None else self._support.make_bijector()

    def _statistic(self, name: str, *args: Any, **kwargs: Any) -> Any:
        value = tf.convert_to_tensor(super()._statistic(name, *args, **kwargs), dtype_hint=self._real)
        if name == "quantile":
            return value
        event = () if name == "entropy" else _shapes.event_sizes(self)
        return _shapes.spread(value, _shapes.batch_sizes(self) + event * (2 if name == "covariance" else 1))

    def _whole(self, sizes: Sizes) -> Sizes:
        """The shape of a sample that has the leading axes `sizes`."""
        return sizes + _shapes.batch_sizes(self) + _shapes.event_sizes(self)

    def _number(self, value: float) -> tf.Tensor:
        return tf.constant(value, self._real)

    def _only_where(self, is_defined: Any, value: Any, what: str) -> tf.Tensor:
        """`value`, with NaN or an error where the statistic `what` is undefined."""
        if not self._allow_nan_stats:
            require(is_defined, f"The {what} of this {type(self).__name__} is undefined. See `allow_nan_stats`.")
        return tf.where(is_defined, value, self._number(math.nan))

    def _undefined(self, what: str) -> tf.Tensor:
        if not self._allow_nan_stats:
            raise ValueError(f"The {what} of {type(self).__name__} is undefined. See `allow_nan_stats`.")
        return self._number(math.nan)

    def _zero_outside(self, is_inside: Any, log_prob: tf.Tensor) -> tf.Tensor:
        return tf.where(is_inside, log_prob, self._number(-math.inf))

    @property
    def force_probs_to_zero_outside_support(self) -> bool:
        """Whether values outside the support have no mass. If not, they get whatever the formula gives."""
        return self._self_parameters.get("force_probs_to_zero_outside_support", False)

    def _forced(self, x: tf.Tensor, log_prob: tf.Tensor) -> tf.Tensor:
        if not self.force_probs_to_zero_outside_support or self._support is None:
            return log_prob
        is_inside = self._support.holds(x)
        return self._zero_outside(tf.reduce_all(is_inside, -1) if self.event_shape.rank else is_inside, log_prob)
