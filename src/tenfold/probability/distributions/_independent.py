"""Events that are made of independent parts: members of a batch, or repeated draws."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.probability import _shapes, _special
from tenfold.probability._parameters import ParameterProperties
from tenfold.probability._shapes import Sizes
from tenfold.probability.distributions._distribution import Distribution
from tenfold.probability.distributions._kl import RegisterKL, kl_divergence


class Wrapper(Distribution):
    """A distribution that is made from one other, and leaves the checking of values to it."""

    def __init__(self, default_name: str, **given: Any) -> None:
        inner = self._distribution = given["distribution"]
        if not isinstance(inner, Distribution):
            raise TypeError(f"`distribution` must be a distribution, but got {inner!r}.")
        kind, name = inner.reparameterization_type, given["name"] or default_name + inner.name
        super().__init__(inner.dtype, kind, given["validate_args"], inner.allow_nan_stats, given, name=name)

    @property
    def distribution(self) -> Any:
        return self._distribution

    def _value_dtype(self) -> Any:
        return self._distribution._value_dtype()

    def _default_event_space_bijector(self) -> Any:
        return self._distribution.experimental_default_event_space_bijector()

    def _total(self, terms: tf.Tensor, axes: int) -> tf.Tensor:
        if self._self_parameters["experimental_use_kahan_sum"]:
            return _special.precisely(lambda wide: _shapes.sum_last(wide, axes), terms)
        return _shapes.sum_last(terms, axes)


class Independent(Wrapper):
    """`distribution`, with its last `reinterpreted_batch_ndims` batch axes as part of the event.

    The default is all but the first.
    """

    def __init__(
        self,
        distribution: Distribution,
        reinterpreted_batch_ndims: Any = None,
        validate_args: bool = False,
        experimental_use_kahan_sum: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            "Independent",
            distribution=distribution,
            reinterpreted_batch_ndims=reinterpreted_batch_ndims,
            validate_args=validate_args,
            experimental_use_kahan_sum=experimental_use_kahan_sum,
            name=name,
        )
        batch = distribution.batch_shape
        axes = max(len(batch) - 1, 0) if reinterpreted_batch_ndims is None else reinterpreted_batch_ndims
        self._axes = _shapes.known_integer(axes, "reinterpreted_batch_ndims")
        if self._axes < 0 or (batch.rank is not None and self._axes > batch.rank):
            raise ValueError(f"`reinterpreted_batch_ndims` is {self._axes}, but the batch shape is {batch}.")
        self._self_parameters["reinterpreted_batch_ndims"] = self._axes

    @property
    def reinterpreted_batch_ndims(self) -> int:
        return self._axes

    @classmethod
    def _parameter_properties(cls, dtype: Any, num_classes: Any = None) -> dict[str, ParameterProperties]:
        return {"distribution": ParameterProperties(lambda self: self.reinterpreted_batch_ndims, is_tensor=False)}

    def _event_shape(self) -> Any:
        batch = self._distribution.batch_shape
        moved = [None] * self._axes if batch.rank is None else batch[batch.rank - self._axes :]
        return tf.TensorShape(moved).concatenate(self._distribution.event_shape)

    def _event_shape_tensor(self) -> Any:
        inner = self._distribution
        return _shapes.split(_shapes.batch_sizes(inner), self._axes)[1] + _shapes.event_sizes(inner)

    def _sample(self, sizes: Sizes, seed: Any, **kwargs: Any) -> Any:
        return self._distribution.sample(sizes, seed, **kwargs)

    def _sample_and_log_prob(self, sample_shape: Sizes, seed: Any, **kwargs: Any) -> tuple[Any, tf.Tensor]:
        draws, terms = self._distribution.experimental_sample_and_log_prob(sample_shape, seed, **kwargs)
        return draws, self._total(terms, self._axes)

    def _log_prob(self, x: tf.Tensor, **kwargs: Any) -> tf.Tensor:
        return self._total(self._distribution.log_prob(x, **kwargs), self._axes)

    def _log_cdf(self, x: tf.Tensor, **kwargs: Any) -> tf.Tensor:
        return self._total(self._distribution.log_cdf(x, **kwargs), self._axes)

    def _entropy(self, **kwargs: Any) -> tf.Tensor:
        return self._total(self._distribution.entropy(**kwargs), self._axes)

    def _mean(self, **kwargs: Any) -> tf.Tensor:
        return self._distribution.mean(**kwargs)

    def _mode(self, **kwargs: Any) -> tf.Tensor:
        return self._distribution.mode(**kwargs)

    def _variance(self, **kwargs: Any) -> tf.Tensor:
        return self._distribution.variance(**kwargs)

    def _stddev(self, **kwargs: Any) -> tf.Tensor:
        return self._distribution.stddev(**kwargs)


class Sample(Wrapper):
    """An event of `sample_shape` independent draws from `distribution`."""

    def __init__(
        self,
        distribution: Distribution,
        sample_shape: Any = (),
        validate_args: bool = False,
        experimental_use_kahan_sum: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            "Sample",
            distribution=distribution,
            sample_shape=sample_shape,
            validate_args=validate_args,
            experimental_use_kahan_sum=experimental_use_kahan_sum,
            name=name,
        )
        self._sizes = _shapes.as_sizes(sample_shape, "`sample_shape`")
        if any(_shapes.is_known(size) and size < 0 for size in self._sizes):
            raise ValueError(f"`sample_shape` cannot have a negative size, but is {sample_shape}.")

    @property
    def sample_shape(self) -> tf.Tensor:
        return tf.convert_to_tensor(self._self_parameters["sample_shape"], dtype_hint=tf.int32)

    @classmethod
    def _parameter_properties(cls, dtype: Any, num_classes: Any = None) -> dict[str, ParameterProperties]:
        return {"distribution": ParameterProperties(is_tensor=False)}

    def _event_shape(self) -> Any:
        return _shapes.static(self._sizes).concatenate(self._distribution.event_shape)

    def _event_shape_tensor(self) -> Any:
        return self._sizes + _shapes.event_sizes(self._distribution)

    def _sample(self, sizes: Sizes, seed: Any, **kwargs: Any) -> Any:
        draws = self._distribution.sample(sizes + self._sizes, seed, **kwargs)
        return _shapes.move_axes(draws, len(sizes), len(self._sizes), len(sizes) + len(self.batch_shape))

    def _log_prob(self, x: tf.Tensor, **kwargs: Any) -> tf.Tensor:
        event, repeats = _shapes.event_sizes(self), len(self._sizes)
        sizes = _shapes.broadcast(_shapes.sizes_of(x), (1,) * len(self.batch_shape) + event)
        leading = len(sizes) - len(event)
        if not self.batch_shape.rank:
            return self._total(self._distribution.log_prob(_shapes.spread(x, sizes), **kwargs), repeats)
        # The repeats go in front, where they cannot be taken for the batch.
        terms = self._distribution.log_prob(_shapes.move_axes(_shapes.spread(x, sizes), leading, repeats, 0), **kwargs)
        return self._total(_shapes.move_axes(terms, 0, repeats, leading), repeats)

    def _repeated(self, statistic: tf.Tensor) -> tf.Tensor:
        batch, event = _shapes.batch_sizes(self), _shapes.event_sizes(self._distribution)
        statistic = _shapes.reshaped(statistic, batch + (1,) * len(self._sizes) + event)
        return _shapes.spread(statistic, batch + self._sizes + event)

    def _entropy(self, **kwargs: Any) -> tf.Tensor:
        entropy = self._distribution.entropy(**kwargs)
        return entropy * tf.cast(_shapes.count(self._sizes), entropy.dtype)

    def _mean(self, **kwargs: Any) -> tf.Tensor:
        return self._repeated(self._distribution.mean(**kwargs))

    def _mode(self, **kwargs: Any) -> tf.Tensor:
        return self._repeated(self._distribution.mode(**kwargs))

    def _variance(self, **kwargs: Any) -> tf.Tensor:
        return self._repeated(self._distribution.variance(**kwargs))

    def _stddev(self, **kwargs: Any) -> tf.Tensor:
        return self._repeated(self._distribution.stddev(**kwargs))


def _require_same_events(a: Distribution, b: Distribution) -> None:
    if not a.event_shape.is_compatible_with(b.event_shape):
        raise ValueError(f"A KL divergence needs equal event shapes, but got {a.event_shape} and {b.event_shape}.")


@RegisterKL(Independent, Independent)
def _kl_independent(a: Independent, b: Independent, name: str | None = None) -> tf.Tensor:
    _require_same_events(a, b)
    if a.reinterpreted_batch_ndims != b.reinterpreted_batch_ndims:
        raise NotImplementedError("KL(Independent || Independent) needs equal `reinterpreted_batch_ndims`.")
    return _shapes.sum_last(kl_divergence(a.distribution, b.distribution), a.reinterpreted_batch_ndims)


@RegisterKL(Sample, Sample)
def _kl_sample(a: Sample, b: Sample, name: str | None = None) -> tf.Tensor:
    _require_same_events(a, b)
    each = kl_divergence(a.distribution, b.distribution)
    return each * tf.cast(_shapes.count(a._sizes), each.dtype)
