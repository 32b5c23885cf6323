"""The distribution of a bijector's result."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold.probability import _shapes, bijectors
from tenfold.probability._shapes import Sizes
from tenfold.probability.distributions import _preimages
from tenfold.probability.distributions._distribution import Distribution
from tenfold.probability.distributions._kl import RegisterKL, kl_divergence


def _split_kwargs(kwargs: dict[str, Any]) -> tuple[Any, Any]:
    return kwargs.get("distribution_kwargs", {}), kwargs.get("bijector_kwargs", {})


class TransformedDistribution(Distribution):
    """The distribution of `bijector.forward(x)`, for `x` from `distribution`.

    A joint distribution takes a structure of bijectors, or a `JointMap`. `kwargs_split_fn` divides a method's keyword
    arguments between the distribution and the bijector.
    """

    def __init__(
        self,
        distribution: Distribution,
        bijector: Any,
        kwargs_split_fn: Callable[[dict[str, Any]], tuple[Any, Any]] = _split_kwargs,
        validate_args: bool = False,
        parameters: Any = None,
        name: str | None = None,
    ) -> None:
        bijector = bijectors.JointMap(bijector) if tf.nest.is_nested(bijector) else bijector
        if not isinstance(distribution, Distribution) or not isinstance(bijector, bijectors.Bijector):
            raise TypeError(f"A distribution and a bijector are needed, but got {distribution!r} and {bijector!r}.")
        self._bijector: Any = bijector
        self._distribution, self._kwargs_split_fn = distribution, kwargs_split_fn
        given = {"distribution": distribution, "bijector": bijector, "kwargs_split_fn": kwargs_split_fn, "name": name}
        super().__init__(
            bijector.forward_dtype(distribution.dtype),
            distribution.reparameterization_type,
            validate_args,
            distribution.allow_nan_stats,
            parameters or {**given, "validate_args": validate_args},
            name=name or bijector.name + distribution.name,
        )

    distribution = property(lambda self: self._distribution)
    bijector = property(lambda self: self._bijector)

    @property
    def _is_joint(self) -> bool:
        return tf.nest.is_nested(self._dtype)

    @property
    def event_shape(self) -> Any:
        return self._bijector.forward_event_shape(self._distribution.event_shape)

    @property
    def batch_shape(self) -> Any:
        inner = self._distribution.batch_shape
        if self._is_joint:
            return inner
        return tf.broadcast_static_shape(inner, self._bijector.experimental_batch_shape(self._base_rank()))

    def event_shape_tensor(self, name: str = "event_shape_tensor") -> Any:
        return self._bijector.forward_event_shape_tensor(self._distribution.event_shape_tensor())

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Any:
        if self._is_joint:
            return self._distribution.batch_shape_tensor()
        own = self._bijector._batch_sizes(self._base_rank())
        return _shapes.as_tensor(_shapes.broadcast(_shapes.batch_sizes(self._distribution), own))

    def _base_rank(self) -> Any:
        return tf.nest.map_structure(len, self._distribution.event_shape)

    def _batched_parameters(self) -> list[tuple[str, Any, int]]:
        if self._is_joint or self._bijector._batch_sizes(self._base_rank()):
            raise NotImplementedError("A TransformedDistribution can be sliced only if its bijector has no batch.")
        return [("distribution", self._distribution, 0)]

    def _value_dtype(self) -> Any:
        return self._distribution._value_dtype()

    def _as_event(self, value: Any) -> Any:
        return value if self._is_joint else super()._as_event(value)

    def _base_sample(self, sizes: Sizes, seed: Any, options: Any) -> Any:
        """Where the bijector's batch is the larger, each of its members gets a draw of its own."""
        base = self._distribution
        if self._is_joint or not self._bijector._batch_sizes(self._base_rank()):
            return base.sample(sizes, seed, **options)
        return sample_to_fill(base, sizes, _shapes.batch_sizes(self), seed, **options)

    def _sample(self, sizes: Sizes, seed: Any, **kwargs: Any) -> Any:
        options, own = self._kwargs_split_fn(kwargs)
        x = self._base_sample(sizes, seed, options)
        y = self._bijector.forward(x, **own)
        if self._bijector._saturates and not self._bijector.variables:
            _preimages.remember(self._bijector, x, y)
        return y

    def _log_prob_at(self, x: Any, options: Any, own: Any) -> tf.Tensor:
        log_prob = self._distribution.log_prob(x, **options)
        log_det = self._bijector.forward_log_det_jacobian(x, self._base_rank(), **own)
        return log_prob - tf.cast(log_det, log_prob.dtype)

    def _sample_and_log_prob(self, sample_shape: Sizes, seed: Any, **kwargs: Any) -> tuple[Any, tf.Tensor]:
        options, own = self._kwargs_split_fn(kwargs)
        x = self._base_sample(sample_shape, seed, options)
        return self._bijector.forward(x, **own), self._log_prob_at(x, options, own)

    def _log_prob(self, y: Any, **kwargs: Any) -> tf.Tensor:
        options, own = self._kwargs_split_fn(kwargs)
        drawn = _preimages.recall(self._bijector, y) if self._bijector._saturates else None
        if drawn is not None:
            is_lost = ~tf.math.is_finite(self._bijector.inverse(tf.stop_gradient(y), **own))
            inside = tf.where(is_lost, self._bijector.forward(tf.zeros_like(drawn), **own), y)
            return self._log_prob_at(tf.where(is_lost, drawn, self._bijector.inverse(inside, **own)), options, own)
        log_prob = self._distribution.log_prob(self._bijector.inverse(y, **own), **options)
        rank = self._bijector.forward_event_ndims(self._base_rank())
        return log_prob + tf.cast(self._bijector.inverse_log_det_jacobian(y, rank, **own), log_prob.dtype)

    def _tail(self, rising: str, falling: str, y: tf.Tensor, kwargs: Any) -> tf.Tensor:
        """The base's method `rising` where the bijector rises, and `falling` where it falls."""
        if self._is_joint or self.event_shape.rank:
            self._lacks(rising)
        options, own = self._kwargs_split_fn(kwargs)
        x, rises = self._bijector.inverse(y, **own), self._bijector._is_increasing(**own)
        if isinstance(rises, bool):
            return getattr(self._distribution, rising if rises else falling)(x, **options)
        return tf.where(rises, *[getattr(self._distribution, method)(x, **options) for method in (rising, falling)])

    def _cdf(self, y: tf.Tensor, **kwargs: Any) -> tf.Tensor:
        return self._tail("cdf", "survival_function", y, kwargs)

    def _log_cdf(self, y: tf.Tensor, **kwargs: Any) -> tf.Tensor:
        return self._tail("log_cdf", "log_survival_function", y, kwargs)

    def _survival_function(self, y: tf.Tensor, **kwargs: Any) -> tf.Tensor:
        return self._tail("survival_function", "cdf", y, kwargs)

    def _log_survival_function(self, y: tf.Tensor, **kwargs: Any) -> tf.Tensor:
        return self._tail("log_survival_function", "log_cdf", y, kwargs)

    def _quantile(self, p: tf.Tensor, **kwargs: Any) -> tf.Tensor:
        options, own = self._kwargs_split_fn(kwargs)
        p = tf.where(self._bijector._is_increasing(**own), p, 1 - p)
        return self._bijector.forward(self._distribution.quantile(p, **options), **own)

    def _require_affine(self, method: str) -> None:
        if not self._bijector.is_constant_jacobian:
            raise NotImplementedError(f"`{method}` of a TransformedDistribution needs an affine bijector.")

    def _moved(self, method: str, kwargs: Any) -> Any:
        self._require_affine(method)
        options, own = self._kwargs_split_fn(kwargs)
        return self._bijector.forward(getattr(self._distribution, method)(**options), **own)

    def _mean(self, **kwargs: Any) -> Any:
        return self._moved("mean", kwargs)

    def _mode(self, **kwargs: Any) -> Any:
        return self._moved("mode", kwargs)

    def _zero_event(self) -> tf.Tensor:
        return tf.zeros(self._distribution.event_shape_tensor(), self._value_dtype())

    def _stddev(self, **kwargs: Any) -> tf.Tensor:
        self._require_affine("stddev")
        if self._is_joint:
            self._lacks("stddev")
        if self._bijector.forward_min_event_ndims:
            return tf.sqrt(tf.linalg.diag_part(self._covariance(**kwargs)))
        options, own = self._kwargs_split_fn(kwargs)
        slope = tf.exp(self._bijector.forward_log_det_jacobian(self._zero_event(), **own))
        return _shapes.spread(
            slope * self._distribution.stddev(**options), _shapes.batch_sizes(self) + _shapes.event_sizes(self)
        )

    def _covariance(self, **kwargs: Any) -> tf.Tensor:
        self._require_affine("covariance")
        if self._is_joint or self.event_shape.rank != 1 or self._base_rank() != 1:
            self._lacks("covariance")
        options, own = self._kwargs_split_fn(kwargs)
        try:
            matrix = self._distribution.covariance(**options)
        except NotImplementedError:
            from tenfold.probability.distributions import Independent, Sample

            if (
                not isinstance(self._distribution, Independent | Sample)
                or self._distribution.distribution.event_shape.rank
            ):
                raise
            matrix = tf.linalg.diag(self._distribution.variance(**options))
        batch, shift = _shapes.batch_sizes(self), self._bijector.forward(self._zero_event(), **own)
        matrix = _shapes.spread(matrix, batch + _shapes.sizes_of(matrix)[-2:])
        # The linear part is applied to the rows, and then to the columns.
        for _ in range(2):
            rows = self._bijector.forward(_shapes.move_axes(matrix, len(batch), 1, 0), **own) - shift
            matrix = _shapes.move_axes(rows, 0, 1, len(batch) + 1)
        return matrix

    def _entropy(self, **kwargs: Any) -> tf.Tensor:
        self._require_affine("entropy")
        if self._is_joint:
            self._lacks("entropy")
        options, own = self._kwargs_split_fn(kwargs)
        log_det = self._bijector.forward_log_det_jacobian(self._zero_event(), self._base_rank(), **own)
        return _shapes.spread(self._distribution.entropy(**options) + log_det, _shapes.batch_sizes(self))

    def _default_event_space_bijector(self) -> Any:
        inner = self._distribution.experimental_default_event_space_bijector()
        return None if inner is None else self._bijector(inner)


