"""`Bijector`: an invertible, differentiable map that knows how it changes volume."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

import tenfold as tf
from tenfold.probability import _shapes
from tenfold.probability._parameters import Parameterized


class Bijector(Parameterized):
    """A subclass defines `_forward`, `_inverse`, and `_forward_log_det_jacobian` or `_inverse_log_det_jacobian`.

    These act on the last `forward_min_event_ndims` axes of `x`, or the last `inverse_min_event_ndims` of `y`. One that
    changes shapes also defines `_forward_event_shape` and `_forward_event_shape_tensor`, and their inverses.
    """

    # Whether moderate inputs are rounded onto the edge of the range, from where `inverse` cannot recover them.
    _saturates = False

    def __init__(
        self,
        graph_parents: Any = None,
        is_constant_jacobian: bool = False,
        validate_args: bool = False,
        dtype: Any = None,
        forward_min_event_ndims: Any = None,
        inverse_min_event_ndims: Any = None,
        experimental_use_kahan_sum: bool = False,
        parameters: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        if forward_min_event_ndims is None and inverse_min_event_ndims is None:
            raise ValueError("A bijector needs `forward_min_event_ndims` or `inverse_min_event_ndims`.")
        super().__init__(validate_args, parameters, name or type(self).__name__.lower())
        self._forward_rank = inverse_min_event_ndims if forward_min_event_ndims is None else forward_min_event_ndims
        self._inverse_rank = forward_min_event_ndims if inverse_min_event_ndims is None else inverse_min_event_ndims
        self._is_constant_jacobian = is_constant_jacobian
        self._sums_precisely = experimental_use_kahan_sum
        self._dtype = None if dtype is None else tf.as_dtype(dtype)

    @property
    def dtype(self) -> Any:
        """That of the parameters, or `None` if the bijector takes any."""
        return self._dtype

    @property
    def forward_min_event_ndims(self) -> Any:
        return self._forward_rank

    @property
    def inverse_min_event_ndims(self) -> Any:
        return self._inverse_rank

    @property
    def is_constant_jacobian(self) -> bool:
        return self._is_constant_jacobian

    def __call__(self, value: Any, name: str | None = None, **kwargs: Any) -> Any:
        """Applies this to a tensor, to a distribution, or after another bijector."""
        from tenfold.probability import bijectors, distributions

        if isinstance(value, distributions.Distribution):
            return distributions.TransformedDistribution(value, self, name=name, **kwargs)
        if isinstance(value, Bijector):
            return bijectors.Chain([self, value], name=name, **kwargs)
        return self.forward(value, **kwargs)

    def forward(self, x: Any, name: str = "forward", **kwargs: Any) -> Any:
        return self._forward(self._as_input(x, self._forward_rank), **kwargs)

    def inverse(self, y: Any, name: str = "inverse", **kwargs: Any) -> Any:
        return self._inverse(self._as_input(y, self._inverse_rank), **kwargs)

    def forward_log_det_jacobian(
        self, x: Any, event_ndims: Any = None, name: str = "forward_log_det_jacobian", **kwargs: Any
    ) -> tf.Tensor:
        """The log of the factor by which `forward` stretches volume at `x`, whose last `event_ndims` axes are a point.

        Axes along which it is constant may be left out.
        """
        x = self._as_input(x, self._forward_rank)
        return self._over_event(self._forward_log_det_jacobian(x, **kwargs), x, event_ndims, self._forward_rank)

    def inverse_log_det_jacobian(
        self, y: Any, event_ndims: Any = None, name: str = "inverse_log_det_jacobian", **kwargs: Any
    ) -> tf.Tensor:
        """As `forward_log_det_jacobian`, for `inverse`."""
        y = self._as_input(y, self._inverse_rank)
        return self._over_event(self._inverse_log_det_jacobian(y, **kwargs), y, event_ndims, self._inverse_rank)

    def forward_event_shape(self, input_shape: Any) -> Any:
        return tf.TensorShape(self._forward_event_shape(tf.TensorShape(input_shape)))

    def inverse_event_shape(self, output_shape: Any) -> Any:
        return tf.TensorShape(self._inverse_event_shape(tf.TensorShape(output_shape)))

    def forward_event_shape_tensor(self, input_shape: Any, name: str = "forward_event_shape_tensor") -> Any:
        return _as_shape_tensor(self._forward_event_shape_tensor(_as_shape_tensor(input_shape)))

    def inverse_event_shape_tensor(self, output_shape: Any, name: str = "inverse_event_shape_tensor") -> Any:
        return _as_shape_tensor(self._inverse_event_shape_tensor(_as_shape_tensor(output_shape)))

    def forward_event_ndims(self, event_ndims: Any, **kwargs: Any) -> Any:
        return event_ndims - self._forward_rank + self._inverse_rank

    def inverse_event_ndims(self, event_ndims: Any, **kwargs: Any) -> Any:
        return event_ndims - self._inverse_rank + self._forward_rank

    def forward_dtype(self, dtype: Any = None, name: str = "forward_dtype", **kwargs: Any) -> Any:
        return self._dtype if dtype is None else dtype

    def inverse_dtype(self, dtype: Any = None, name: str = "inverse_dtype", **kwargs: Any) -> Any:
        return self._dtype if dtype is None else dtype

    def experimental_batch_shape(self, x_event_ndims: Any = None, y_event_ndims: Any = None) -> tf.TensorShape:
        """The shape of the batch of maps that the parameters describe, for events of the given rank."""
        return _shapes.static(self._batch_sizes(self._x_rank(x_event_ndims, y_event_ndims)))

    def experimental_batch_shape_tensor(self, x_event_ndims: Any = None, y_event_ndims: Any = None) -> tf.Tensor:
        return _shapes.as_tensor(self._batch_sizes(self._x_rank(x_event_ndims, y_event_ndims)))

    def __repr__(self) -> str:
        ranks = f"forward_min_event_ndims={self._forward_rank} inverse_min_event_ndims={self._inverse_rank}"
        return f"<tfp.bijectors.{type(self).__name__} {self.name!r} {ranks}>"

    # What follows is for subclasses to define.

    def _forward(self, x: Any, /, **kwargs: Any) -> Any:
        self._lacks("forward")

    def _inverse(self, y: Any, /, **kwargs: Any) -> Any:
        self._lacks("inverse")

    def _forward_log_det_jacobian(self, x: Any, /, **kwargs: Any) -> tf.Tensor:
        if type(self)._inverse_log_det_jacobian is not Bijector._inverse_log_det_jacobian:
            return -self._inverse_log_det_jacobian(self._forward(x, **kwargs), **kwargs)
        if self._forward_rank != 0 or self._inverse_rank != 0:
            self._lacks("forward_log_det_jacobian")
        x = _shapes.spread(x, _shapes.broadcast(_shapes.sizes_of(x), self._batch_sizes(0)))
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(x)
            y = self._forward(x, **kwargs)
        return tf.math.log(tf.abs(tape.gradient(y, x)))

    def _inverse_log_det_jacobian(self, y: Any, /, **kwargs: Any) -> tf.Tensor:
        return -self._forward_log_det_jacobian(self._inverse(y, **kwargs), **kwargs)

    def _forward_event_shape(self, input_shape: Any) -> Any:
        return input_shape

    def _inverse_event_shape(self, output_shape: Any) -> Any:
        return output_shape

    def _forward_event_shape_tensor(self, input_shape: Any) -> Any:
        return input_shape

    def _inverse_event_shape_tensor(self, output_shape: Any) -> Any:
        return output_shape

    def _is_increasing(self, **kwargs: Any) -> Any:
        """For a map of scalars, whether it rises: a Boolean, or a tensor of them."""
        self._lacks("_is_increasing")

    def _parameter_control_dependencies(self, is_init: bool) -> Any:
        """Checks the parameters before each use."""

    def _batch_sizes(self, x_rank: int) -> _shapes.Sizes:
        return _shapes.split(self._parameter_batch_sizes(), x_rank - self._forward_rank)[0]

    # What follows serves the methods above.

    def _x_rank(self, x_event_ndims: Any, y_event_ndims: Any) -> int:
        if x_event_ndims is not None and y_event_ndims is not None:
            raise ValueError("Pass only one of `x_event_ndims` and `y_event_ndims`.")
        if y_event_ndims is not None:
            return self.inverse_event_ndims(y_event_ndims)
        return self._forward_rank if x_event_ndims is None else x_event_ndims

    def _as_input(self, value: Any, rank: int) -> Any:
        self._parameter_control_dependencies(False)
        x = tf.convert_to_tensor(value, dtype_hint=self._dtype)
        if self._dtype is not None and x.dtype != self._dtype:
            raise TypeError(
                f"This {type(self).__name__} has {self._dtype.name} parameters, but its input is {x.dtype.name}. "
                "Convert one with `tf.cast`."
            )
        if x.shape.rank is not None and x.shape.rank < rank:
            raise ValueError(f"{type(self).__name__} acts on the last {rank} axes, but its input has shape {x.shape}.")
        return x

    def _over_event(self, log_det: Any, x: tf.Tensor, event_ndims: Any, least: int) -> tf.Tensor:
        """Sums what was found for each smallest event over the rest of an event of rank `event_ndims`."""
        log_det = tf.convert_to_tensor(log_det, dtype_hint=x.dtype if x.dtype.is_floating else None)
        rank = least if event_ndims is None else _shapes.known_integer(event_ndims, "event_ndims")
        if rank < least:
            raise ValueError(f"`event_ndims` must be at least {least} for {type(self).__name__}, but is {rank}.")
        if rank == least:
            return log_det
        if rank > _shapes.rank_of(x):
            raise ValueError(f"`event_ndims` is {rank}, but the input has shape {x.shape}.")
        summed = _shapes.split(_shapes.split(_shapes.sizes_of(x), rank)[1], least)[0]
        terms = _shapes.spread(log_det, _shapes.broadcast(_shapes.sizes_of(log_det), summed))
        wide = tf.cast(terms, tf.float64) if self._sums_precisely else terms
        return tf.cast(_shapes.sum_last(wide, rank - least), terms.dtype)

    def _lacks(self, method: str) -> NoReturn:
        raise NotImplementedError(f"`{method}` is not implemented for {type(self).__name__}.")


def _as_shape_tensor(shape: Any) -> tf.Tensor:
    return _shapes.as_tensor(_shapes.as_sizes(shape))
