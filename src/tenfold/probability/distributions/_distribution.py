"""`Distribution`: the public methods, and the hooks behind them that subclasses define."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

import tenfold as tf
from tenfold.probability import _shapes
from tenfold.probability._parameters import Parameterized
from tenfold.probability._shapes import Sizes
from tenfold.probability.distributions import _kl


class ReparameterizationType(enum.Enum):
    """Whether gradients flow from a distribution's samples to its parameters."""

    FULLY_REPARAMETERIZED = enum.auto()
    NOT_REPARAMETERIZED = enum.auto()


FULLY_REPARAMETERIZED = ReparameterizationType.FULLY_REPARAMETERIZED
NOT_REPARAMETERIZED = ReparameterizationType.NOT_REPARAMETERIZED


class Distribution(Parameterized):
    """A batch of probability distributions. A sample has the shape `sample_shape + batch_shape + event_shape`.

    A subclass defines those that it can of `_sample_n`, `_log_prob`, `_cdf`, `_mean` and so on: each public method's
    name after an underscore. Of a pair such as `_prob` and `_log_prob`, or `_variance` and `_stddev`, one is enough.
    The batch shape comes from `_parameter_properties` unless `_batch_shape` or `_batch_shape_tensor` is defined.
    """

    def __init__(
        self,
        dtype: Any,
        reparameterization_type: Any,
        validate_args: bool,
        allow_nan_stats: bool,
        parameters: Mapping[str, Any] | None = None,
        graph_parents: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__(validate_args, parameters, name)
        self._dtype = dtype if dtype is None or tf.nest.is_nested(dtype) else tf.as_dtype(dtype)
        self._reparameterization_type = reparameterization_type
        self._allow_nan_stats = allow_nan_stats
        self._parameter_control_dependencies(True)

    @property
    def dtype(self) -> Any:
        return self._dtype

    @property
    def reparameterization_type(self) -> Any:
        return self._reparameterization_type

    @property
    def allow_nan_stats(self) -> bool:
        """Whether an undefined statistic is NaN, and not an error."""
        return self._allow_nan_stats

    @property
    def batch_shape(self) -> Any:
        return tf.TensorShape(self._batch_shape())

    @property
    def event_shape(self) -> Any:
        return tf.TensorShape(self._event_shape())

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Any:
        return _shapes.as_tensor(_shapes.merged(self.batch_shape, self._batch_shape_tensor))

    def event_shape_tensor(self, name: str = "event_shape_tensor") -> Any:
        return _shapes.as_tensor(_shapes.merged(self.event_shape, self._event_shape_tensor))

    def is_scalar_batch(self, name: str = "is_scalar_batch") -> Any:
        return tf.constant(not _shapes.batch_sizes(self))

    def is_scalar_event(self, name: str = "is_scalar_event") -> Any:
        return tf.constant(not _shapes.event_sizes(self))

    def sample(self, sample_shape: Any = (), seed: Any = None, name: str = "sample", **kwargs: Any) -> Any:
        """Independent draws. `seed` is `None`, an integer, or a pair of integers for a stateless draw."""
        self._parameter_control_dependencies(False)
        sizes = _shapes.as_sizes(sample_shape, "`sample_shape`")
        return self._sample(sizes, seed() if callable(seed) else seed, **kwargs)

    def experimental_sample_and_log_prob(
        self, sample_shape: Any = (), seed: Any = None, name: str = "sample_and_log_prob", **kwargs: Any
    ) -> tuple[Any, tf.Tensor]:
        """Draws and their log densities, which can be cheaper and more accurate than two calls."""
        return self._sample_and_log_prob(_shapes.as_sizes(sample_shape, "`sample_shape`"), seed, **kwargs)

    def log_prob(self, value: Any, name: str = "log_prob", **kwargs: Any) -> tf.Tensor:
        """The log of the density, or of the mass."""
        return self._log_prob(self._as_event(value), **kwargs)

    def prob(self, value: Any, name: str = "prob", **kwargs: Any) -> tf.Tensor:
        return self._prob(self._as_event(value), **kwargs)

    def unnormalized_log_prob(self, value: Any, name: str = "unnormalized_log_prob", **kwargs: Any) -> tf.Tensor:
        return self._unnormalized_log_prob(self._as_event(value), **kwargs)

    def cdf(self, value: Any, name: str = "cdf", **kwargs: Any) -> tf.Tensor:
        """The probability of `value` or less."""
        return self._cdf(self._as_event(value), **kwargs)

    def log_cdf(self, value: Any, name: str = "log_cdf", **kwargs: Any) -> tf.Tensor:
        return self._log_cdf(self._as_event(value), **kwargs)

    def survival_function(self, value: Any, name: str = "survival_function", **kwargs: Any) -> tf.Tensor:
        """The probability of more than `value`."""
        return self._survival_function(self._as_event(value), **kwargs)

    def log_survival_function(self, value: Any, name: str = "log_survival_function", **kwargs: Any) -> tf.Tensor:
        return self._log_survival_function(self._as_event(value), **kwargs)

    def quantile(self, value: Any, name: str = "quantile", **kwargs: Any) -> tf.Tensor:
        """The inverse of `cdf`."""
        p = tf.convert_to_tensor(value, dtype_hint=self._value_dtype())
        if self._validate_args:
            tf.debugging.Assert(tf.reduce_all((p >= 0) & (p <= 1)), ["`quantile` takes values between 0 and 1."])
        return self._statistic("quantile", p, **kwargs)

    def entropy(self, name: str = "entropy", **kwargs: Any) -> Any:
        """In nats."""
        return self._statistic("entropy", **kwargs)

    def mean(self, name: str = "mean", **kwargs: Any) -> Any:
        return self._statistic("mean", **kwargs)

    def mode(self, name: str = "mode", **kwargs: Any) -> Any:
        return self._statistic("mode", **kwargs)

    def variance(self, name: str = "variance", **kwargs: Any) -> Any:
        return self._statistic("variance", **kwargs)

    def stddev(self, name: str = "stddev", **kwargs: Any) -> Any:
        return self._statistic("stddev", **kwargs)

    def covariance(self, name: str = "covariance", **kwargs: Any) -> Any:
        return self._statistic("covariance", **kwargs)

    def kl_divergence(self, other: Distribution, name: str = "kl_divergence") -> tf.Tensor:
        return _kl.kl_divergence(self, other, self._allow_nan_stats)

    def cross_entropy(self, other: Distribution, name: str = "cross_entropy") -> tf.Tensor:
        return self.entropy() + self.kl_divergence(other)

    def experimental_default_event_space_bijector(self, *args: Any, **kwargs: Any) -> Any:
        """A bijector from unconstrained numbers onto the support, or `None` if that is discrete."""
        return self._default_event_space_bijector(*args, **kwargs)

    def __getitem__(self, slices: Any) -> Distribution:
        """Some members of the batch."""
        slices = slices if isinstance(slices, tuple) else (slices,)
        if not any(each is Ellipsis for each in slices):
            slices = (*slices, Ellipsis)
        spread = self._spread_parameters(_shapes.batch_sizes(self))
        return self.copy(**{name: value[(*slices, *[slice(None)] * rank)] for name, value, rank in spread})

    def _spread_parameters(self, batch: Sizes) -> list[tuple[str, Any, int]]:
        """As `_batched_parameters`, with each value repeated to fill the batch shape `batch`."""
        found = []
        for name, value, rank in self._batched_parameters():
            if isinstance(value, Distribution):
                inner = value._spread_parameters(batch + _shapes.split(_shapes.batch_sizes(value), rank)[1])
                value = value.copy(**{key: part for key, part, _ in inner})
            elif hasattr(value, "batch_shape"):
                self._lacks("__getitem__")
            else:
                value = _shapes.spread(value, batch + _shapes.split(_shapes.sizes_of(value), rank)[1])
            found.append((name, value, rank))
        return found or self._lacks("__getitem__")

    def __iter__(self) -> Iterator[Any]:
        raise TypeError(f"{type(self).__name__!r} object is not iterable")

    def __str__(self) -> str:
        return f'tfp.distributions.{type(self).__name__}("{self.name}", {", ".join(self._summary())})'

    def __repr__(self) -> str:
        return f"<tfp.distributions.{type(self).__name__} {self.name!r} {' '.join(self._summary())}>"

    def _summary(self) -> list[str]:
        def shown(value: Any) -> Any:
            return "?" if value is None else value.name if isinstance(value, tf.DType) else _listed(value)

        parts = {"batch_shape": self.batch_shape, "event_shape": self.event_shape, "dtype": self.dtype}
        return [f"{key}={tf.nest.map_structure(shown, value)}".replace("'", "") for key, value in parts.items()]

    # What follows is for subclasses to define.

    def _batch_shape(self) -> Any:
        if self._defines("_batch_shape_tensor") or not self._parameter_properties(tf.float32):
            return self._constant_shape("_batch_shape_tensor")
        return self._parameter_batch_shape()

    def _batch_shape_tensor(self) -> Any:
        if not self._parameter_properties(tf.float32):
            self._lacks("batch_shape_tensor")
        return self._parameter_batch_sizes()

    def _event_shape(self) -> Any:
        return self._constant_shape("_event_shape_tensor")

    def _event_shape_tensor(self) -> Any:
        self._lacks("event_shape_tensor")

    def _sample(self, sizes: Sizes, seed: Any, **kwargs: Any) -> Any:
        """Draws with the leading axes `sizes`. Defining this in place of `_sample_n` saves a reshape."""
        if not self._defines("_sample_n"):
            self._lacks("sample")
        draws = self._sample_n(_shapes.count(sizes), seed=seed, **kwargs)
        return tf.nest.map_structure(lambda x: _shapes.reshaped(x, sizes + _shapes.sizes_of(x)[1:]), draws)

    def _sample_n(self, n: Any, seed: Any = None, **kwargs: Any) -> Any:
        return self._sample((n,), seed, **kwargs)

    def _sample_and_log_prob(self, sample_shape: Sizes, seed: Any, **kwargs: Any) -> tuple[Any, tf.Tensor]:
        draws = self.sample(sample_shape, seed, **kwargs)
        return draws, self.log_prob(draws, **kwargs)

    def _log_prob(self, value: Any, /, **kwargs: Any) -> tf.Tensor:
        return tf.math.log(self._hook("log_prob", "_prob")(value, **kwargs))

    def _prob(self, value: Any, /, **kwargs: Any) -> tf.Tensor:
        return tf.exp(self._hook("prob", "_log_prob")(value, **kwargs))

    def _unnormalized_log_prob(self, value: Any, /, **kwargs: Any) -> tf.Tensor:
        return self._log_prob(value, **kwargs)

    def _cdf(self, value: Any, /, **kwargs: Any) -> tf.Tensor:
        return tf.exp(self._hook("cdf", "_log_cdf")(value, **kwargs))

    def _log_cdf(self, value: Any, /, **kwargs: Any) -> tf.Tensor:
        return tf.math.log(self._hook("log_cdf", "_cdf")(value, **kwargs))

    def _survival_function(self, value: Any, /, **kwargs: Any) -> tf.Tensor:
        if self._defines("_log_survival_function"):
            return tf.exp(self._log_survival_function(value, **kwargs))
        return 1 - self._cdf(value, **kwargs)

    def _log_survival_function(self, value: Any, /, **kwargs: Any) -> tf.Tensor:
        if self._defines("_survival_function"):
            return tf.math.log(self._survival_function(value, **kwargs))
        return tf.math.log1p(-self._cdf(value, **kwargs))

    def _variance(self, **kwargs: Any) -> Any:
        return tf.nest.map_structure(tf.square, self._hook("variance", "_stddev")(**kwargs))

    def _stddev(self, **kwargs: Any) -> Any:
        return tf.nest.map_structure(tf.sqrt, self._hook("stddev", "_variance")(**kwargs))

    def _default_event_space_bijector(self) -> Any:
        self._lacks("experimental_default_event_space_bijector")

    def _parameter_control_dependencies(self, is_init: bool) -> Any:
        """Checks the parameters: when the object is made, and before each use."""

    def _sample_control_dependencies(self, value: Any) -> Any:
        """With `validate_args`, checks that `value` is in the support."""

    # What follows serves the methods above.

    def _value_dtype(self) -> Any:
        """The dtype that Python numbers get when they are given as values."""
        return self._dtype

    def _as_event(self, value: Any) -> Any:
        self._parameter_control_dependencies(False)
        value = tf.convert_to_tensor(value, dtype_hint=self._value_dtype())
        if self._validate_args:
            self._sample_control_dependencies(value)
        return value

    def _statistic(self, name: str, *args: Any, **kwargs: Any) -> Any:
        self._parameter_control_dependencies(False)
        if not hasattr(self, "_" + name):
            self._lacks(name)
        return getattr(self, "_" + name)(*args, **kwargs)

    def _defines(self, hook: str) -> bool:
        return getattr(type(self), hook) is not getattr(Distribution, hook)

    def _hook(self, wanted: str, source: str) -> Any:
        """The method `source`, from which `wanted` follows."""
        if not self._defines(source):
            self._lacks(wanted)
        return getattr(self, source)

    def _constant_shape(self, hook: str) -> tf.TensorShape:
        return _shapes.static(_shapes.as_sizes(getattr(self, hook)())) if self._defines(hook) else tf.TensorShape(None)

    def _lacks(self, method: str) -> NoReturn:
        raise NotImplementedError(f"`{method}` is not implemented for {type(self).__name__}.")


def _listed(shape: tf.TensorShape) -> Any:
    return "?" if shape.rank is None else ["?" if size is None else size for size in shape.as_list()]