def sample_to_fill(distribution: Distribution, sizes: Sizes, batch: Sizes, seed: Any, **kwargs: Any) -> tf.Tensor:
    """Independent draws as if `distribution` had the batch shape `batch`, to which its own broadcasts."""
    own, event = _shapes.batch_sizes(distribution), _shapes.event_sizes(distribution)
    own = (1,) * (len(batch) - len(own)) + own
    repeats = tuple([whole // part for whole, part in zip(batch, own, strict=True)])
    draws = _shapes.reshaped(distribution.sample(sizes + repeats, seed, **kwargs), sizes + repeats + own + event)
    first, rank = len(sizes), len(batch)
    paired = [first + axis + offset for axis in range(rank) for offset in (0, rank)]
    order = [*range(first), *paired, *range(first + 2 * rank, first + 2 * rank + len(event))]
    return _shapes.reshaped(tf.transpose(draws, order), sizes + batch + event)


def _is_same_map(a: Any, b: Any) -> bool:
    if a is b:
        return True
    if type(a) is not type(b) or tf.is_tensor(a):
        return False
    if isinstance(a, bijectors.Bijector):
        first, second = a.parameters, b.parameters
        return bool(first) and all(_is_same_map(first[key], second[key]) for key in first if key != "name")
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(_is_same_map(x, y) for x, y in zip(a, b, strict=True))
    return isinstance(a, int | float | str) and a == b


@RegisterKL(TransformedDistribution, TransformedDistribution)
def _kl_transformed(a: Any, b: Any, name: str | None = None) -> tf.Tensor:
    if not _is_same_map(a.bijector, b.bijector):
        raise NotImplementedError("The KL divergence between transformed distributions needs them to share a bijector.")
    return kl_divergence(a.distribution, b.distribution)
